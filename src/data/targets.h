#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "spiketrace/base/tensor.h"

namespace spiketrace::data {

enum class TargetKind { labels, values };

/// The label of a sample or step that is not scored.
inline constexpr std::int32_t kNoLabel = -1;

/// What a model should answer, for each sample or for each of its steps.
struct Targets {
  /// Checks `stored` against inputs of so many samples and steps. If `wanted` is not given, whole
  /// numbers on one or two axes are labels, and anything else is values.
  static Targets from(std::string file, const Tensor& stored, std::int64_t samples,
                      std::int64_t steps, std::optional<TargetKind> wanted);

  /// The outputs that a model needs: one for each value, or for each class up to the highest.
  /// Refuses labels that leave most of those classes empty, since one of them is then a mistake.
  std::int64_t outputs_needed() const;
  /// Refuses a model whose output cannot be compared with these.
  void require_outputs(const Dims& output_dims) const;

  std::string file;
  /// False for data with no labels, which can only be run.
  bool are_given = true;
  TargetKind kind = TargetKind::labels;
  bool per_step = false;
  /// int32 labels or float values, in order of sample and then step.
  Tensor array;
  /// Numbers in one target.
  std::int64_t width = 1;
  /// Only for a program loss: the outputs that it takes. And if it reads across samples, how many
  /// of those share each row of the array, which is then int64.
  std::optional<std::int64_t> program_outputs;
  std::optional<std::int64_t> group;
};

}  // namespace spiketrace::data

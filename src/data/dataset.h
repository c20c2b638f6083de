#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/targets.h"
#include "spiketrace/io/dataset.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace::data {

inline constexpr std::int64_t kMaxSamples = std::int64_t{1} << 24;

/// The sequences that a model is fed.
struct Sequences {
  std::int64_t size() const { return std::ssize(lengths); }
  std::int64_t longest() const;
  /// Over every step and channel.
  double mean_square() const;
  /// Of one step.
  Dims dims() const { return frame.value_or(Dims{channels}); }
  /// Refuses a model that cannot take them.
  void require_model(const Dims& input_dims) const;
  /// With one for each kind of event that was left out.
  std::vector<std::string> all_warnings() const;

  std::string file;
  std::int64_t channels = 0;
  /// They were binned from event times. Without a frame, `channels` ends at the highest that fired.
  bool binned = false;
  std::optional<Dims> frame;
  /// Events that came after the last step, and that lay outside the crop.
  std::int64_t cut = 0, cropped = 0;
  std::vector<std::string> warnings;
  /// Where they come from tables: the columns of the first, and how each table was read.
  std::vector<ColumnRole> roles;
  std::vector<std::string> notes;

  /// Each sample's number of steps.
  std::vector<std::int64_t> lengths;
  /// Each sample's events, unless `dense` holds them all as [samples, time, ...].
  std::vector<std::vector<Event>> events;
  std::optional<Tensor> dense;
};

struct Dataset {
  /// Refuses a model that cannot take these inputs or answer these targets.
  void require_model(const Dims& input_dims, const Dims& output_dims) const;

  /// What batches are made of: samples, or a program loss's groups of them.
  std::int64_t units() const { return inputs.size() / targets.group.value_or(1); }

  Sequences inputs;
  Targets targets;
};

}  // namespace spiketrace::data

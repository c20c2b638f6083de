#pragma once

#include <optional>
#include <span>
#include <vector>

#include "events/kernels/kernels.h"
#include "learn/noise_feed.h"
#include "learn/stream.h"

// What a caller gives at one step of a stream, checked and copied. Once these have been used, they
// allocate nothing.
namespace spiketrace {

class StepInput {
 public:
  /// `values` are [batch, ...], in the model's shape. Refuses one that is not finite.
  void read(const TensorView& values, DType dtype);

  std::int64_t samples() const { return samples_; }
  bool is_binary() const { return is_binary_; }
  /// These write one step of a port.
  void write_bits(const HostRows& rows, std::int64_t step) const;
  void write_reals(const HostRows& rows, std::int64_t step) const;

 private:
  bool pack_bytes(const TensorView& values);

  DType dtype_ = DType::float32;
  std::int64_t samples_ = 0;
  std::int64_t width_ = 0;
  /// If so only `bits_` count, and otherwise only `reals_`.
  bool is_binary_ = false;
  std::vector<Word> bits_;
  std::vector<std::byte> reals_;
};

class StepTarget {
 public:
  /// `values` are [batch, ...], in the shape that the loss of `step` takes. The label -1 weighs 0.
  void read(const Step& step, const TensorView& values, const std::optional<TensorView>& mask);
  void clear() { step_ = nullptr; }

  /// The model with its loss, or null if there is no target.
  const Step* step() const { return step_; }
  /// The sum of the weights.
  double weight() const { return step_ == nullptr ? 0 : total_weight_; }
  double weight_of(std::int64_t sample) const { return step_ == nullptr ? 0 : weights_[sample]; }
  /// Only for a sample that has weight.
  const double* values_of(std::int64_t sample) const { return &values_[sample * width_]; }

 private:
  const Step* step_ = nullptr;
  std::int64_t width_ = 0;
  std::vector<double> values_, weights_;
  double total_weight_ = 0;
};

/// A step, with all that it takes to run it again.
struct StepData {
  StepInput input;
  StepTarget target;
  /// Whether the model's dropout and the like are on.
  bool is_training = false;

  /// As they were before it.
  StateRecord states;
  NoiseFeed noise;
  /// Whether the next step does not simply follow from this one, and so must begin a block.
  bool ends_block = false;
  /// The samples that were reset after it.
  std::vector<std::int64_t> restarted;
};

}  // namespace spiketrace

#pragma once

#include <span>
#include <vector>

#include "learn/step_data.h"

namespace spiketrace {

/// The steps that a stream has taken and its traces have not, oldest first. The first few are
/// *ready*: each has its target, or will never get one.
class Backlog {
 public:
  std::int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t ready() const { return ready_; }
  StepData& operator[](std::int64_t k) { return ring_[(first_ + k) % ring_.size()]; }
  const StepData& operator[](std::int64_t k) const { return ring_[(first_ + k) % ring_.size()]; }
  StepData& back() { return (*this)[size_ - 1]; }

  /// Room for a step after the last, with no target. `push` adds it.
  StepData& prepare();
  void push() { ++size_; }
  /// Makes at least the first `count` ready.
  void make_ready(std::int64_t count) { ready_ = std::max(ready_, count); }
  void drop(std::int64_t count);

  /// The model with the loss that the targets here are for, or null if there is none.
  const Step* step_of_targets() const;

  /// Adds arrays whose names begin with "stream.pending.".
  void save(NamedTensors& arrays, const Step& model, DType dtype) const;
  /// `model` has the saved loss, and `stream` its saved states.
  void restore(const NamedTensors& arrays, const Step& model, Stream& stream, DType dtype);

 private:
  std::vector<StepData> ring_;
  std::int64_t first_ = 0;
  std::int64_t size_ = 0;
  std::int64_t ready_ = 0;
};

}  // namespace spiketrace

#pragma once

#include <cstdint>

#include "spiketrace/graph/module.h"

// Each works along the last axis.
namespace spiketrace::nn {

/// y = gain (x - mean) / sqrt(variance + 1e-5) + bias
class LayerNorm : public Module {
 public:
  explicit LayerNorm(std::int64_t size, SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Param gain_, bias_;
};

/// y = gain x / sqrt(mean(x^2) + 1e-5)
class RmsNorm : public Module {
 public:
  explicit RmsNorm(std::int64_t size, SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Param gain_;
};

struct RunningNormOptions {
  /// The share of the statistics that each update replaces. On a stream, make it small.
  double momentum = 0.1;
};

/// y = gain (x - mean) / sqrt(variance + 1e-5) + bias, with each entry's mean and variance over the
/// steps that recent updates have scored. They start as 0 and 1.
///
/// It is batch normalisation in the form that has outside training, so no sample sees another, no
/// gradient passes through the statistics, and a weight before it keeps its traces. The statistics
/// are the parameters `sum`, `sum_of_squares` and `count`, which can be frozen like any other.
class RunningNorm : public Module {
 public:
  explicit RunningNorm(std::int64_t size, const RunningNormOptions& options = {},
                       SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  double momentum_;
  Param gain_, bias_, sum_, sum_of_squares_, count_;
};

/// y = factor x + offset, for fixed arrays that broadcast to x.
class Scale : public Module {
 public:
  Scale(const TensorView& factor, const TensorView& offset,
        SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Tensor factor_, offset_;
};

}  // namespace spiketrace::nn

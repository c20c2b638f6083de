#pragma once

#include <cstdint>
#include <optional>

#include "spiketrace/base/random.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/graph/operators.h"

// The layers that apply weights, and hold no state.
namespace spiketrace::nn {

/// The transforms of the weights apply in the order listed. Their arrays broadcast to the weights.
struct LinearOptions {
  bool bias = true;
  /// Weights start normal, with standard deviation weight_scale / sqrt(inputs). Biases start at 0.
  double weight_scale = 1;
  /// Gives each output's weights mean 0 and norm 1, and then multiplies them by a trained `gain`.
  bool standardize = false;
  /// Uses |weight| signs, so that no synapse changes its sign.
  std::optional<Tensor> signs;
  /// Multiplies the weights.
  std::optional<Tensor> mask;
};

/// A weight, with its transforms, and a bias.
class Affine : public Module {
 protected:
  /// The last axis of `dims` is the outputs, and each sums over the `summed` axes before it.
  Affine(const Dims& dims, std::int64_t summed, Random random, const LinearOptions& options,
         SourceLocation where);

  Value weight() const;
  Value biased(const Value& y) const;

 private:
  LinearOptions options_;
  std::int64_t summed_;
  Param weight_;
  std::optional<Param> bias_, gain_;
};

/// y = x weight + bias
class Linear : public Affine {
 public:
  Linear(std::int64_t inputs, std::int64_t outputs, Random random,
         const LinearOptions& options = {}, SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// y[g] = x[g] weight[g] + bias[g], for x of shape [batch, groups, inputs].
class GroupedLinear : public Affine {
 public:
  GroupedLinear(std::int64_t groups, std::int64_t inputs, std::int64_t outputs, Random random,
                const LinearOptions& options = {},
                SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// y = x (down weight) + bias, where `down` is [inputs, rank]. The factors are multiplied first,
/// so that both are traced.
class LowRankLinear : public Affine {
 public:
  LowRankLinear(std::int64_t inputs, std::int64_t outputs, std::int64_t rank, Random random,
                const LinearOptions& options = {},
                const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Param down_;
};

/// y = conv(x, weight) + bias, with as many spatial axes as `kernel` has sizes.
class Conv : public Affine {
 public:
  Conv(std::int64_t channels, std::int64_t outputs, const Dims& kernel, Random random,
       const ConvOptions& windows = {}, const LinearOptions& options = {},
       SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  ConvOptions windows_;
};

/// y = weight[x]. Its entries start with standard deviation 1.
class Embedding : public Module {
 public:
  Embedding(std::int64_t entries, std::int64_t size, Random random,
            SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Param weight_;
};

}  // namespace spiketrace::nn

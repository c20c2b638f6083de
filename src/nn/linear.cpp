#include "spiketrace/nn/linear.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "graph/broadcast.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

Tensor initial_weight(const Dims& dims, std::int64_t summed, Random random, double scale) {
  for (const std::int64_t size : dims) positive("a layer's size", size);
  const std::int64_t inputs = element_count({dims.end() - 1 - summed, dims.end() - 1});
  return random.normal(dims, at_least("weight_scale", scale, 0) / std::sqrt(inputs));
}

void require_fit(const char* name, const std::optional<Tensor>& array, const Dims& dims) {
  if (!array || broadcast_layout(array->dims(), dims)) return;
  fail("{} has shape {}; give one that broadcasts to the weights' shape, {}", name,
       to_string(array->dims()), to_string(dims));
}

Dims kernel_dims(std::int64_t channels, std::int64_t outputs, Dims kernel, std::int64_t groups) {
  if (channels % positive("groups", groups) != 0 || outputs % groups != 0 || kernel.empty()) {
    fail(
        "a convolution has {} channels, {} outputs, {} groups and the kernel {}; give groups that "
        "divide both, and a size for each spatial axis",
        channels, outputs, groups, to_string(kernel));
  }
  kernel.insert(kernel.end(), {channels / groups, outputs});
  return kernel;
}

}  // namespace

Affine::Affine(const Dims& dims, std::int64_t summed, Random random, const LinearOptions& options,
               SourceLocation where)
    : options_(options),
      summed_(summed),
      weight_(
          add("weight", Param(initial_weight(dims, summed, random, options.weight_scale), where))) {
  require_fit("signs", options.signs, dims);
  require_fit("mask", options.mask, dims);
  Dims outputs(dims.begin(), dims.end() - 1 - summed);
  outputs.push_back(dims.back());
  if (options.bias) bias_ = add("bias", Param(Tensor(DType::float64, outputs), where));
  outputs.insert(outputs.end() - 1, outputs.size() > 1 ? summed : 0, 1);
  if (options.standardize)
    gain_ = add("gain", Param(Tensor::full(outputs, options.weight_scale), where));
  set_origin(std::move(where));
}

Value Affine::weight() const {
  constexpr double kEpsilon = 1e-4;
  Value w = Operand(weight_);
  if (gain_) {
    Axes axes(summed_);
    std::iota(axes.begin(), axes.end(), -1 - summed_);
    w = w - mean(w, axes, true);
    w = *gain_ * w / sqrt(sum(square(w), axes, true) + kEpsilon);
  }
  if (options_.signs) w = abs(w) * sign(constant(*options_.signs));
  return options_.mask ? w * constant(*options_.mask) : w;
}

Value Affine::biased(const Value& y) const { return bias_ ? y + *bias_ : y; }

Linear::Linear(std::int64_t inputs, std::int64_t outputs, Random random,
               const LinearOptions& options, SourceLocation where)
    : Affine({positive("inputs", inputs), positive("outputs", outputs)}, 1, random, options,
             std::move(where)) {}

Value Linear::step(const Value& x) { return biased(matmul(x, weight())); }

GroupedLinear::GroupedLinear(std::int64_t groups, std::int64_t inputs, std::int64_t outputs,
                             Random random, const LinearOptions& options, SourceLocation where)
    : Affine({groups, inputs, outputs}, 1, random, options, std::move(where)) {}

Value GroupedLinear::step(const Value& x) { return biased(einsum("bgi,gio->bgo", x, weight())); }

LowRankLinear::LowRankLinear(std::int64_t inputs, std::int64_t outputs, std::int64_t rank,
                             Random random, const LinearOptions& options,
                             const SourceLocation& where)
    : Affine({positive("rank", rank), outputs}, 1, random, options, where),
      down_(add("down", Param(initial_weight({inputs, rank}, 1, random.fork(0), 1), where))) {}

Value LowRankLinear::step(const Value& x) { return biased(matmul(x, matmul(down_, weight()))); }

Conv::Conv(std::int64_t channels, std::int64_t outputs, const Dims& kernel, Random random,
           const ConvOptions& windows, const LinearOptions& options, SourceLocation where)
    : Affine(kernel_dims(channels, outputs, kernel, windows.groups), std::ssize(kernel) + 1, random,
             options, std::move(where)),
      windows_(windows) {}

Value Conv::step(const Value& x) { return biased(conv(x, weight(), windows_)); }

Embedding::Embedding(std::int64_t entries, std::int64_t size, Random random, SourceLocation where)
    : weight_(add("weight", Param(initial_weight({entries, size}, 0, random, 1), where))) {
  set_origin(std::move(where));
}

Value Embedding::step(const Value& x) { return embedding(x, weight_); }

}  // namespace spiketrace::nn

#include "spiketrace/nn/linear.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "graph/broadcast.h"
#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

Tensor initial_weight(const Dims& dims, std::int64_t summed, Random random, double scale) {
  for (const std::int64_t size : dims) positive("a layer's size", size);
  const std::int64_t inputs = element_count({dims.end() - 1 - summed, dims.end() - 1});
  return random.normal(dims, scale / std::sqrt(inputs));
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

/// For a layer whose constructor begins with three sizes.
template <class Layer>
Blueprint blueprint_of_three_sizes() {
  return make_blueprint(linear_options, [](const Dims& sizes, Random random,
                                           const LinearOptions& options,
                                           const SourceLocation& where) {
    return std::make_shared<Layer>(sizes.at(0), sizes.at(1), sizes.at(2), random, options, where);
  });
}

struct ConvLayerOptions {
  LinearOptions linear;
  ConvOptions windows;
};

OptionList conv_layer_options(ConvLayerOptions& options) {
  return joined(linear_options(options.linear), conv_options(options.windows));
}

/// Its sizes are the channels, the outputs, and then those of the kernel.
Blueprint conv_blueprint() {
  return make_blueprint(conv_layer_options,
                        [](const Dims& sizes, Random random, const ConvLayerOptions& options,
                           const SourceLocation& where) {
                          const std::int64_t outputs = sizes.at(1);
                          const Dims kernel(sizes.begin() + 2, sizes.end());
                          return std::make_shared<Conv>(sizes[0], outputs, kernel, random,
                                                        options.windows, options.linear, where);
                        });
}

}  // namespace

OptionList linear_options(LinearOptions& options) {
  return {{"bias", &options.bias},
          {"weight_scale", &options.weight_scale, kNotNegative},
          {"standardize", &options.standardize},
          {"signs", &options.signs},
          {"mask", &options.mask}};
}

OptionList conv_options(ConvOptions& options) {
  constexpr Range kPadding{0, 1 << 20, "from 0 to 1048576"};
  return {{"stride", &options.stride, kCount},
          {"padding", &options.padding, kPadding},
          {"dilation", &options.dilation, kCount},
          {"groups", &options.groups, kCount}};
}

Catalog linear_catalog() {
  return {{"linear", entry<Linear>(linear_options)},
          {"grouped_linear", blueprint_of_three_sizes<GroupedLinear>},
          {"low_rank_linear", blueprint_of_three_sizes<LowRankLinear>},
          {"delayed_linear", delayed_linear_blueprint},
          {"conv", conv_blueprint}};
}

Affine::Affine(const Dims& dims, std::int64_t summed, Random random, const LinearOptions& options,
               SourceLocation where)
    : options_(checked(options, linear_options)),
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
    : Affine({positive("inputs", inputs), fitting(inputs, positive("outputs", outputs))}, 1, random,
             options, std::move(where)) {}

Value Linear::step(const Value& x) { return biased(matmul(x, weight())); }

GroupedLinear::GroupedLinear(std::int64_t groups, std::int64_t inputs, std::int64_t outputs,
                             Random random, const LinearOptions& options, SourceLocation where)
    : Affine({groups, inputs, outputs}, 1, random, options, std::move(where)) {}

Value GroupedLinear::step(const Value& x) { return biased(einsum("bgi,gio->bgo", x, weight())); }

LowRankLinear::LowRankLinear(std::int64_t inputs, std::int64_t outputs, std::int64_t rank,
                             Random random, const LinearOptions& options,
                             const SourceLocation& where)
    : Affine({fitting(inputs, positive("rank", rank)), fitting(rank, outputs)}, 1, random, options,
             where),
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

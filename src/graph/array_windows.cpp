// The array functions that slide a window over positions.

#include <algorithm>

#include "base/fail.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/operators.h"

namespace spiketrace {
namespace {

/// Where the windows of an array [positions..., channels] lie.
class Windows {
 public:
  Windows(const char* function, const Value& x, const Dims& window, const ConvOptions& options)
      : function_(function), axes_(std::ssize(x.dims()) - 1), padded_(x.dims()) {
    if (!x.batched() || axes_ < 1) {
      fail("{}: the input has shape {}; give [batch, positions..., channels]", function,
           x.shape().str());
    }
    window_ = per_axis("the window", window, 1);
    stride_ = per_axis("the stride", options.stride, 1);
    padding_ = per_axis("the padding", options.padding, 0);
    dilation_ = per_axis("the dilation", options.dilation, 1);
    for (std::int64_t k = 0; k < axes_; ++k) {
      padded_[k] += 2 * padding_[k];
      const std::int64_t span = (window_[k] - 1) * dilation_[k] + 1;
      if (span > padded_[k]) {
        fail(
            "{}: a window spans {} positions, and axis {} of {} has {}; pad it, or use a smaller "
            "one",
            function, span, k + 1, x.shape().str(), padded_[k]);
      }
      positions.push_back((padded_[k] - span) / stride_[k] + 1);
    }
  }

  /// [positions..., offsets..., channels]
  Expr patches(const Value& x) const {
    Strided inside = Strided::row_major(padded_), layout{positions};
    inside.dims = x.dims();
    for (std::int64_t k = 0; k < axes_; ++k) {
      inside.offset += padding_[k] * inside.strides[k];
      layout.strides.push_back(stride_[k] * inside.strides[k]);
    }
    for (std::int64_t k = 0; k <= axes_; ++k) {
      layout.dims.push_back(k < axes_ ? window_[k] : padded_[k]);
      layout.strides.push_back(k < axes_ ? dilation_[k] * inside.strides[k] : 1);
    }
    return view(fold(Opcode::add, Tracer::active().unwrap(x), inside, element_count(padded_)),
                layout);
  }

  std::int64_t offsets() const { return element_count(window_); }
  Dims with_channels(std::int64_t channels) const {
    Dims dims = positions;
    dims.push_back(channels);
    return dims;
  }

  Dims positions;

 private:
  Dims per_axis(const char* name, const Dims& given, std::int64_t least) const {
    constexpr std::int64_t kMost = 1 << 20;
    const auto is_wrong = [&](std::int64_t n) { return n < least || n > kMost; };
    if ((given.size() != 1 && std::ssize(given) != axes_) || std::ranges::any_of(given, is_wrong)) {
      fail("{}: {} is {}; give a number from {} to {}, or one for each of the {} spatial axes",
           function_, name, to_string(given), least, kMost, axes_);
    }
    return given.size() == 1 ? Dims(axes_, given[0]) : given;
  }

  const char* function_;
  std::int64_t axes_;
  Dims padded_, window_, stride_, padding_, dilation_;
};

/// [batch, positions..., offsets, channels]
Value pooled_patches(const char* function, const Value& x, const Dims& window, const Dims& stride) {
  const Windows windows(function, x, window, {stride.empty() ? window : stride});
  Dims dims = windows.with_channels(windows.offsets());
  dims.push_back(x.dims().back());
  return Tracer::active().wrap(windows.patches(x), dims, true);
}

}  // namespace

Value conv(const Operand& x, const Operand& kernel, const ConvOptions& options) {
  const Composite composite;
  const Dims& shape = kernel.dims();
  if (kernel.batched() || shape.size() < 3 || shape.size() != x.dims().size() + 1) {
    fail(
        "conv: the input is {} and the kernel {}; give [batch, positions..., channels] and a "
        "shared [offsets..., channels, outputs]",
        x.shape().str(), kernel.shape().str());
  }
  const std::int64_t groups = options.groups, channels = shape.end()[-2], outputs = shape.back();
  if (groups < 1 || outputs % groups != 0 || channels * groups != x.dims().back()) {
    fail(
        "conv: the kernel {} does not fit {} in {} groups; channels come last, and the groups must "
        "divide both them and the outputs",
        kernel.shape().str(), x.shape().str(), groups);
  }
  const Windows windows("conv", x, {shape.begin(), shape.end() - 2}, options);
  Tracer& tracer = Tracer::active();
  const std::int64_t offsets = windows.offsets();
  const Value y =
      einsum("bpkgc,kcgo->bpgo",
             tracer.wrap(windows.patches(x),
                         {element_count(windows.positions), offsets, groups, channels}, true),
             reshape(kernel, {offsets, channels, groups, outputs / groups}));
  return tracer.wrap(tracer.unwrap(y), windows.with_channels(outputs), true);
}

Value average_pool(const Operand& x, const Dims& window, const Dims& stride) {
  const Composite composite;
  return mean(pooled_patches("average_pool", x, window, stride), {-2});
}

Value max_pool(const Operand& x, const Dims& window, const Dims& stride) {
  const Composite composite;
  return max(pooled_patches("max_pool", x, window, stride), {-2});
}

}  // namespace spiketrace

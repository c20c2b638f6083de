#include "exchange/nir/layers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/fail.h"
#include "graph/broadcast.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/operators.h"
#include "spiketrace/graph/spike.h"

namespace spiketrace::exchange::nir {
namespace {

Value shaped(const Value& x, const Dims& dims) {
  return reshape(x, batched_shape(x.shape()[0], dims));
}

double dt_of(const Stepping& stepping) {
  if (!stepping.dt)
    fail("NIR leaves the time step open; give it in seconds with --dt, such as 1e-4");
  return *stepping.dt;
}

/// One number for each of the entries of `dims`.
Tensor spread(const Node& node, const std::string& key, const Dims& dims) {
  const Tensor& given = node.array(key);
  if (given.size() == element_count(dims)) return given.reshaped(dims);
  const std::optional<Strided> layout =
      broadcast_layout(given.size() == 1 ? Dims{} : given.dims(), dims);
  if (!layout)
    fail("its '{}' has the shape {}, and its input {}; make them equal", key,
         to_string(given.dims()), to_string(dims));
  return Tensor(TensorView{given.bytes().data(), given.dtype(), layout->dims, layout->strides})
      .reshaped(dims);
}

Tensor with_axes(const Tensor& array, const std::vector<std::size_t>& order) {
  const TensorView from = array.view();
  TensorView to = from;
  for (std::size_t k = 0; k < order.size(); ++k) {
    to.dims[k] = from.dims[order[k]];
    to.strides[k] = from.strides[order[k]];
  }
  return Tensor(to);
}

/// A layer without a state.
class Plain final : public Layer {
 public:
  using Layer::add;
  std::function<Value(const Value&)> body = [](const Value& x) { return x; };

 private:
  Value step(const Value& x) override { return body(x); }
};

/// I, LI and CubaLI, and the same with a threshold. They start at rest.
class Neurons final : public Layer {
 public:
  Neurons(const Node& node, const Dims& inputs, const Stepping& stepping)
      : dims_(node.array("r").size() == element_count(inputs) && !node.array("r").dims().empty()
                  ? node.array("r").dims()
                  : inputs),
        reset_(stepping.reset),
        v_leak_(spread_or(node, "v_leak", 0)),
        v_(add("v", State(dims_, {.initial = v_leak_}))) {
    const auto rate = [&](const char* key) {
      Tensor rates(spread(node, key, dims_).view());
      for (double& tau : rates.values<double>()) {
        if (!(tau > 0)) fail("its '{}' is {}; give a positive time", key, tau);
        tau = dt_of(stepping) / tau;
      }
      return rates;
    };
    r_ = spread(node, "r", dims_);
    if (node.type.starts_with("Cuba")) {
      current_ = add("i", State(dims_));
      current_rate_ = rate("tau_syn");
    }
    if (node.type != "I" && node.type != "IF") rate_ = rate(current_ ? "tau_mem" : "tau");
    if (node.type.ends_with("IF")) threshold_ = spread(node, "v_threshold", dims_);
    w_in_ = spread_or(node, "w_in", 1);
    v_reset_ = spread_or(node, "v_reset", 0);
    if (threshold_ && rests_above_threshold())
      has_begun_ = add("has_begun", State({1}, {.dtype = DType::boolean}));
  }

  Value previous() const override {
    if (!threshold_) return v_.value();
    return has_begun_ ? fire() * shaped(has_begun_->value(), Dims(dims_.size(), 1)) : fire();
  }

  /// After any reset that comes before the leak.
  Value voltage() const {
    if (!threshold_ || reset_ == nn::Reset::subtract_after_leak) return v_.value();
    if (reset_ == nn::Reset::subtract) return v_.value() - subtracted();
    const Value fired = detach(previous());
    return v_.value() * (1 - fired) + fired * numbers(v_reset_);
  }

 private:
  Tensor spread_or(const Node& node, const std::string& key, double otherwise) const {
    return node.has(key) ? spread(node, key, dims_) : Tensor::full(dims_, otherwise);
  }

  /// Then the starting voltage would pass for a spike before the first step.
  bool rests_above_threshold() const {
    return !std::ranges::equal(v_leak_.to_doubles(), threshold_->to_doubles(), std::less_equal());
  }

  Value subtracted() const { return detach(previous()) * numbers(*threshold_); }

  /// As one literal if they are all equal, which the graph then simplifies.
  static Value numbers(const Tensor& values) {
    const auto [low, high] = std::ranges::minmax(values.values<double>());
    return low == high ? Operand(low) : Operand(constant(values));
  }

  Value fire() const { return spike(v_.value() - numbers(*threshold_)); }

  /// The state is the voltage before its reset, so that the spike's gradient reaches the traces.
  Value step(const Value& x) override {
    Value drive = shaped(x, dims_);
    if (current_) {
      current_->set((1 - numbers(current_rate_)) * current_->value() +
                    numbers(current_rate_) * numbers(w_in_) * drive);
      drive = current_->value();
    }
    const Value rate = rate_ ? numbers(*rate_) : Operand(1);
    const Value leaked = rate_ ? (1 - rate) * voltage() + rate * numbers(v_leak_) : voltage();
    const Value driven = leaked + rate * numbers(r_) * drive;
    v_.set(threshold_ && reset_ == nn::Reset::subtract_after_leak ? driven - subtracted() : driven);
    if (has_begun_) has_begun_->set(1);
    return threshold_ ? fire() : v_.value();
  }

  Dims dims_;
  nn::Reset reset_;
  Tensor v_leak_;
  State v_;
  std::optional<State> current_, has_begun_;
  Tensor r_, w_in_, v_reset_, current_rate_;
  std::optional<Tensor> rate_, threshold_;
};

class Threshold final : public Layer {
 public:
  Threshold(const Node& node, const Dims& inputs, bool is_fed_back)
      : threshold_(spread(node, "threshold", inputs)) {
    if (is_fed_back) last_ = add("last", State(inputs));
  }
  Value previous() const override { return last_->value(); }

 private:
  Value step(const Value& x) override {
    Value spikes = spike(x - constant(threshold_));
    if (last_) last_->set(spikes);
    return spikes;
  }

  Tensor threshold_;
  std::optional<State> last_;
};

class DelayLine final : public Layer {
 public:
  DelayLine(const Node& node, const Dims& inputs, const Stepping& stepping, bool is_fed_back)
      : dims_(inputs), size_(element_count(inputs)) {
    constexpr double kMostHeld = 1 << 24;
    std::vector<double> steps = spread(node, "delay", inputs).to_doubles();
    for (double& delay : steps) {
      const double exact = delay / dt_of(stepping);
      if (!(std::abs(exact - std::round(exact)) < 1e-3 &&
            std::round(exact) >= (is_fed_back ? 1 : 0) && exact * size_ <= kMostHeld))
        fail(
            "its delay {} is {:.6g} steps; choose a --dt that makes it a whole number, and 1 or "
            "more on a cycle, with at most {} values held",
            delay, exact, kMostHeld);
      delay = std::round(exact);
    }
    const auto longest = std::max<std::int64_t>(std::ranges::max(steps), 1);
    held_ = add("held", State({longest, size_}, {.trace = false}));
    chosen_ = Tensor(DType::float64, {longest, size_});
    at_once_ = Tensor(DType::float64, dims_);
    for (std::int64_t k = 0; k < size_; ++k) {
      const auto delay = static_cast<std::int64_t>(steps[k]);
      if (delay == 0) {
        at_once_.values<double>()[k] = 1;
      } else {
        chosen_.values<double>()[(delay - 1) * size_ + k] = 1;
      }
    }
  }

  /// The delay itself cuts a cycle, so this is its output now.
  Value previous() const override {
    return shaped(sum(held_->value() * constant(chosen_), {1}), dims_);
  }

 private:
  Value step(const Value& x) override {
    Value out = previous() + x * constant(at_once_);
    const Value newest = shaped(x, {1, size_});
    held_->set(chosen_.dims()[0] == 1 ? newest
                                      : concatenate({newest, slice(held_->value(), 1, 0, -1)}, 1));
    return out;
  }

  Dims dims_;
  std::int64_t size_;
  std::optional<State> held_;
  /// Ones pick each entry's row of `held_`, and the entries that have no delay.
  Tensor chosen_, at_once_;
};

/// A weight of [groups..., outputs, inputs] holds a matrix for each row of its input.
void make_grouped_affine(const Node& node, const Dims& inputs, Plain& layer) {
  const Dims& shape = node.array("weight").dims();
  Dims outputs(shape.begin(), shape.end() - 1);
  const std::int64_t groups = element_count(outputs) / outputs.back();
  if (element_count(inputs) != groups * shape.back())
    fail("its weight has the shape {}, and its input {}; give [groups..., outputs, inputs]",
         to_string(shape), to_string(inputs));
  const Tensor matrices =
      with_axes(node.array("weight").reshaped({groups, outputs.back(), shape.back()}), {0, 2, 1});
  const Param weight = layer.add(
      "weight", Param(groups == 1 ? matrices.reshaped({shape.back(), outputs.back()}) : matrices));
  std::optional<Param> bias;
  if (node.type == "Affine") bias = layer.add("bias", Param(spread(node, "bias", outputs)));
  layer.body = [=, width = shape.back()](const Value& x) {
    const Value y = shaped(groups == 1 ? matmul(shaped(x, {width}), weight)
                                       : einsum("bgi,gio->bgo", shaped(x, {groups, width}), weight),
                           outputs);
    return bias ? y + *bias : y;
  };
}

void make_affine(const Node& node, const Dims& inputs, Plain& layer) {
  const Dims& shape = node.array("weight").dims();
  if (shape.size() > 2) return make_grouped_affine(node, inputs, layer);
  if (shape.size() != 2 || inputs.empty() ||
      (shape[1] != inputs.back() && shape[1] != element_count(inputs)))
    fail("its weight has the shape {}, and its input {}; give [outputs, inputs]", to_string(shape),
         to_string(inputs));
  const Param weight = layer.add("weight", Param(with_axes(node.array("weight"), {1, 0})));
  std::optional<Param> bias;
  if (node.type == "Affine") bias = layer.add("bias", Param(spread(node, "bias", {shape[0]})));
  layer.body = [=, taken = shape[1] == inputs.back() ? inputs : Dims{shape[1]}](const Value& x) {
    const Value y = matmul(shaped(x, taken), weight);
    return bias ? y + *bias : y;
  };
}

/// Applies a function of [batch, positions..., channels] to NIR's [batch, channels, positions...].
Value with_channels_last(const Value& x, std::size_t axes,
                         const std::function<Value(const Value&)>& apply) {
  if (x.dims().size() != axes + 1)
    fail("its input has the shape {}; give channels, and {} axes of positions", to_string(x.dims()),
         axes);
  return axes == 1 ? transpose(apply(transpose(x, {0, 2, 1})), {0, 2, 1})
                   : transpose(apply(transpose(x, {0, 2, 3, 1})), {0, 3, 1, 2});
}

/// Adds zeros at both ends of each axis of positions.
Value padded(Value x, const Dims& before, const Dims& after) {
  for (std::int64_t axis = 0; axis < std::ssize(before); ++axis) {
    for (const bool is_before : {true, false}) {
      Dims dims = x.dims();
      dims[axis] = (is_before ? before : after)[axis];
      if (dims[axis] == 0) continue;
      const Value zeros = full(batched_shape(x.shape()[0], dims), 0);
      x = is_before ? concatenate({zeros, x}, axis + 1) : concatenate({x, zeros}, axis + 1);
    }
  }
  return x;
}

void make_conv(const Node& node, Plain& layer) {
  const std::size_t axes = node.type == "Conv1d" ? 1 : 2;
  const Dims& shape = node.array("weight").dims();
  if (shape.size() != axes + 2)
    fail("its weight has the shape {}; give outputs, channels and {} sizes", to_string(shape),
         axes);
  const std::string named = node.texts.contains("padding") ? node.texts.at("padding") : "";
  ConvOptions options{node.sizes("stride", axes),
                      named.empty() ? node.sizes("padding", axes) : Dims(axes),
                      node.sizes("dilation", axes), node.sizes("groups", 1)[0]};
  if (!named.empty() && named != "valid" && named != "same")
    fail("its padding is '{}'; give numbers, 'valid' or 'same'", named);
  Dims odd(axes);
  for (std::size_t k = 0; named == "same" && k < axes; ++k) {
    const std::int64_t total = (shape[k + 2] - 1) * options.dilation[k];
    options.padding[k] = total / 2;
    odd[k] = total % 2;
  }
  const Param weight =
      layer.add("weight", Param(axes == 1 ? with_axes(node.array("weight"), {2, 1, 0})
                                          : with_axes(node.array("weight"), {2, 3, 1, 0})));
  const Param bias = layer.add("bias", Param(spread(node, "bias", {shape[0]})));
  layer.body = [=](const Value& x) {
    return with_channels_last(x, axes, [&](const Value& moved) {
      return conv(padded(moved, Dims(axes), odd), weight, options) + bias;
    });
  };
}

void make_pool(const Node& node, Plain& layer) {
  const Dims window = node.sizes("kernel_size", 2), stride = node.sizes("stride", 2),
             padding = node.sizes("padding", 2);
  layer.body = [=, sums = node.type == "SumPool2d"](const Value& x) {
    return with_channels_last(x, 2, [&](const Value& moved) {
      const Value means = average_pool(padded(moved, padding, padding), window, stride);
      return sums ? means * static_cast<double>(element_count(window)) : means;
    });
  };
}

/// Lets a layer pass over a leading axis of 1.
void skip_batch_axis(const Dims& inputs, Plain& layer) {
  layer.body = [body = layer.body,
                sample = Dims(inputs.begin() + 1, inputs.end())](const Value& x) {
    const Value y = body(shaped(x, sample));
    Dims outputs = y.dims();
    outputs.insert(outputs.begin(), 1);
    return shaped(y, outputs);
  };
}

Dims flattened(const Node& node, Dims dims) {
  const auto axis = [&](const char* key) {
    const std::int64_t given = node.sizes(key, 1)[0],
                       index = given < 0 ? given + std::ssize(dims) : given;
    return dims.begin() + std::clamp<std::int64_t>(index, 0, std::ssize(dims) - 1);
  };
  if (dims.empty() || axis("start_dim") >= axis("end_dim")) return dims;
  const auto first = axis("start_dim"), last = axis("end_dim");
  *first = element_count({first, last + 1});
  dims.erase(first + 1, last + 1);
  return dims;
}

}  // namespace

Value Layer::previous() const { bug("only a node with a state or spikes cuts a cycle"); }

bool has_batch_axis(const Node& node, const Dims& inputs) {
  const std::size_t positions = node.type.ends_with("2d") ? 2 : node.type.ends_with("1d") ? 1 : 0;
  return positions > 0 && inputs.size() == positions + 2 && inputs[0] == 1;
}

Value voltage_of(const Layer& layer) { return dynamic_cast<const Neurons&>(layer).voltage(); }

std::shared_ptr<Layer> make_layer(const Node& node, const Dims& inputs, const Stepping& stepping,
                                  bool is_fed_back) {
  const std::vector<std::string> neurons{"I", "IF", "LI", "LIF", "CubaLI", "CubaLIF"};
  for (const auto& [key, array] : node.arrays) {
    if (array.size() == 0 ||
        !std::ranges::all_of(array.values<double>(), [](double x) { return std::isfinite(x); }))
      fail("its '{}' is empty or not finite; replace it", key);
  }
  if (std::ranges::count(neurons, node.type) > 0)
    return std::make_shared<Neurons>(node, inputs, stepping);
  if (node.type == "Threshold") return std::make_shared<Threshold>(node, inputs, is_fed_back);
  if (node.type == "Delay") return std::make_shared<DelayLine>(node, inputs, stepping, is_fed_back);
  if (is_fed_back) fail("it has a neuron's fields; write the file again");
  auto layer = std::make_shared<Plain>();
  if (node.type == "Affine" || node.type == "Linear") {
    make_affine(node, inputs, *layer);
  } else if (node.type == "Conv1d" || node.type == "Conv2d") {
    make_conv(node, *layer);
  } else if (node.type == "SumPool2d" || node.type == "AvgPool2d") {
    make_pool(node, *layer);
  } else if (node.type == "Scale") {
    layer->body = [scale = spread(node, "scale", inputs)](const Value& x) {
      return x * constant(scale);
    };
  } else if (node.type == "Flatten") {
    layer->body = [dims = flattened(node, inputs)](const Value& x) { return shaped(x, dims); };
  } else if (node.type != "Input" && node.type != "Output") {
    fail("that type is not known; upgrade spiketrace, or replace the node");
  }
  if (has_batch_axis(node, inputs)) skip_batch_axis(inputs, *layer);
  return layer;
}

}  // namespace spiketrace::exchange::nir

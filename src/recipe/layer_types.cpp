#include "recipe/layer_types.h"

#include <map>
#include <utility>

#include "base/fail.h"
#include "graph/trace.h"
#include "spiketrace/nn/cells.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/nn/regularizers.h"

namespace spiketrace::recipe {
namespace {

constexpr Range kSpread{1, kLargest, "of 1 or more"};
constexpr Range kAnyNumber{-kLargest, kLargest, "of any sign"};
constexpr Range kPadding{0, 1 << 20, "from 0 to 1048576"};

/// Neurons behind their own input weights.
class NeuronLayer : public Module {
 public:
  NeuronLayer(std::shared_ptr<Module> input, std::shared_ptr<Module> neurons)
      : input_(add("input", std::move(input))), neurons_(add("neurons", std::move(neurons))) {}

 private:
  Value step(const Value& x) override { return (*neurons_)((*input_)(x)); }

  std::shared_ptr<Module> input_, neurons_;
};

void limit_weights(std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kMaxWeights = std::int64_t{1} << 28;
  if (static_cast<double>(rows) * columns > kMaxWeights) {
    fail("a matrix of {} x {} weights is past the limit of {}; use a smaller size", rows, columns,
         kMaxWeights);
  }
}

void read(SettingsReader& reader, const std::string& name, nn::TimeConstant& tau) {
  reader.read(name, tau.steps, kPositive);
  reader.read(name + "_spread", tau.spread, kSpread);
  reader.read("learn_" + name, tau.learn);
}

void read(SettingsReader& reader, nn::LinearOptions& options) {
  reader.read("bias", options.bias);
  reader.read("weight_scale", options.weight_scale, kNotNegative);
  reader.read("standardize", options.standardize);
}

void read(SettingsReader& reader, nn::ReadoutOptions& options) {
  read(reader, options.linear);
  read(reader, "tau", options.tau);
}

void read(SettingsReader& reader, Surrogate& chosen) {
  std::string slope = "fast_sigmoid";
  std::optional<double> sharpness;
  reader.read("surrogate", slope, {});
  reader.read("sharpness", sharpness, kPositive);
  try {
    chosen = surrogate(slope, sharpness);
  } catch (const ValueError& error) {
    reader.refuse("surrogate", error.what());
  }
}

void read_without_leak(SettingsReader& reader, nn::LifOptions& options) {
  reader.read("threshold", options.threshold, kPositive);
  std::string reset = "subtract";
  reader.read("reset", reset, {"subtract", "zero"});
  options.reset = reset == "zero" ? nn::Reset::zero : nn::Reset::subtract;
  reader.read("refractory", options.refractory, kNotNegative);
  reader.read("detach_reset", options.detach_reset);
  reader.read("recurrent", options.recurrent);
  reader.read("recurrent_scale", options.recurrent_scale, kNotNegative);
  read(reader, options.surrogate);
}

void read(SettingsReader& reader, nn::LifOptions& options) {
  read(reader, "tau", options.tau);
  read_without_leak(reader, options);
}

void read(SettingsReader& reader, nn::AdaptiveLifOptions& options) {
  read(reader, options.lif);
  read(reader, "tau_adaptation", options.tau_adaptation);
  reader.read("adaptation", options.adaptation, kNotNegative);
}

void read(SettingsReader& reader, nn::CurrentLifOptions& options) {
  read(reader, options.lif);
  read(reader, "tau_synapse", options.tau_synapse);
}

void read(SettingsReader& reader, nn::ResonatorOptions& options) {
  read(reader, options.lif);
  read(reader, "period", options.period);
}

void read(SettingsReader& reader, nn::SecondOrderLifOptions& options) {
  read(reader, options.lif);
  read(reader, "tau_adaptation", options.tau_adaptation);
  reader.read("coupling", options.coupling, kNotNegative);
  reader.read("jump", options.jump, kNotNegative);
}

/// One size for each spatial axis of `inputs`.
Dims for_each_axis(const Dims& sizes, const Dims& inputs) {
  if (inputs.size() < 2) {
    fail(
        "its input has the shape {}, with no positions; give model.inputs as a list, such as [34, "
        "34, 2]",
        to_string(inputs));
  }
  return sizes.size() == 1 ? Dims(inputs.size() - 1, sizes[0]) : sizes;
}

/// A convolution if there is a kernel, and otherwise a matrix.
void read_linear(SettingsReader& reader, Layer& layer) {
  nn::LinearOptions options;
  std::optional<Dims> kernel;
  ConvOptions windows;
  read(reader, options);
  reader.read("kernel", kernel, kCount);
  if (kernel) {
    reader.read("stride", windows.stride, kCount);
    reader.read("padding", windows.padding, kPadding);
    reader.read("dilation", windows.dilation, kCount);
    reader.read("groups", windows.groups, kCount);
  }
  layer.flattens = !kernel;
  layer.build = [=](const Layer::Site& at) -> std::shared_ptr<Module> {
    const std::int64_t inputs = at.inputs.back();
    const Dims offsets = kernel ? for_each_axis(*kernel, at.inputs) : Dims{};
    limit_weights(element_count({element_count(offsets), inputs}), at.size);
    if (!kernel) return std::make_shared<nn::Linear>(inputs, at.size, at.random, options, at.where);
    return std::make_shared<nn::Conv>(inputs, at.size, offsets, at.random, windows, options,
                                      at.where);
  };
}

/// Puts the neurons that `make` gives behind the layer's weights.
void add_neurons(Layer& layer, bool recurrent, const Layer::Build& make) {
  layer.build = [=, weights = layer.build](const Layer::Site& at) {
    const auto input = weights({at.inputs, at.size, at.random.fork(0), at.where});
    const Dims dims = output_dims(*input, at.inputs);
    const std::int64_t count = element_count(dims);
    limit_weights(count, recurrent ? count : 1);
    return std::make_shared<NeuronLayer>(input, make({dims, count, at.random.fork(1), at.where}));
  };
}

const nn::LifOptions& lif_of(const auto& options) {
  if constexpr (requires { options.lif; }) {
    return options.lif;
  } else {
    return options;
  }
}

template <class Neurons, class Options>
void read_neurons(SettingsReader& reader, Layer& layer) {
  read_linear(reader, layer);
  Options options;
  if constexpr (std::is_same_v<Neurons, nn::IntegrateAndFire>) {
    read_without_leak(reader, options);
  } else {
    read(reader, options);
  }
  add_neurons(layer, lif_of(options).recurrent, [=](const Layer::Site& at) {
    return std::make_shared<Neurons>(at.size, at.random, options, at.where);
  });
}

void read_izhikevich(SettingsReader& reader, Layer& layer) {
  read_linear(reader, layer);
  nn::IzhikevichOptions options;
  reader.read("a", options.a, kAnyNumber);
  reader.read("b", options.b, kAnyNumber);
  reader.read("c", options.c, kAnyNumber);
  reader.read("d", options.d, kAnyNumber);
  reader.read("dt", options.dt, kPositive);
  read(reader, options.surrogate);
  add_neurons(layer, false, [=](const Layer::Site& at) {
    return std::make_shared<nn::Izhikevich>(at.size, options, at.where);
  });
}

template <class Kind, class Options = nn::LinearOptions>
void read_cell(SettingsReader& reader, Layer& layer) {
  Options options;
  read(reader, options);
  layer.flattens = true;
  layer.build = [=](const Layer::Site& at) {
    limit_weights(at.inputs[0] + (std::is_base_of_v<nn::Cell, Kind> ? at.size : 0), at.size);
    return std::make_shared<Kind>(at.inputs[0], at.size, at.random, options, at.where);
  };
}

void read_average(SettingsReader& /*reader*/, Layer& layer) {
  layer.flattens = true;
  layer.build = [](const Layer::Site& at) {
    return std::make_shared<nn::TimeAverage>(at.inputs[0], at.where);
  };
}

template <nn::Pool::Kind kKind>
void read_pool(SettingsReader& reader, Layer& layer) {
  Dims window{2};
  std::optional<Dims> stride;
  reader.read("window", window, kCount);
  reader.read("stride", stride, kCount);
  layer.build = [=](const Layer::Site& at) {
    return std::make_shared<nn::Pool>(kKind, for_each_axis(window, at.inputs),
                                      stride.value_or(Dims{}), at.where);
  };
}

void read_dropout(SettingsReader& reader, Layer& layer) {
  double probability = 0.1;
  reader.read("probability", probability, kBelowOne);
  layer.build = [=](const Layer::Site& at) {
    return std::make_shared<nn::Dropout>(probability, at.where);
  };
}

void read_layer_norm(SettingsReader& /*reader*/, Layer& layer) {
  layer.build = [](const Layer::Site& at) {
    return std::make_shared<nn::LayerNorm>(at.inputs.back(), at.where);
  };
}

void read_rate_penalty(SettingsReader& reader, Layer& layer) {
  nn::RateOptions options;
  reader.read("target", options.target, kNotNegative);
  reader.read("strength", options.strength, kNotNegative);
  reader.read("tau", options.tau, kSpread);
  layer.build = [=](const Layer::Site& at) {
    return std::make_shared<nn::RatePenalty>(element_count(at.inputs), options, at.where);
  };
}

struct LayerType {
  void (*read)(SettingsReader&, Layer&);
  bool has_size = true;
};

const std::map<std::string, LayerType>& layer_types() {
  static const std::map<std::string, LayerType> kTypes{
      {"lif", {read_neurons<nn::Lif, nn::LifOptions>}},
      {"alif", {read_neurons<nn::AdaptiveLif, nn::AdaptiveLifOptions>}},
      {"cuba_lif", {read_neurons<nn::CurrentLif, nn::CurrentLifOptions>}},
      {"if", {read_neurons<nn::IntegrateAndFire, nn::LifOptions>}},
      {"resonator", {read_neurons<nn::Resonator, nn::ResonatorOptions>}},
      {"second_order_lif", {read_neurons<nn::SecondOrderLif, nn::SecondOrderLifOptions>}},
      {"izhikevich", {read_izhikevich}},
      {"linear", {read_linear}},
      {"readout", {read_cell<nn::LeakyReadout, nn::ReadoutOptions>}},
      {"rnn", {read_cell<nn::Rnn>}},
      {"gru", {read_cell<nn::Gru>}},
      {"mgu", {read_cell<nn::Mgu>}},
      {"lstm", {read_cell<nn::Lstm>}},
      {"ur_lstm", {read_cell<nn::UrLstm>}},
      {"minimal_rnn", {read_cell<nn::MinimalRnn>}},
      {"min_gru", {read_cell<nn::MinGru>}},
      {"min_lstm", {read_cell<nn::MinLstm>}},
      {"cfn", {read_cell<nn::Cfn>}},
      {"lru", {read_cell<nn::Lru>}},
      {"average", {read_average, false}},
      {"average_pool", {read_pool<nn::Pool::Kind::average>, false}},
      {"max_pool", {read_pool<nn::Pool::Kind::max>, false}},
      {"dropout", {read_dropout, false}},
      {"layer_norm", {read_layer_norm, false}},
      {"rate_penalty", {read_rate_penalty, false}}};
  return kTypes;
}

}  // namespace

std::vector<std::string> layer_type_names() {
  std::vector<std::string> names;
  for (const auto& [name, type] : layer_types()) names.push_back(name);
  return names;
}

void read_layer_options(SettingsReader& reader, Layer& layer) {
  const LayerType& type = layer_types().at(layer.type);
  type.read(reader, layer);
  layer.has_size = type.has_size;
  if (layer.has_size) reader.read("size", layer.size, kCount);
}

}  // namespace spiketrace::recipe

#include "io/model.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/neurons.h"

namespace spiketrace::io {
namespace {

constexpr std::int64_t kMaxWeights = std::int64_t{1} << 28;
constexpr Range kSpread{1, kLargest, "of 1 or more"};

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
  if (rows * columns > kMaxWeights) {
    fail("a matrix of {} x {} weights is past the limit of {}; use a smaller size", rows, columns,
         kMaxWeights);
  }
}

/// Makes diagnostics about `module` and its parts point at the config.
void point_at(Module& module, const SourceLocation& where) {
  module.set_origin(where);
  for (const auto& [name, member] : module.members()) {
    if (const auto* part = std::get_if<std::shared_ptr<Module>>(&member)) point_at(**part, where);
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
}

void read(SettingsReader& reader, nn::ReadoutOptions& options) {
  read(reader, options.linear);
  read(reader, "tau", options.tau);
}

void read(SettingsReader& reader, nn::LifOptions& options) {
  read(reader, "tau", options.tau);
  reader.read("threshold", options.threshold, kPositive);
  std::string reset = "subtract";
  reader.read("reset", reset, {"subtract", "zero"});
  options.reset = reset == "zero" ? nn::Reset::zero : nn::Reset::subtract;
  reader.read("refractory", options.refractory, kNotNegative);
  reader.read("detach_reset", options.detach_reset);
  reader.read("recurrent", options.recurrent);
  reader.read("recurrent_scale", options.recurrent_scale, kNotNegative);

  std::string slope = "fast_sigmoid";
  std::optional<double> sharpness;
  reader.read("surrogate", slope, {});
  reader.read("sharpness", sharpness, kPositive);
  try {
    options.surrogate = surrogate(slope, sharpness);
  } catch (const ValueError& error) {
    reader.refuse("surrogate", error.what());
  }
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

template <class Neurons, class Options>
void read_neuron_layer(SettingsReader& reader, Layer& layer) {
  nn::LinearOptions input;
  Options options;
  read(reader, input);
  read(reader, options);
  layer.build = [=, where = layer.where](std::int64_t inputs, std::int64_t size, Random random) {
    if constexpr (requires { options.lif; }) {
      if (options.lif.recurrent) limit_weights(size, size);
    } else {
      if (options.recurrent) limit_weights(size, size);
    }
    return std::make_shared<NeuronLayer>(
        std::make_shared<nn::Linear>(inputs, size, random.fork(0), input, where),
        std::make_shared<Neurons>(size, random.fork(1), options, where));
  };
}

template <class Kind, class Options>
void read_weighted_layer(SettingsReader& reader, Layer& layer) {
  Options options;
  read(reader, options);
  layer.build = [=, where = layer.where](std::int64_t inputs, std::int64_t size, Random random) {
    if (std::is_same_v<Kind, nn::Gru>) limit_weights(inputs + size, size);
    return std::make_shared<Kind>(inputs, size, random, options, where);
  };
}

void read_average(SettingsReader& /*reader*/, Layer& layer) {
  layer.has_weights = false;
  layer.build = [where = layer.where](std::int64_t inputs, std::int64_t, Random) {
    return std::make_shared<nn::TimeAverage>(inputs, where);
  };
}

Layer read_layer(SettingsReader& reader) {
  const std::map<std::string, void (*)(SettingsReader&, Layer&)> types{
      {"lif", read_neuron_layer<nn::Lif, nn::LifOptions>},
      {"alif", read_neuron_layer<nn::AdaptiveLif, nn::AdaptiveLifOptions>},
      {"cuba_lif", read_neuron_layer<nn::CurrentLif, nn::CurrentLifOptions>},
      {"readout", read_weighted_layer<nn::LeakyReadout, nn::ReadoutOptions>},
      {"linear", read_weighted_layer<nn::Linear, nn::LinearOptions>},
      {"gru", read_weighted_layer<nn::Gru, nn::LinearOptions>},
      {"average", read_average}};
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const auto& entry : types) names.push_back(entry.first);

  reader.require("type", "\"lif\"");
  Layer layer{.where = reader.where("type")};
  reader.read("type", layer.type, names);
  types.at(layer.type)(reader, layer);
  if (layer.has_weights) reader.read("size", layer.size, kCount);
  return layer;
}

}  // namespace

std::vector<Layer> read_layers(SettingsReader& reader) {
  std::vector<Layer> layers;
  while (true) {
    reader.enter(fmt::format("model.layers.{}", layers.size()));
    if (!reader.present()) return layers;
    layers.push_back(read_layer(reader));
  }
}

std::shared_ptr<Module> build_model(const std::vector<Layer>& layers, std::int64_t inputs,
                                    const std::function<std::int64_t()>& outputs, Random random) {
  std::vector<std::shared_ptr<Module>> modules;
  for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
    const std::string name = fmt::format(
        "{}the {} layer", layer->where.known() ? layer->where.str() + ": " : "", layer->type);
    std::int64_t size = layer->size.value_or(inputs);
    if (layer->has_weights && !layer->size) {
      if (std::any_of(layer + 1, layers.end(), std::mem_fn(&Layer::has_weights))) {
        fail("{} has no size, which only the last takes from the data; add one, such as size = 128",
             name);
      }
      size = outputs();
    }
    try {
      if (layer->has_weights) limit_weights(inputs, size);
      modules.push_back(layer->build(inputs, size, random.fork(modules.size())));
    } catch (const ValueError& error) {
      fail("{}: {}", name, error.what());
    }
    point_at(*modules.back(), layer->where);
    inputs = size;
  }
  return std::make_shared<nn::Sequential>(std::move(modules));
}

}  // namespace spiketrace::io

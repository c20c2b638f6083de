#include "recipe/layer_types.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <variant>

#include "base/fail.h"
#include "graph/trace.h"
#include "nn/catalog.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/normalization.h"
#include "spiketrace/nn/regularizers.h"

namespace spiketrace::recipe {
namespace {

/// Neurons behind their own input weights.
class NeuronLayer : public Module {
 public:
  NeuronLayer(std::shared_ptr<Module> input, std::shared_ptr<Module> neurons)
      : input_(add("input", std::move(input))), neurons_(add("neurons", std::move(neurons))) {}

 private:
  Value step(const Value& x) override { return (*neurons_)((*input_)(x)); }

  std::shared_ptr<Module> input_, neurons_;
};

/// A function of each entry, as a layer.
class Activation : public Module {
 public:
  explicit Activation(std::function<Value(const Value&)> function)
      : function_(std::move(function)) {}

 private:
  Value step(const Value& x) override { return function_(x); }

  std::function<Value(const Value&)> function_;
};

Tensor read_list(SettingsReader& reader, const std::string& key, std::vector<double> numbers = {}) {
  reader.read(key, numbers);
  return Tensor::from({std::ssize(numbers)}, numbers);
}

void limit_weights(std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kMaxWeights = std::int64_t{1} << 28;
  if (static_cast<double>(rows) * columns > kMaxWeights) {
    fail("a matrix of {} x {} weights is past the limit of {}; use a smaller size", rows, columns,
         kMaxWeights);
  }
}

/// Reads one of a layer's options, in the way that the type of its field asks for.
struct OptionReader {
  void operator()(bool* field) const { reader.read(option.name, *field); }
  void operator()(std::int64_t* field) const { read_number(*field); }
  void operator()(double* field) const { read_number(*field); }
  void operator()(Dims* field) const { reader.read(option.name, *field, option.range); }

  void operator()(const nn::Choice& choice) const {
    std::string word = choice.names[choice.get()];
    reader.read(option.name, word, choice.names);
    choice.set(std::ranges::find(choice.names, word) - choice.names.begin());
  }

  void operator()(nn::TimeConstant* tau) const {
    if (is_list()) {
      tau->each = read_list(reader, option.name);
    } else {
      reader.read(option.name, tau->steps, kPositive);
    }
    reader.read(option.name + "_spread", tau->spread, kOneOrMore);
    reader.read("learn_" + option.name, tau->learn);
  }

  void operator()(const nn::Slope& slope) const {
    std::string name = slope.name;
    std::optional<double> sharpness, final_sharpness;
    reader.read(option.name, name, {});
    reader.read("sharpness", sharpness, kPositive);
    reader.read("final_sharpness", final_sharpness, kPositive);
    try {
      *slope.field = surrogate(name, sharpness);
    } catch (const ValueError& error) {
      reader.refuse(option.name, error.what());
    }
    if (!final_sharpness) return;
    if (!sharpness)
      reader.refuse("final_sharpness", "final_sharpness needs a sharpness to start from; add one");
    // Every built-in surrogate is a function of the sharpness times u.
    *slope.field = [first = *slope.field, growth = *final_sharpness / *sharpness](const Value& u) {
      return first(scheduled(1, growth, "geometric") * u);
    };
  }

  // A config holds no matrices, so these keys stay unknown to it.
  void operator()(Tensor* /*field*/) const {}
  void operator()(std::optional<Tensor>* /*field*/) const {}

  bool is_list() const { return reader.given_text(option.name).starts_with('['); }

  void read_number(auto& field) const {
    if (option.arrays != nullptr && is_list()) {
      (*option.arrays)[option.name] = read_list(reader, option.name);
    } else {
      reader.read(option.name, field, option.range);
    }
  }

  SettingsReader& reader;
  const nn::Option& option;
};

void read_options(SettingsReader& reader, const nn::OptionList& options) {
  for (const nn::Option& option : options) std::visit(OptionReader{reader, option}, option.field);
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

void read_delays(const nn::LinearOptions& weights, SettingsReader& reader, Layer& layer) {
  nn::DelayedLinearOptions options{weights};
  read_options(reader, nn::delay_options(options));
  layer.flattens = true;
  layer.measure = [=](const Layer::Site& at) {
    limit_weights(at.inputs[0], std::max(at.size, options.max_delay));
    return Dims{at.size};
  };
  layer.build = [=](const Layer::Site& at) {
    return std::make_shared<nn::DelayedLinear>(at.inputs[0], at.size, at.random, options, at.where);
  };
}

/// A convolution if there is a kernel, and otherwise a matrix, with delays if it has a longest one.
void read_linear(SettingsReader& reader, Layer& layer) {
  nn::LinearOptions options;
  std::optional<Dims> kernel;
  ConvOptions windows;
  read_options(reader, nn::linear_options(options));
  const std::string longest = reader.given_text("max_delay");
  if (!longest.empty() && longest != formats::kNone) return read_delays(options, reader, layer);
  std::optional<std::int64_t> no_delay;
  reader.read("max_delay", no_delay, kCount);
  reader.read("kernel", kernel, kCount);
  if (kernel) read_options(reader, nn::conv_options(windows));
  layer.flattens = !kernel;
  layer.measure = [=](const Layer::Site& at) {
    const Dims offsets = kernel ? for_each_axis(*kernel, at.inputs) : Dims{};
    limit_weights(element_count({element_count(offsets), at.inputs.back()}), at.size);
    if (!kernel) return Dims{at.size};
    // One channel has the same positions as many.
    Dims dims = at.inputs;
    ConvOptions ungrouped = windows;
    dims.back() = ungrouped.groups = 1;
    nn::Conv thin(1, 1, offsets, at.random, ungrouped, {}, at.where);
    dims = output_dims(thin, dims);
    dims.back() = at.size;
    return dims;
  };
  layer.build = [=](const Layer::Site& at) -> std::shared_ptr<Module> {
    const std::int64_t inputs = at.inputs.back();
    const Dims offsets = kernel ? for_each_axis(*kernel, at.inputs) : Dims{};
    if (!kernel) return std::make_shared<nn::Linear>(inputs, at.size, at.random, options, at.where);
    return std::make_shared<nn::Conv>(inputs, at.size, offsets, at.random, windows, options,
                                      at.where);
  };
}

bool is_recurrent(const nn::Blueprint& neurons) {
  const auto found = std::ranges::find(neurons.options, "recurrent", &nn::Option::name);
  return found != neurons.options.end() && *std::get<bool*>(found->field);
}

void read_neurons(const nn::Blueprint& neurons, SettingsReader& reader, Layer& layer) {
  read_linear(reader, layer);
  read_options(reader, neurons.options);
  layer.measure = [neurons, weights = layer.measure](const Layer::Site& at) {
    Dims outputs = weights(at);
    const std::int64_t count = element_count(outputs);
    limit_weights(count, is_recurrent(neurons) ? count : 1);
    return outputs;
  };
  layer.build = [neurons, weights = layer.build](const Layer::Site& at) {
    const auto input = weights({at.inputs, at.size, at.random.fork(0), at.where});
    const std::int64_t count = element_count(output_dims(*input, at.inputs));
    return std::make_shared<NeuronLayer>(input,
                                         neurons.build({count}, at.random.fork(1), at.where));
  };
}

void read_cell(const nn::Blueprint& cell, SettingsReader& reader, Layer& layer) {
  read_options(reader, cell.options);
  layer.flattens = true;
  layer.measure = [is_lru = layer.type == "lru"](const Layer::Site& at) {
    limit_weights(at.inputs[0] + at.size, at.size);
    return is_lru ? at.inputs : Dims{at.size};
  };
  layer.build = [cell](const Layer::Site& at) {
    return cell.build({at.inputs[0], at.size}, at.random, at.where);
  };
}

void read_readout(SettingsReader& reader, Layer& layer) {
  const nn::Blueprint readout = nn::readout_blueprint();
  read_options(reader, readout.options);
  layer.flattens = true;
  layer.measure = [](const Layer::Site& at) {
    limit_weights(at.inputs[0], at.size);
    return Dims{at.size};
  };
  layer.build = [readout](const Layer::Site& at) {
    return readout.build({at.inputs[0], at.size}, at.random, at.where);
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
  layer.measure = [pool = layer.build](const Layer::Site& at) {
    return output_dims(*pool(at), at.inputs);
  };
}

void read_dropout(SettingsReader& reader, Layer& layer) {
  double probability = 0.1;
  reader.read("probability", probability, kBelowOne);
  layer.build = [=](const Layer::Site& at) {
    return std::make_shared<nn::Dropout>(probability, at.where);
  };
}

template <class Norm>
void read_norm(SettingsReader& /*reader*/, Layer& layer) {
  layer.build = [](const Layer::Site& at) {
    return std::make_shared<Norm>(at.inputs.back(), at.where);
  };
}

void read_scale(SettingsReader& reader, Layer& layer) {
  const Tensor factor = read_list(reader, "factor", {1});
  const Tensor offset = read_list(reader, "offset", {0});
  layer.build = [=](const Layer::Site& at) {
    return std::make_shared<nn::Scale>(factor, offset, at.where);
  };
}

void read_gelu(SettingsReader& reader, Layer& layer) {
  bool approximate = false;
  reader.read("approximate", approximate);
  layer.build = [=](const Layer::Site&) {
    return std::make_shared<Activation>([=](const Value& x) { return gelu(x, approximate); });
  };
}

void read_silu(SettingsReader& /*reader*/, Layer& layer) {
  layer.build = [](const Layer::Site&) {
    return std::make_shared<Activation>([](const Value& x) { return silu(x); });
  };
}

void read_filter(const nn::Blueprint& filter, SettingsReader& reader, Layer& layer) {
  read_options(reader, filter.options);
  layer.build = [filter, is_norm = layer.type == "running_norm"](const Layer::Site& at) {
    const std::int64_t size = is_norm ? at.inputs.back() : element_count(at.inputs);
    return filter.build({size}, at.random, at.where);
  };
}

struct LayerType {
  std::function<void(SettingsReader&, Layer&)> read;
  bool has_size = true;
};

std::map<std::string, LayerType> layer_types() {
  std::map<std::string, LayerType> types{
      {"linear", {read_linear}},
      {"readout", {read_readout}},
      {"average", {read_average, false}},
      {"average_pool", {read_pool<nn::Pool::Kind::average>, false}},
      {"max_pool", {read_pool<nn::Pool::Kind::max>, false}},
      {"dropout", {read_dropout, false}},
      {"layer_norm", {read_norm<nn::LayerNorm>, false}},
      {"rms_norm", {read_norm<nn::RmsNorm>, false}},
      {"scale", {read_scale, false}},
      {"gelu", {read_gelu, false}},
      {"silu", {read_silu, false}}};
  const auto add = [&](const nn::Catalog& catalog, auto read, bool has_size) {
    for (const auto& [name, blueprint] : catalog) {
      types[name].has_size = has_size;
      types[name].read = [read, fresh = blueprint](SettingsReader& reader, Layer& layer) {
        read(fresh(), reader, layer);
      };
    }
  };
  add(nn::neuron_catalog(), read_neurons, true);
  add(nn::cell_catalog(), read_cell, true);
  add(nn::filter_catalog(), read_filter, false);
  return types;
}

}  // namespace

std::vector<std::string> layer_type_names() {
  std::vector<std::string> names;
  for (const auto& [name, type] : layer_types()) names.push_back(name);
  return names;
}

void read_layer_options(SettingsReader& reader, Layer& layer) {
  const LayerType type = layer_types().at(layer.type);
  // This holds for a layer that keeps its input's shape, and up to a value for each entry.
  layer.measure = [](const Layer::Site& at) {
    limit_weights(element_count(at.inputs), 1);
    return at.inputs;
  };
  type.read(reader, layer);
  layer.has_size = type.has_size;
  if (layer.has_size) reader.read("size", layer.size, kCount);
}

}  // namespace spiketrace::recipe

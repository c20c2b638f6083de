#include "recipe/model.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "graph/trace.h"
#include "recipe/layer_types.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::recipe {
namespace {

/// Layers under the paths "0", "1", ..., each given its input in the shape that it was built for.
class Chain : public Module {
 public:
  void append(const std::shared_ptr<Module>& layer, Dims inputs) {
    links_.emplace_back(add(std::to_string(links_.size()), layer), std::move(inputs));
  }

 private:
  Value step(const Value& x) override {
    Value y = x;
    for (const auto& [layer, inputs] : links_)
      y = (*layer)(reshape(y, batched_shape(y.shape()[0], inputs)));
    return y;
  }

  std::vector<std::pair<std::shared_ptr<Module>, Dims>> links_;
};

/// Makes diagnostics about `module` and its parts point at the config.
void point_at(Module& module, const SourceLocation& where) {
  module.set_origin(where);
  for (const auto& [name, member] : module.members()) {
    if (const auto* part = std::get_if<std::shared_ptr<Module>>(&member)) point_at(**part, where);
  }
}

std::string layer_table(std::size_t index) { return fmt::format("model.layers.{}", index); }

std::string name_of(const Layer& layer) {
  return fmt::format("{}the {} layer", layer.where.known() ? layer.where.str() + ": " : "",
                     layer.type);
}

void naming_errors(const Layer& layer, const std::function<void()>& work) {
  try {
    work();
  } catch (const ValueError& error) {
    fail("{}: {}", name_of(layer), error.what());
  }
}

Layer read_layer(SettingsReader& reader) {
  reader.require("type", "\"lif\"");
  Layer layer{.where = reader.where("type")};
  reader.read("type", layer.type, layer_type_names());
  read_layer_options(reader, layer);
  layer.settings = reader.table();
  return layer;
}

}  // namespace

std::vector<Layer> read_layers(SettingsReader& reader) {
  std::vector<Layer> layers;
  while (true) {
    reader.enter(layer_table(layers.size()));
    if (!reader.present()) return layers;
    layers.push_back(read_layer(reader));
  }
}

formats::Settings settings_of(const std::vector<Layer>& layers) {
  formats::Settings settings;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    for (const auto& [key, setting] : layers[index].settings)
      settings[layer_table(index) + "." + key] = setting;
  }
  return settings;
}

std::shared_ptr<Module> build_model(const std::vector<Layer>& layers, Dims inputs,
                                    const std::function<std::int64_t()>& outputs, Random random) {
  // Every layer is measured before any is built, so that one past a limit costs nothing.
  std::vector<Layer::Site> sites;
  for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
    std::int64_t size = layer->size.value_or(0);
    if (layer->has_size && !layer->size) {
      if (std::any_of(layer + 1, layers.end(), std::mem_fn(&Layer::has_size))) {
        fail("{} has no size, which only the last takes from the data; add one, such as size = 128",
             name_of(*layer));
      }
      size = outputs();
    }
    if (layer->flattens) inputs = {element_count(inputs)};
    sites.push_back({inputs, size, random.fork(sites.size()), layer->where});
    naming_errors(*layer, [&] { inputs = layer->measure(sites.back()); });
  }

  auto chain = std::make_shared<Chain>();
  for (std::size_t k = 0; k < layers.size(); ++k) {
    naming_errors(layers[k], [&] {
      const auto module = layers[k].build(sites[k]);
      point_at(*module, layers[k].where);
      chain->append(module, sites[k].inputs);
      ensure(output_dims(*module, sites[k].inputs) == layers[k].measure(sites[k]),
             "a layer's output is not as measured");
    });
  }
  return chain;
}

}  // namespace spiketrace::recipe

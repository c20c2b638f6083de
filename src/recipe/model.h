#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "recipe/settings_reader.h"
#include "spiketrace/base/random.h"
#include "spiketrace/graph/module.h"

namespace spiketrace::recipe {

/// One of a recipe's layers, whose inputs are not known yet.
struct Layer {
  /// What is known once the layers before it are built.
  struct Site {
    Dims inputs;
    std::int64_t size;
    Random random;
    SourceLocation where;
  };
  using Build = std::function<std::shared_ptr<Module>(const Site&)>;

  std::string type;
  /// It takes its input with all axes joined.
  bool flattens = false;
  bool has_size = true;
  /// The last layer that has one can leave it to the targets.
  std::optional<std::int64_t> size;
  SourceLocation where;
  /// Refuses a layer that would be too large, and gives the shape of its output. It allocates no
  /// weights.
  std::function<Dims(const Site&)> measure;
  Build build;
  /// Its type and options as they were checked, by key alone, for writing back.
  formats::Settings settings;
};

/// Reads the tables "model.layers.0", "model.layers.1", ...
std::vector<Layer> read_layers(SettingsReader& reader);
/// Those tables again, with every default filled in.
formats::Settings settings_of(const std::vector<Layer>& layers);

/// Chains the layers. `outputs` is called only if the last one has no size.
std::shared_ptr<Module> build_model(const std::vector<Layer>& layers, Dims inputs,
                                    const std::function<std::int64_t()>& outputs, Random random);

}  // namespace spiketrace::recipe

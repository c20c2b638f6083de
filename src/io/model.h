#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/settings_reader.h"
#include "spiketrace/base/random.h"
#include "spiketrace/graph/module.h"

namespace spiketrace::io {

/// One of a recipe's layers, whose inputs are not known yet.
struct Layer {
  using Build =
      std::function<std::shared_ptr<Module>(std::int64_t inputs, std::int64_t size, Random random)>;

  std::string type;
  /// A layer without weights is as large as its input.
  bool has_weights = true;
  /// The last layer with weights can leave it to the targets.
  std::optional<std::int64_t> size;
  SourceLocation where;
  Build build;
};

/// Reads the tables "model.layers.0", "model.layers.1", ...
std::vector<Layer> read_layers(SettingsReader& reader);

/// Chains the layers. `outputs` is called only if the last one has no size.
std::shared_ptr<Module> build_model(const std::vector<Layer>& layers, std::int64_t inputs,
                                    const std::function<std::int64_t()>& outputs, Random random);

}  // namespace spiketrace::io

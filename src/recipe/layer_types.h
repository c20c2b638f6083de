#pragma once

#include <string>
#include <vector>

#include "recipe/model.h"

namespace spiketrace::recipe {

std::vector<std::string> layer_type_names();

/// Reads the keys of `layer.type` from the current table, and says how to build it.
void read_layer_options(SettingsReader& reader, Layer& layer);

}  // namespace spiketrace::recipe

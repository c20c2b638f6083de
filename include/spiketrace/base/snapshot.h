#pragma once

#include <map>
#include <string>

#include "spiketrace/base/tensor.h"

namespace spiketrace {

/// Arrays keyed by dotted path.
using NamedTensors = std::map<std::string, Tensor>;

/// All that a learner holds, as text and arrays. Entries that it did not write are passed on.
struct Snapshot {
  std::map<std::string, std::string> text;
  NamedTensors tensors;
};

}  // namespace spiketrace

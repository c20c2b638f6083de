#pragma once

#include <cstdint>

#include "data/sequences.h"
#include "data/targets.h"

namespace spiketrace::data {

struct Dataset {
  /// Refuses a model that cannot take these inputs or answer these targets.
  void require_model(const Dims& input_dims, const Dims& output_dims) const {
    inputs.require_model(input_dims);
    targets.require_outputs(output_dims);
  }

  /// What batches are made of: samples, or a program loss's groups of them.
  std::int64_t units() const { return inputs.size() / targets.group.value_or(1); }

  Sequences inputs;
  Targets targets;
};

}  // namespace spiketrace::data

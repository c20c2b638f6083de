#pragma once

#include <filesystem>
#include <string>

#include "spiketrace/learn/learner.h"

namespace spiketrace {

struct CSourceOptions {
  /// Begins each public name.
  std::string name = "model";
  /// Adds a function that learns online, by the learner's rule and loss.
  bool learn = false;
};

/// Writes the model, with the learner's weights, as one C99 file that needs no heap.
void to_c(const Learner& learner, const std::filesystem::path& path,
          const CSourceOptions& options = {});

}  // namespace spiketrace

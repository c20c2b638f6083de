#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "spiketrace/learn/learner.h"

namespace spiketrace {

struct CSourceOptions {
  /// Begins each public name.
  std::string name = "model";
  /// Adds a function that learns online, by the learner's rule and loss.
  bool learn = false;
  /// Computes in integers alone: weights of 8 bits, and states in fixed point. It cannot learn.
  bool int8 = false;
  /// For int8: how many of a state's 30 bits come after the point. 16 by default.
  std::optional<std::int64_t> fraction_bits;
  /// The same for an input's 15 bits. 0 by default, which suits spikes and their counts.
  std::optional<std::int64_t> input_fraction_bits;
};

/// The bytes that a C file's arrays take on a processor of 32 bits. Its code comes on top.
struct Footprint {
  std::int64_t flash = 0;
  std::int64_t ram = 0;
};

/// Writes the model, with the learner's weights, as one C99 file that needs no heap.
Footprint to_c(const Learner& learner, const std::filesystem::path& path,
               const CSourceOptions& options = {});

}  // namespace spiketrace

#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/neurons.h"

namespace spiketrace {

// The Neuromorphic Intermediate Representation. docs/export.md says what maps to what.

/// What an export assumes if it is given no dt and the model has no binning, as snnTorch does.
inline constexpr double kDefaultNirDt = 1e-4;

struct NirOptions {
  /// The seconds in a step, which NIR leaves open. A file that spiketrace wrote has its own.
  std::optional<double> dt;
  /// What a spike does to a LIF, CubaLIF or IF node. By default the file's, or else zero.
  /// `subtract` comes before the next step's leak; snnTorch's default is `subtract_after_leak`.
  std::optional<nn::Reset> reset;
};

/// The weights and biases are parameters, under their nodes' names, and each node is recorded.
struct NirModel {
  std::shared_ptr<Module> module;
  /// Of one sample.
  Dims inputs;
  std::optional<double> dt;
  /// Ways in which the graph may not behave as its author meant.
  std::vector<std::string> warnings;
};

NirModel from_nir(const std::filesystem::path& path, const NirOptions& options = {});

/// Writes the model with the learner's weights, exactly, or refuses it.
void to_nir(const Learner& learner, const std::filesystem::path& path,
            const NirOptions& options = {});

}  // namespace spiketrace

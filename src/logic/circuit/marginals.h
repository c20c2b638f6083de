#pragma once

#include "logic/circuit/compilation.h"
#include "spiketrace/logic/program.h"
#include "sum_product/wide_real.h"

namespace spiketrace::logic {

struct Marginal {
  Status status = Status::impossible;
  /// Given that the world has a stable model. It means nothing if one has several.
  WideReal probability;
};

/// For each of the first so many rows. `worlds.stable` is not empty. `weights` has one for each
/// case of each variable but the guesses, above 0 and on any scale.
std::vector<Marginal> marginals_of(Compilation& compilation, const Compilation::Worlds& worlds,
                                   Atom rows, const std::vector<std::vector<WideReal>>& weights);

}  // namespace spiketrace::logic

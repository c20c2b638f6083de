#pragma once

#include <vector>

#include "compiler/rules/trace_kind.h"

namespace spiketrace {

/// How a block carries linear traces, each with some components, from its start to its end.
struct Transfer {
  /// The square matrix by which they decay over the block, row by row.
  std::vector<Expr> decays;
  /// For each component, what is left at the end of each site's injection at each step.
  std::vector<Derivatives> injections;
  /// For one component, where the block hands over factors: D, and each site's F, at any one step.
  Expr step_decay;
  Derivatives step_injections;
};

/// Gives each site such traces, and adds to its gradient their product, on entry, with `signals`.
/// `transfer` is empty unless the block writes traces.
void add_linear_traces(Credit& credit, const Sites& sites, const std::vector<Expr>& signals,
                       const Transfer& transfer);

}  // namespace spiketrace

#pragma once

#include <memory>
#include <vector>

#include "compiler/analysis/axes.h"
#include "graph/step.h"
#include "spiketrace/compiler/report.h"

namespace spiketrace {

/// Long enough that passing over the traces once a block costs little.
inline constexpr std::int64_t kDefaultBlock = 256;

/// States that depend on one another position by position.
struct Group {
  /// Indices into Step::states.
  std::vector<int> states;
  /// The old states, the new ones and what lies between them, in rising order.
  std::vector<NodeId> update;
  /// Where parameters drive the update: products, and shared values expanded to every sample.
  /// Each has its own trace.
  std::vector<NodeId> sites;
};

struct TraceGraph {
  Step step;
  Rule rule;
  RuleAxes axes;
  std::vector<Group> groups;
  /// For each parameter, the groups that hold a trace of it.
  std::vector<std::vector<int>> traced_in;
  /// For each parameter with no trace, the kind of the diagnostic that says why.
  std::vector<std::string> exclusions;
  /// For each parameter, what its gradient leaves out.
  std::vector<std::vector<std::string>> dropped;
  std::vector<Diagnostic> diagnostics;
  MemoryNeed memory;
};

/// Runs the analysis passes in order. `block` is the user's choice, if any.
std::shared_ptr<const TraceGraph> analyse(Step step, const Rule& rule, DType dtype,
                                          std::optional<std::int64_t> block);

}  // namespace spiketrace

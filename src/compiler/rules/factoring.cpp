#include "compiler/rules/factoring.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/block_task.h"
#include "compiler/rules/trace_kind.h"

namespace spiketrace {
namespace {

std::vector<NodeId> live_readers(const Graph& graph, NodeId id, const std::vector<bool>& live) {
  std::vector<NodeId> readers;
  graph.for_each_reader(id, [&](NodeId reader) {
    if (live[reader]) readers.push_back(reader);
  });
  return readers;
}

/// Nothing, if the parameter's one reader multiplies one vector of each sample by it.
std::string why_not_factored(const Step& step, NodeId parameter,
                             const std::vector<NodeId>& readers) {
  const Graph& graph = step.graph;
  if (readers.empty()) return "nothing reads it";
  const auto multiplies = [&](NodeId id) {
    return graph[id].op == Op::product && graph[id].rate == Rate::step;
  };
  if (std::ranges::none_of(readers, multiplies)) {
    return graph[readers[0]].rate == Rate::step
               ? "it is not the matrix of a product"
               : "other values are computed from it, as by a mask, a scale or a transposition";
  }
  if (readers.size() > 1 || std::ranges::count(step.results(), parameter) > 0)
    return "it is read in more than one place";
  const Node& site = graph[readers[0]];
  const bool has_one_run = graph[site.operands[0]].width == site.inner;
  return has_one_run ? "" : "several positions share it, as in a convolution";
}

/// By site, why the rule's way of tracing it has no factors.
std::map<NodeId, std::string> find_unfactored_sites(const RuleAxes& rule,
                                                    const Analysis& analysis) {
  std::map<NodeId, std::string> obstacles;
  for (const Group& group : analysis.groups) {
    for (const NodeId site : group.sites) {
      const TraceKind& kind = trace_kind_for(rule, analysis.step, group, site);
      if (!kind.has_factors) obstacles[site] = fmt::format("the rule keeps {}", kind.name);
    }
  }
  return obstacles;
}

/// Below this size, keeping the history would cost more than visiting every weight.
bool is_worth_deferring(const FactoredMatrix& matrix) {
  constexpr std::int64_t kEntriesKept = 16;
  return matrix.traces.empty() || matrix.size_in_entries() > kEntriesKept;
}

}  // namespace

UpdatePlan find_factorable(const RuleAxes& rule, const Analysis& analysis, const Step& step) {
  UpdatePlan plan;
  if (rule.is_bptt || rule.signal == RuleAxes::Signal::bootstrapped) {
    plan.obstacles.assign(step.parameters.size(), "the rule stores its gradients");
    return plan;
  }
  const std::vector<bool> live = step.graph.needed_by(step.results());
  const std::map<NodeId, std::string> unfactored = find_unfactored_sites(rule, analysis);
  for (const StepParameter& parameter : step.parameters) {
    const std::vector<NodeId> readers = live_readers(step.graph, parameter.node, live);
    std::string& obstacle =
        plan.obstacles.emplace_back(why_not_factored(step, parameter.node, readers));
    if (analysis.is_frozen(parameter)) obstacle = "it is frozen";
    if (!obstacle.empty()) continue;
    const NodeId site = readers[0];
    if (unfactored.contains(site)) obstacle = unfactored.at(site);
    if (site >= analysis.step.graph.size()) obstacle = "only the loss reads it";
    if (!obstacle.empty()) continue;
    const Node& product = step.graph[site];
    plan.matrices.push_back(
        {parameter.path, site, product.inner, product.width, product.connection});
  }
  return plan;
}

void find_lazy(const Step& step, const BlockGraph& block, UpdatePlan& plan) {
  const std::vector<bool> live = block.live();
  plan.matrices = block.factored;
  for (FactoredMatrix& matrix : plan.matrices) {
    const auto parameter = std::ranges::find(step.parameters, matrix.path, &StepParameter::path);
    std::string& obstacle = plan.obstacles[parameter - step.parameters.begin()];
    const auto is_site = [&](NodeId reader) { return reader == matrix.site; };
    if (!std::ranges::all_of(live_readers(block.graph, parameter->node, live), is_site)) {
      obstacle = "the rule reads all of it, to send credit back";
    } else if (!is_worth_deferring(matrix)) {
      obstacle = "it has so few inputs that visiting them all costs less";
    }
    matrix.is_lazy = obstacle.empty();
  }
}

}  // namespace spiketrace

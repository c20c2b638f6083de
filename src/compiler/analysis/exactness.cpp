#include "compiler/analysis/exactness.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/reach.h"
#include "compiler/analysis/recurrence.h"

namespace spiketrace {
namespace {

class Assessor {
 public:
  explicit Assessor(TraceGraph& traced)
      : traced_(traced),
        rule_(traced.axes),
        step_(traced.step),
        graph_(step_.graph),
        has_rows_(within_samples(graph_)),
        matters_(reaching_output(step_, std::numeric_limits<std::int64_t>::max())),
        is_seen_(reaching_output(step_, rule_.window.value_or(1) - 1)) {}

  void run() {
    for (std::size_t p = 0; p < step_.parameters.size(); ++p) {
      notes_.clear();
      const std::vector<NodeId> uses = uses_of(step_, step_.parameters[p]);
      if (!rule_.is_bptt && any_of(matters_, uses)) assess(p, uses);
      traced_.dropped.push_back(notes_);
    }
  }

 private:
  /// The states that carry a parameter's influence to a later output.
  std::vector<int> carriers(std::vector<NodeId> sources) const {
    std::vector<int> found;
    for (std::size_t before = -1; before != found.size();) {
      before = found.size();
      const NodeSet reached = downstream(graph_, sources, has_rows_);
      for (int s = 0; s < std::ssize(step_.states); ++s) {
        const StepState& state = step_.states[s];
        if (!reached[state.next] || !matters_[state.previous] || std::ranges::count(found, s) > 0)
          continue;
        found.push_back(s);
        sources.push_back(state.previous);
      }
    }
    return found;
  }

  void note(const std::string& text) {
    if (std::ranges::count(notes_, text) == 0) notes_.push_back(text);
  }

  std::string place(NodeId id) const {
    return graph_.location(id).known() ? " at " + graph_.location(id).str() : "";
  }

  void assess(std::size_t parameter, const std::vector<NodeId>& uses) {
    std::vector<const Group*> groups;
    for (const int g : traced_.traced_in[parameter]) groups.push_back(&traced_.groups[g]);
    if (!gets_gradient(groups, uses)) return warn(step_.parameters[parameter]);
    if (rule_.signal == RuleAxes::Signal::modulatory)
      return note("the loss, for which a modulator stands in");
    if (rule_.signal == RuleAxes::Signal::random_feedback) check_feedback(uses);

    std::vector<int> uncovered = carriers(uses);
    const auto cover = [&](const Group& group) {
      return std::erase_if(uncovered,
                           [&](int s) { return std::ranges::count(group.states, s) > 0; });
    };
    for (const Group* group : groups) {
      if (cover(*group) > 0) check_trace(*group, uses, groups);
      if (rule_.kappa.value_or(0) == 0 || spikes_of(step_, *group).empty()) continue;
      const std::vector<const Group*> readouts = readouts_matching_filter(*group);
      if (readouts.empty())
        note("the true signal at later steps, for which the filter kappa stands in");
      for (const Group* readout : readouts) cover(*readout);
    }
    for (const int s : uncovered) note(fmt::format("the memory of '{}'", step_.states[s].path));
    if (rule_.signal == RuleAxes::Signal::bootstrapped && groups.empty())
      note("the error of the synthesiser");
  }

  bool gets_gradient(const std::vector<const Group*>& groups,
                     const std::vector<NodeId>& uses) const {
    if (rule_.signal == RuleAxes::Signal::modulatory) return !groups.empty();
    if (any_of(is_seen_, uses) ||
        (rule_.signal == RuleAxes::Signal::bootstrapped && groups.empty()))
      return true;
    return std::ranges::any_of(groups, [&](const Group* group) {
      return any_of(is_seen_, previous_nodes(step_, *group));
    });
  }

  void warn(const StepParameter& parameter) {
    note("every path, so it never learns");
    traced_.diagnostics.push_back(
        {Level::warning, "weight_without_gradient",
         fmt::format("'{}' gets no gradient under this rule: {}", parameter.path,
                     rule_.signal == RuleAxes::Signal::modulatory
                         ? "a modulator reaches only traces. Feed it into a traced State"
                         : "it reaches the output only after a delay that no trace spans. Set a "
                           "longer window"),
         parameter.location, split(parameter.path, '.')});
  }

  void check_feedback(const std::vector<NodeId>& uses) {
    std::vector<NodeId> sources = uses;
    for (const int s : carriers(uses)) sources.push_back(step_.states[s].previous);
    const NodeSet reached = downstream(graph_, sources, has_rows_);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op != Op::product || !reached[graph_[id].operands[0]] || !matters_[id])
        continue;
      return note("the weights above it, for which random ones stand in");
    }
  }

  void check_trace(const Group& group, const std::vector<NodeId>& uses,
                   const std::vector<const Group*>& all_groups) {
    using Axes = RuleAxes;
    const std::vector<NodeId> mixers = mixers_of(step_, group);
    const bool projects = rule_.factorization == Axes::Factorization::random_projection;
    const bool is_matrix =
        std::ranges::any_of(uses, [&](NodeId id) { return graph_[id].op == Op::product; });
    if (projects) note("nothing on average that its trace spans, but it is noisy");
    if (rule_.factorization == Axes::Factorization::io_factorized && is_matrix)
      note("the pairing of past inputs with past states, which it factorizes");
    if (rule_.recursion != Axes::Recursion::jacobian)
      note("the neurons' true dynamics, for which a leak stands in");
    const bool saturated =
        rule_.scope == Axes::Scope::sparse_n &&
        (!sparse_recurrence(step_, group) || rule_.order >= graph_[group.update[0]].width);
    if (!mixers.empty() && !projects && !saturated)
      note("the recurrence between neurons" + place(mixers[0]));

    // Anything else that brings the parameter's influence into the group is not injected.
    std::vector<NodeId> sources = uses;
    for (const Group* other : all_groups) {
      if (other != &group)
        std::ranges::copy(previous_nodes(step_, *other), std::back_inserter(sources));
    }
    const NodeSet reached = downstream(graph_, sources, has_rows_),
                  feeds = upstream(graph_, next_nodes(step_, group), has_rows_);
    for (const NodeId id : sources) {
      if (feeds[id] && std::ranges::count(group.sites, id) == 0)
        note("its indirect way into its own neurons" + place(id));
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool mixes = node.op == Op::product || node.op == Op::view || node.op == Op::fold;
      if (mixes && feeds[id] && reached[node.operands[0]])
        return note("its indirect way into its own neurons" + place(id));
    }
  }

  /// The filter is exact if the spikes reach the loss only through fixed linear maps into readouts
  /// that leak by kappa, and nothing else from the group reaches those. Otherwise this is empty.
  std::vector<const Group*> readouts_matching_filter(const Group& group) const {
    std::vector<const Group*> readouts;
    std::vector<NodeId> ends;
    for (const Group& other : traced_.groups) {
      if (readout_leak(step_, other) != rule_.kappa) continue;
      readouts.push_back(&other);
      ends.push_back(step_.states[other.states[0]].next);
    }
    const std::vector<NodeId> spikes = spikes_of(step_, group);
    const auto is_in = [](const std::vector<NodeId>& nodes, NodeId id) {
      return std::ranges::count(nodes, id) > 0;
    };
    const NodeSet after_spikes = downstream(graph_, spikes, [&](NodeId id, NodeId from) {
      return !is_in(group.update, id) && !is_in(ends, from);
    });
    const NodeSet bypassing = downstream(graph_, group.update, [&](NodeId id, NodeId from) {
      return !is_in(spikes, id) && !is_in(spikes, from);
    });
    const NodeSet before_ends =
        upstream(graph_, ends, [&](NodeId id, NodeId) { return !is_in(spikes, id); });
    if (any_of(after_spikes, step_.scored()) &&
        !std::ranges::all_of(step_.scored(), [&](NodeId id) { return is_in(ends, id); }))
      return {};
    if (any_of(bypassing, ends)) return {};
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (after_spikes[id] && before_ends[id] && !is_in(spikes, id) && !is_fixed_linear(id))
        return {};
    }
    return readouts;
  }

  bool is_fixed_linear(NodeId id) const {
    const Node& node = graph_[id];
    const auto is_shared = [&](NodeId operand) {
      return graph_[operand].rate == Rate::shared || graph_[operand].op == Op::expand;
    };
    if (node.op == Op::product || node.is(Opcode::multiply))
      return std::ranges::any_of(node.operands, is_shared);
    return node.op == Op::view || node.opcode == Opcode::add || node.is(Opcode::subtract) ||
           node.is(Opcode::negate);
  }

  TraceGraph& traced_;
  const RuleAxes& rule_;
  const Step& step_;
  const Graph& graph_;
  EdgeFilter has_rows_;
  /// Whether a node affects the output at all, and soon enough for the rule to see.
  NodeSet matters_, is_seen_;
  std::vector<std::string> notes_;
};

}  // namespace

void assess_gradients(TraceGraph& traced) { Assessor(traced).run(); }

}  // namespace spiketrace

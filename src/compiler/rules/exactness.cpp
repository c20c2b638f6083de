// Is a parameter's online gradient the one that bptt would give?
//
// Within a step every rule backpropagates, and so is exact. The parameter reaches later losses only
// through states that remember it. So the gradient is exact if
//
//   1. each such state is accounted for, by a trace in its group or by e-prop's filter,
//   2. each of those traces follows all of the memory: it spans any recurrence between neurons, and
//      the parameter has no way into the group but through its sites,
//   3. nothing approximates, neither a trace nor the learning signal. An approximation can add a
//      gradient where there is none, so it counts even where no state remembers.
//
// Each condition that fails gives one phrase, which the report puts after "leaves out".
// tests/python/test_random_models.py holds every "exact" against bptt.

#include "compiler/rules/exactness.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/reach.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/readout_filter.h"
#include "compiler/rules/trace_kind.h"
#include "graph/operation.h"

namespace spiketrace {
namespace {

/// In a deep model, the first layer is remembered by every state. Only the nearest are named.
constexpr std::size_t kMostStatesNamed = 16;

/// What holds for every parameter.
struct StepFacts {
  StepFacts(const RuleAxes& rule, const Analysis& analysis)
      : matters(reaching_output(analysis.step, std::numeric_limits<std::int64_t>::max())),
        matters_in_window(reaching_output(analysis.step, rule.window.value_or(1) - 1)),
        group_of_state(analysis.step.states.size()) {
    for (int s = 0; s < std::ssize(analysis.step.states); ++s) {
      const StepState& state = analysis.step.states[s];
      if (matters[state.previous]) memories.emplace(state.next, s);
    }
    for (const Group& group : analysis.groups) {
      for (const int state : group.states) group_of_state[state] = &group;
    }
  }

  /// The nodes that a derivative leads from to the output, after any number of steps.
  NodeSet matters;
  /// The same within one window, which is as far as backpropagation goes.
  NodeSet matters_in_window;
  /// The states whose old value matters, by the node of their new value.
  std::multimap<NodeId, int> memories;
  /// Null for a dynamic state.
  std::vector<const Group*> group_of_state;
};

/// Where a parameter's influence goes, in this step and later ones.
struct Influence {
  /// The states that carry it to a later output.
  std::set<int> memories;
  /// False if the search stopped early, having found more of them than are worth naming.
  bool is_complete = true;
  bool passes_a_product = false;
};

/// Puts the three conditions to one parameter.
class ParameterCheck {
 public:
  ParameterCheck(const RuleAxes& rule, const Analysis& analysis, const StepFacts& facts,
                 std::size_t parameter)
      : rule_(rule),
        step_(analysis.step),
        graph_(step_.graph),
        facts_(facts),
        uses_(analysis.uses[parameter]) {
    for (const int g : analysis.traced_in[parameter]) groups_.push_back(&analysis.groups[g]);
  }

  /// Whether it has a gradient under bptt, and none under the rule.
  bool never_learns() const {
    if (!any_of(facts_.matters, uses_)) return false;
    if (rule_.signal == RuleAxes::Signal::modulatory) return groups_.empty();
    if (any_of(facts_.matters_in_window, uses_) || relies_on_synthesizer()) return false;
    return std::ranges::none_of(groups_, [&](const Group* group) {
      return any_of(facts_.matters_in_window, previous_nodes(step_, *group));
    });
  }

  std::vector<std::string> dropped_paths() {
    if (rule_.signal == RuleAxes::Signal::modulatory) {
      if (!groups_.empty()) drop("the loss, for which a modulator stands in");
      return std::move(dropped_);
    }

    const Influence influence = follow_influence();
    if (rule_.signal == RuleAxes::Signal::random_feedback && influence.passes_a_product)
      drop("the weights above it, for which random ones stand in");
    std::set<int> unaccounted = influence.memories;
    for (const Group* group : groups_) {
      check_approximations(*group);
      if (remove_states_of(*group, unaccounted)) check_memory_is_followed(*group);
      for (const Group* readout : check_filter(*group, influence))
        remove_states_of(*readout, unaccounted);
    }
    for (const int state : unaccounted)
      drop(fmt::format("the memory of '{}'", step_.states[state].path));
    if (!influence.is_complete) drop("the memory of any states beyond those");
    if (relies_on_synthesizer() && !uses_.empty()) drop("the error of the synthesiser");
    return std::move(dropped_);
  }

 private:
  bool relies_on_synthesizer() const {
    return rule_.signal == RuleAxes::Signal::bootstrapped && groups_.empty();
  }

  void drop(const std::string& phrase) {
    if (std::ranges::count(dropped_, phrase) == 0) dropped_.push_back(phrase);
  }

  std::string at_line_of(NodeId id) const {
    return graph_.location(id).known() ? " at " + graph_.location(id).str() : "";
  }

  /// Goes from node to reader, nearest first, and from each state's new value on to its old one.
  Influence follow_influence() const {
    Influence influence;
    NodeSet seen(graph_.size());
    std::set<NodeId> open;
    const auto visit = [&](NodeId id) {
      if (facts_.matters[id] && seen.insert(id)) open.insert(id);
    };
    std::ranges::for_each(uses_, visit);
    std::size_t without_trace = 0;
    while (!open.empty() && without_trace < kMostStatesNamed) {
      const NodeId id = open.extract(open.begin()).value();
      for (auto [memory, end] = facts_.memories.equal_range(id); memory != end; ++memory) {
        const int state = memory->second;
        influence.memories.insert(state);
        visit(step_.states[state].previous);
        if (std::ranges::count(groups_, facts_.group_of_state[state]) == 0) ++without_trace;
      }
      graph_.for_each_reader(id, [&](NodeId reader) {
        if (!passes_derivative(graph_, reader, id)) return;
        visit(reader);
        if (graph_[reader].applies_matrix() && seen[reader]) influence.passes_a_product = true;
      });
    }
    influence.is_complete = open.empty();
    return influence;
  }

  /// Returns whether there were any.
  static bool remove_states_of(const Group& group, std::set<int>& states) {
    const std::size_t before = states.size();
    for (const int state : group.states) states.erase(state);
    return states.size() < before;
  }

  /// The nodes at which the parameter enters the step, and the old states that have a trace of it.
  std::vector<NodeId> influenced_nodes(const Group* except = nullptr) const {
    std::vector<NodeId> nodes = uses_;
    for (const Group* group : groups_) {
      if (group == except) continue;
      std::ranges::copy(previous_nodes(step_, *group), std::back_inserter(nodes));
    }
    return nodes;
  }

  /// Returns the readouts whose memory e-prop's filter accounts for.
  std::vector<const Group*> check_filter(const Group& group, const Influence& influence) {
    if (rule_.kappa.value_or(0) == 0 || group.output_spikes.empty()) return {};
    std::vector<const Group*> readouts;
    for (const int state : influence.memories) {
      const Group* const other = facts_.group_of_state[state];
      if (other != nullptr && other->readout_leak == rule_.kappa) readouts.push_back(other);
    }
    if (influence.is_complete && filter_is_exact(step_, group, influenced_nodes(), readouts))
      return readouts;
    drop("the true signal at later steps, for which the filter kappa stands in");
    return {};
  }

  void check_approximations(const Group& group) {
    // Under a window, traces meet only the cotangents of the old states, and those may all be zero.
    if (rule_.window && !any_of(facts_.matters, previous_nodes(step_, group))) return;
    for (const NodeId use : uses_) {
      const std::string_view phrase = trace_kind_for(rule_, step_, group, use).leaves_out;
      if (!phrase.empty()) drop(std::string(phrase));
    }
    if (rule_.recursion != RuleAxes::Recursion::jacobian)
      drop("the neurons' true dynamics, for which a leak stands in");
  }

  void check_memory_is_followed(const Group& group) {
    const auto spans_recurrence = [&](NodeId use) {
      const TraceKind& kind = trace_kind_for(rule_, step_, group, use);
      return kind.spans_recurrence != nullptr && kind.spans_recurrence(rule_, step_, group);
    };
    if (!group.mixers.empty() && !std::ranges::all_of(uses_, spans_recurrence))
      drop("the recurrence between neurons" + at_line_of(group.mixers[0]));
    check_ways_into(group);
  }

  /// A trace takes the parameter's influence in only at a site, and only neuron by neuron. It
  /// misses what comes from another group's memory, or through an operation that mixes neurons.
  void check_ways_into(const Group& group) {
    const std::vector<NodeId> influenced = influenced_nodes(&group);
    const NodeSet on_the_way =
        between(graph_, influenced, next_nodes(step_, group), within_samples(graph_));
    const auto drop_way_through = [&](NodeId id) {
      drop("its indirect way into its own neurons" + at_line_of(id));
    };
    for (const NodeId id : influenced) {
      const bool is_site = std::ranges::count(group.sites, id) > 0;
      if (on_the_way[id] && !is_site) drop_way_through(id);
    }
    for (const NodeId id : on_the_way.sorted()) {
      const Node& node = graph_[id];
      const bool mixes = node.op == Op::product || node.op == Op::view || node.op == Op::fold ||
                         node.op == Op::delay;
      if (mixes && on_the_way[node.operands[0]]) return drop_way_through(id);
    }
  }

  const RuleAxes& rule_;
  const Step& step_;
  const Graph& graph_;
  const StepFacts& facts_;
  /// The nodes at which the parameter enters the step.
  const std::vector<NodeId>& uses_;
  /// The groups that hold a trace of it.
  std::vector<const Group*> groups_;
  std::vector<std::string> dropped_;
};

Diagnostic warning_that_it_never_learns(const RuleAxes& rule, const StepParameter& parameter) {
  const char* const reason =
      rule.signal == RuleAxes::Signal::modulatory
          ? "a modulator reaches only traces. Feed it into a traced State"
          : "it reaches the output only after a delay that no trace spans. Set a longer window";
  return {Level::warning, "weight_without_gradient",
          fmt::format("'{}' gets no gradient under this rule: {}", parameter.path, reason),
          parameter.location, split(parameter.path, '.')};
}

}  // namespace

void find_dropped_paths(const RuleAxes& rule, Analysis& analysis) {
  const std::vector<StepParameter>& parameters = analysis.step.parameters;
  analysis.dropped.resize(parameters.size());
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    if (analysis.is_frozen(parameters[p])) analysis.dropped[p] = {"every path, since it is frozen"};
  }
  if (rule.is_bptt) return;

  const StepFacts facts(rule, analysis);
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    if (analysis.is_frozen(parameters[p])) continue;
    ParameterCheck check(rule, analysis, facts, p);
    if (check.never_learns()) {
      analysis.dropped[p] = {"every path, so it never learns"};
      analysis.diagnostics.push_back(warning_that_it_never_learns(rule, parameters[p]));
    } else {
      analysis.dropped[p] = check.dropped_paths();
    }
  }
}

}  // namespace spiketrace

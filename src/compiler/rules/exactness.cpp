// Is a parameter's online gradient the one that bptt would give?
//
// Within a step every rule backpropagates, and so is exact. The parameter reaches later losses only
// through states that remember it. So the gradient is exact if
//
//   1. each such state is accounted for, by a trace in its group or by e-prop's filter,
//   2. each of those traces is itself exact: its kind approximates nothing, it has the neuron's
//      true dynamics, it spans any recurrence between neurons, and the parameter has no way into
//      the group but through its sites, and
//   3. the learning signal is the loss's true derivative.
//
// Each condition that fails gives one phrase, which the report puts after "leaves out".

#include "compiler/rules/exactness.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/reach.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/readout_filter.h"
#include "compiler/rules/trace_kind.h"

namespace spiketrace {
namespace {

/// Which nodes a derivative leads from to the output.
struct OutputPaths {
  /// After any number of steps.
  NodeSet ever;
  /// Within one window, which is as far as backpropagation goes.
  NodeSet in_window;
};

/// Puts the three conditions to one parameter.
class ParameterCheck {
 public:
  ParameterCheck(const RuleAxes& rule, const Analysis& analysis, const OutputPaths& to_output,
                 std::size_t parameter)
      : rule_(rule),
        analysis_(analysis),
        step_(analysis.step),
        graph_(step_.graph),
        has_rows_(within_samples(graph_)),
        to_output_(to_output),
        uses_(uses_of(step_, step_.parameters[parameter])) {
    for (const int g : analysis.traced_in[parameter]) groups_.push_back(&analysis.groups[g]);
  }

  /// If not, its gradient is zero under every rule, and so exact.
  bool affects_output() const { return any_of(to_output_.ever, uses_); }

  bool gets_any_gradient() const {
    if (rule_.signal == RuleAxes::Signal::modulatory) return !groups_.empty();
    if (any_of(to_output_.in_window, uses_) || relies_on_synthesizer()) return true;
    return std::ranges::any_of(groups_, [&](const Group* group) {
      return any_of(to_output_.in_window, previous_nodes(step_, *group));
    });
  }

  std::vector<std::string> dropped_paths() {
    if (rule_.signal == RuleAxes::Signal::modulatory)
      return {"the loss, for which a modulator stands in"};

    std::vector<int> unaccounted = states_that_remember();
    if (rule_.signal == RuleAxes::Signal::random_feedback) check_feedback(unaccounted);
    for (const Group* group : groups_) {
      if (remove_states_of(*group, unaccounted)) check_trace(*group);
      for (const Group* readout : check_filter(*group)) remove_states_of(*readout, unaccounted);
    }
    for (const int state : unaccounted)
      drop(fmt::format("the memory of '{}'", step_.states[state].path));
    if (relies_on_synthesizer()) drop("the error of the synthesiser");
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

  /// The states that carry the parameter's influence to a later output. One may pass it to another
  /// a step later, so the search is repeated until it finds no more.
  std::vector<int> states_that_remember() const {
    std::vector<int> found;
    std::vector<NodeId> influenced = uses_;
    for (bool grew = true; grew;) {
      grew = false;
      const NodeSet reached = downstream(graph_, influenced, has_rows_);
      for (int s = 0; s < std::ssize(step_.states); ++s) {
        const StepState& state = step_.states[s];
        const bool remembers = reached[state.next] && to_output_.ever[state.previous];
        if (!remembers || std::ranges::count(found, s) > 0) continue;
        found.push_back(s);
        influenced.push_back(state.previous);
        grew = true;
      }
    }
    return found;
  }

  /// Returns whether there were any.
  static bool remove_states_of(const Group& group, std::vector<int>& states) {
    const auto is_member = [&](int state) { return std::ranges::count(group.states, state) > 0; };
    return std::erase_if(states, is_member) > 0;
  }

  /// Random feedback changes the signal wherever it comes back through a product.
  void check_feedback(const std::vector<int>& remembering) {
    std::vector<NodeId> influenced = uses_;
    for (const int state : remembering) influenced.push_back(step_.states[state].previous);
    const NodeSet reached = downstream(graph_, influenced, has_rows_);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (node.op == Op::product && reached[node.operands[0]] && to_output_.ever[id])
        return drop("the weights above it, for which random ones stand in");
    }
  }

  /// Returns the readouts whose memory e-prop's filter accounts for.
  std::vector<const Group*> check_filter(const Group& group) {
    if (rule_.kappa.value_or(0) == 0 || spikes_of(step_, group).empty()) return {};
    std::vector<const Group*> readouts = readouts_matching_filter(analysis_, group, *rule_.kappa);
    if (readouts.empty())
      drop("the true signal at later steps, for which the filter kappa stands in");
    return readouts;
  }

  void check_trace(const Group& group) {
    bool spans_recurrence = true;
    for (const NodeId use : uses_) {
      const TraceKind& kind = trace_kind_for(rule_, step_, group, use);
      if (!kind.leaves_out.empty()) drop(std::string(kind.leaves_out));
      if (kind.spans_recurrence == nullptr || !kind.spans_recurrence(rule_, step_, group))
        spans_recurrence = false;
    }
    if (rule_.recursion != RuleAxes::Recursion::jacobian)
      drop("the neurons' true dynamics, for which a leak stands in");
    const std::vector<NodeId> mixers = mixers_of(step_, group);
    if (!mixers.empty() && !spans_recurrence)
      drop("the recurrence between neurons" + at_line_of(mixers[0]));
    check_ways_into(group);
  }

  /// A trace takes the parameter's influence in only at a site, and only neuron by neuron. It
  /// misses what comes from another group's memory, or through an operation that mixes neurons.
  void check_ways_into(const Group& group) {
    std::vector<NodeId> influenced = uses_;
    for (const Group* other : groups_) {
      if (other == &group) continue;
      std::ranges::copy(previous_nodes(step_, *other), std::back_inserter(influenced));
    }
    const NodeSet feeds_group = upstream(graph_, next_nodes(step_, group), has_rows_);
    const auto drop_way_through = [&](NodeId id) {
      drop("its indirect way into its own neurons" + at_line_of(id));
    };
    for (const NodeId id : influenced) {
      const bool is_site = std::ranges::count(group.sites, id) > 0;
      if (feeds_group[id] && !is_site) drop_way_through(id);
    }
    const NodeSet reached = downstream(graph_, influenced, has_rows_);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool mixes = node.op == Op::product || node.op == Op::view || node.op == Op::fold;
      if (mixes && feeds_group[id] && reached[node.operands[0]]) return drop_way_through(id);
    }
  }

  const RuleAxes& rule_;
  const Analysis& analysis_;
  const Step& step_;
  const Graph& graph_;
  EdgeFilter has_rows_;
  const OutputPaths& to_output_;
  /// The nodes at which the parameter enters the step.
  std::vector<NodeId> uses_;
  /// The groups that hold a trace of it.
  std::vector<const Group*> groups_;
  std::vector<std::string> dropped_;
};

Diagnostic never_learns(const RuleAxes& rule, const StepParameter& parameter) {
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
  const Step& step = analysis.step;
  analysis.dropped.resize(step.parameters.size());
  if (rule.is_bptt) return;

  const OutputPaths to_output{
      .ever = reaching_output(step, std::numeric_limits<std::int64_t>::max()),
      .in_window = reaching_output(step, rule.window.value_or(1) - 1)};
  for (std::size_t p = 0; p < step.parameters.size(); ++p) {
    ParameterCheck check(rule, analysis, to_output, p);
    if (!check.affects_output()) continue;
    if (check.gets_any_gradient()) {
      analysis.dropped[p] = check.dropped_paths();
    } else {
      analysis.dropped[p] = {"every path, so it never learns"};
      analysis.diagnostics.push_back(never_learns(rule, step.parameters[p]));
    }
  }
}

}  // namespace spiketrace

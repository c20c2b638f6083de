#include "compiler/analysis/diagnose.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/analysis/flow.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"

namespace spiketrace {
namespace {

EdgeFilter avoiding_products(const Graph& graph) {
  return [&graph](NodeId node, NodeId) { return !graph[node].applies_matrix(); };
}

std::vector<NodeId> outputs_and_new_states(const Step& step) {
  std::vector<NodeId> nodes = step.scored();
  for (const StepState& state : step.states) nodes.push_back(state.next);
  return nodes;
}

std::vector<NodeId> new_hidden_states(const Step& step) {
  std::vector<NodeId> nodes;
  for (const StepState& state : step.states) {
    if (state.trace) nodes.push_back(state.next);
  }
  return nodes;
}

class Diagnoser {
 public:
  explicit Diagnoser(Analysis& analysis)
      : analysis_(analysis),
        step_(analysis.step),
        graph_(step_.graph),
        feeds_anything_(upstream(graph_, outputs_and_new_states(step_), within_samples(graph_))),
        feeds_hidden_(upstream(graph_, new_hidden_states(step_), within_samples(graph_))),
        feeds_hidden_without_products_(
            upstream(graph_, new_hidden_states(step_), avoiding_products(graph_))) {}

  void run() {
    for (const StepState& state : step_.states) check_state(state);
    for (const Group& group : analysis_.groups) check_group(group);
    check_states_kept_apart();
    for (const StepParameter& parameter : step_.parameters) {
      if (!parameter.momentum || !analysis_.rule.follows_modulator()) continue;
      fail(
          "a rule that follows a modulator cannot keep the running statistic '{}'; use a LayerNorm "
          "or an RmsNorm",
          parameter.path);
    }
    if (step_.penalty >= 0 && analysis_.rule.follows_modulator()) {
      add(Level::warning, "added_loss_ignored", graph_.location(step_.penalty),
          "the model adds to the loss, but this rule follows only its modulator. Put the term into "
          "the modulator");
    }
    analysis_.exclusions.resize(step_.parameters.size());
    for (std::size_t p = 0; p < step_.parameters.size(); ++p) check_parameter(p);
  }

 private:
  /// Something that traces miss is no loss under a rule that has none.
  Level trace_level() const { return analysis_.rule.is_online() ? Level::warning : Level::info; }

  Diagnostic& add(Level level, std::string kind, const SourceLocation& where, std::string message) {
    return analysis_.diagnostics.emplace_back(level, std::move(kind), std::move(message), where);
  }

  std::vector<Path> paths(const Group& group) const {
    std::vector<Path> result;
    for (const int state : group.states) result.push_back(split(step_.states[state].path, '.'));
    return result;
  }

  std::string names(const Group& group) const {
    std::vector<std::string> result;
    for (const int state : group.states) result.push_back("'" + step_.states[state].path + "'");
    return join(result);
  }

  void check_state(const StepState& state) {
    if (state.next != state.previous) return;
    add(Level::warning, "state_mismatch", state.location,
        fmt::format(
            "the state '{}' is never set, so it keeps its initial value. Set it in the step, "
            "or remove it",
            state.path))
        .states = {split(state.path, '.')};
  }

  void check_states_kept_apart() {
    const std::vector<std::pair<int, int>> apart = states_kept_apart(step_);
    if (apart.empty()) return;
    const StepState& first = step_.states[apart[0].first];
    const StepState& second = step_.states[apart[0].second];
    add(trace_level(), "states_kept_apart", second.location,
        fmt::format(
            "'{}' drives '{}' neuron by neuron, but this model was saved by a release that "
            "kept the entries of a list in separate groups, and its traces still do. Compile "
            "it again from its code or config, and set its parameters from this one",
            first.path, second.path))
        .states = {split(first.path, '.'), split(second.path, '.')};
  }

  void check_pattern(const Group& group) {
    const std::vector<NodeId>& mixers = group.mixers;
    if (mixers.empty()) {
      add(Level::info, "snap_pattern_degenerate", step_.states[group.states[0]].location,
          fmt::format("no neuron of {} depends on another, so the order has no effect",
                      names(group)))
          .states = paths(group);
    } else if (mixers.size() > 1 || !is_recurrent_matrix(step_, group, mixers[0])) {
      add(Level::warning, "snap_pattern_conservative", graph_.location(mixers.back()),
          fmt::format("the neurons of {} are mixed by more than one square matrix, so every trace "
                      "spans them all. Use one sparse recurrent matrix to save memory",
                      names(group)))
          .states = paths(group);
    }
  }

  void check_group(const Group& group) {
    if (group.states.size() > 1) {
      add(Level::info, "hidden_group_merged", step_.states[group.states[0]].location,
          fmt::format("{} depend on one another neuron by neuron, and share traces", names(group)))
          .states = paths(group);
    }
    if (analysis_.rule.reach() == LearningRule::Reach::neighbours) return check_pattern(group);
    if (analysis_.rule.reach() == LearningRule::Reach::whole_group) return;
    const NodeSet on_the_way = between(graph_, previous_nodes(step_, group),
                                       next_nodes(step_, group), avoiding_products(graph_));
    std::set<std::string> lines;
    for (const NodeId id : on_the_way.sorted()) {
      const bool mixes = graph_[id].op == Op::view || graph_[id].op == Op::fold;
      if (!mixes) continue;
      if (!lines.insert(graph_.location(id).str()).second) continue;
      add(trace_level(), "cross_neuron_path_cut", graph_.location(id),
          fmt::format("this operation mixes neurons between the old and new values of {}, so the "
                      "traces leave out what passes through it. Set a window to backpropagate "
                      "through it",
                      names(group)))
          .states = paths(group);
    }
  }

  void check_parameter(std::size_t index) {
    const StepParameter& parameter = step_.parameters[index];
    const std::vector<NodeId>& uses = analysis_.uses[index];
    const std::size_t first_new = analysis_.diagnostics.size();
    if (analysis_.traced_in[index].empty()) {
      explain_exclusion(parameter, uses);
      analysis_.exclusions[index] = analysis_.diagnostics.back().kind;
    }
    for (const int group : analysis_.traced_in[index]) {
      check_relation(parameter, uses, analysis_.groups[group]);
    }
    for (std::size_t i = first_new; i < analysis_.diagnostics.size(); ++i) {
      analysis_.diagnostics[i].weight = split(parameter.path, '.');
    }
  }

  void check_relation(const StepParameter& parameter, const std::vector<NodeId>& uses,
                      const Group& group) {
    const NodeId site = *std::ranges::find_first_of(uses, group.sites);
    add(Level::info, "relation_included", graph_.location(site),
        fmt::format("'{}' has a trace in {}", parameter.path, names(group)))
        .states = paths(group);
    if (!graph_[site].applies_matrix()) return;

    const NodeSet on_the_way =
        between(graph_, {site}, next_nodes(step_, group), within_samples(graph_));
    for (const NodeId id : on_the_way.sorted()) {
      if (id == site || graph_[id].op == Op::elementwise) continue;
      add(trace_level(), "relation_partial_path", graph_.location(id),
          fmt::format("'{}' reaches {} directly, and also through this operation, which its trace "
                      "leaves out. Set a window to backpropagate through it",
                      parameter.path, names(group)))
          .states = paths(group);
      return;
    }
  }

  void explain_exclusion(const StepParameter& parameter, const std::vector<NodeId>& uses) {
    if (analysis_.is_frozen(parameter)) {
      add(Level::info, "weight_frozen", parameter.location,
          fmt::format("'{}' is frozen, so it has no trace and no gradient", parameter.path));
      return;
    }
    if (parameter.momentum) {
      add(Level::info, "running_statistic", parameter.location,
          fmt::format("'{}' follows a mean over the data, and needs no trace", parameter.path));
      return;
    }
    if (!any_of(feeds_anything_, uses)) {
      add(Level::warning, "weight_unused", parameter.location,
          fmt::format("no gradient reaches '{}' from the output: it is unused, detached or only "
                      "compared. Use it through spike or arithmetic, or make it a constant",
                      parameter.path));
      return;
    }
    // A bias shares its matrix's fate, so one warning for the two is enough.
    const bool is_matrix =
        std::ranges::any_of(uses, [&](NodeId id) { return graph_[id].applies_matrix(); });
    bool is_bias = false;
    for (const NodeId id : downstream(graph_, uses, within_neurons(graph_)).sorted()) {
      if (is_matrix || !graph_[id].is(Opcode::add)) continue;
      for (const NodeId term : graph_[id].operands) {
        is_bias = is_bias || graph_[term].applies_matrix() || graph_[term].is(Opcode::add);
      }
    }
    const auto exclude = [&](const char* kind, const char* why, const char* remedy) {
      add(is_bias ? Level::info : trace_level(), kind, graph_.location(uses.front()),
          fmt::format("'{}' {}, so it has no trace and gets only the gradient of the same step or "
                      "window. {}",
                      parameter.path, why, remedy));
    };
    if (!any_of(feeds_hidden_, uses)) {
      exclude("relation_excluded_non_temporal", "reaches no hidden state",
              "That is exact for a readout with no memory; otherwise feed it into a traced State");
    } else if (any_of(feeds_hidden_without_products_, uses)) {
      exclude("relation_excluded_shape_mismatch",
              "reaches a hidden state only after its positions are rearranged or pooled",
              "Rearrange its input and not its output, or set a window");
    } else {
      exclude("relation_excluded_weight_to_weight",
              "reaches a hidden state only through another matrix",
              "Multiply the two matrices first, put a State between them, or set a window");
    }
  }

  Analysis& analysis_;
  const Step& step_;
  const Graph& graph_;
  NodeSet feeds_anything_;
  NodeSet feeds_hidden_;
  NodeSet feeds_hidden_without_products_;
};

}  // namespace

void diagnose(Analysis& analysis) { Diagnoser(analysis).run(); }

}  // namespace spiketrace

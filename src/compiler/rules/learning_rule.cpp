#include "compiler/learning_rule.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/build_block.h"
#include "compiler/rules/exactness.h"
#include "compiler/rules/factoring.h"
#include "compiler/rules/synthetic.h"
#include "compiler/rules/trace_kind.h"

namespace spiketrace {
namespace {

using Factorization = RuleAxes::Factorization;
using Signal = RuleAxes::Signal;

/// The leak of the groups that are driven by spikes and fire none, or 0 if there are none.
double shared_readout_leak(const Analysis& analysis) {
  const Step& step = analysis.step;
  std::vector<NodeId> spikes;
  for (const Group& group : analysis.groups)
    std::ranges::copy(group.spikes, std::back_inserter(spikes));
  const NodeSet driven = downstream(step.graph, spikes, within_samples(step.graph));
  std::set<double> leaks;
  for (const Group& group : analysis.groups) {
    if (!group.spikes.empty() || !any_of(driven, next_nodes(step, group))) continue;
    const std::optional<double> leak = group.readout_leak;
    leaks.insert(leak.value_or(1));
    if (leaks.size() == 1 && leak >= 0 && leak < 1) continue;
    fail(
        "e_prop filters its traces by the readouts' leak, but '{}' does not share one fixed leak "
        "below 1; give kappa",
        step.states[group.states[0]].path);
  }
  return leaks.empty() ? 0 : *leaks.begin();
}

void refuse_recurrent_delays(const Analysis& analysis) {
  const Graph& graph = analysis.step.graph;
  for (const Group& group : analysis.groups) {
    for (const NodeId mixer : group.mixers) {
      if (graph[mixer].op != Op::delay) continue;
      fail(
          "{} follows the recurrence between neurons, and cannot through the delays at {}; choose "
          "d_rtrl with a window",
          to_string(analysis.rule.settings()), graph.location(mixer).str());
    }
  }
}

}  // namespace

LearningRule::LearningRule(const Rule& rule)
    : settings_(rule), axes_(std::make_shared<RuleAxes>(rule)) {
  settings_.window = axes_->window;
  if (axes_->takes_decay()) settings_.decay = axes_->decay;
}

bool LearningRule::takes(std::string_view option) const {
  if (!is_online()) return false;
  if (option == "window") return !axes_->filters && !follows_modulator();
  if (option == "decay") return axes_->takes_decay();
  if (option == "input_decay") return axes_->factorization == Factorization::io_factorized;
  if (option == "kappa") return axes_->filters;
  if (option == "order") return axes_->takes_order;
  if (option == "feedback_seed") return axes_->signal == Signal::random_feedback;
  return true;
}

bool LearningRule::is_online() const { return !axes_->is_bptt; }

bool LearningRule::follows_modulator() const { return axes_->signal == Signal::modulatory; }

bool LearningRule::is_linear_in_loss() const { return axes_->signal != Signal::bootstrapped; }

bool LearningRule::has_parameters() const { return axes_->signal == Signal::bootstrapped; }

bool LearningRule::draws_noise() const {
  return axes_->factorization == Factorization::random_projection;
}

LearningRule::Reach LearningRule::reach() const {
  if (axes_->scope == RuleAxes::Scope::sparse_n) return Reach::neighbours;
  return axes_->factorization == Factorization::random_projection ? Reach::whole_group
                                                                  : Reach::one_neuron;
}

void LearningRule::adapt_to(const Analysis& analysis) {
  if (axes_->scope != RuleAxes::Scope::diagonal) refuse_recurrent_delays(analysis);
  if (!axes_->filters || axes_->kappa) return;
  RuleAxes adapted = *axes_;
  adapted.kappa = shared_readout_leak(analysis);
  axes_ = std::make_shared<RuleAxes>(adapted);
}

void LearningRule::assess_gradients(Analysis& analysis) const {
  find_dropped_paths(*axes_, analysis);
}

void LearningRule::declare_parameters(Analysis& analysis) const {
  if (has_parameters()) declare_synthesizers(analysis.step, analysis.groups);
}

BlockGraph LearningRule::build_block(const Analysis& analysis, const Step& step,
                                     const BlockTask& task) const {
  return apply_rule(*axes_, analysis, step, task);
}

UpdatePlan LearningRule::plan_updates(const Analysis& analysis, const Step& step,
                                      BlockTask task) const {
  UpdatePlan plan = find_factorable(*axes_, analysis, step);
  task.is_factored = true;
  if (!plan.matrices.empty()) find_lazy(step, build_block(analysis, step, task), plan);
  return plan;
}

std::string LearningRule::describe_trace(const Analysis& analysis, int group, int site) const {
  const Group& driven = analysis.groups[group];
  if (!is_online() || driven.frozen_sites.contains(driven.sites[site])) return "no trace";
  return std::string(trace_kind_for(*axes_, analysis.step, driven, driven.sites[site]).name);
}

}  // namespace spiketrace

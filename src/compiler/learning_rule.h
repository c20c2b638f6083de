#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "spiketrace/compiler/rule.h"

namespace spiketrace {

struct Analysis;
class BlockGraph;
struct BlockTask;
struct RuleAxes;
struct Step;
struct UpdatePlan;

/// The one interface to a learning rule. Only compiler/rules knows how a rule works: everyone else
/// asks it these questions, and the driver calls its passes.
class LearningRule {
 public:
  /// How far a weight's trace follows its influence through a hidden group.
  enum class Reach : std::uint8_t { one_neuron, neighbours, whole_group };

  /// Refuses an unknown name, and options that mean nothing together.
  explicit LearningRule(const Rule& rule);

  /// As given, with the defaults that a checkpoint must not lose.
  const Rule& settings() const { return settings_; }
  /// Whether the option of this name, as for_each_option spells it, changes what the rule computes.
  bool takes(std::string_view option) const;

  /// Whether it learns block by block. Otherwise it needs the whole sequence at once.
  bool is_online() const;
  /// Whether the learner's loss is a modulator, such as a reward, and is never differentiated.
  bool follows_modulator() const;
  /// Whether scaling the loss scales the whole gradient alike.
  bool is_linear_in_loss() const;
  /// Whether it adds parameters of its own to the model's.
  bool has_parameters() const;
  /// Whether it uses random numbers at every step.
  bool draws_noise() const;
  Reach reach() const;

  /// Reads off the model any option that was left to it. The hidden groups must be known.
  void adapt_to(const Analysis& analysis);
  /// Says what each parameter's gradient leaves out of bptt's, and warns of one that gets none.
  void assess_gradients(Analysis& analysis) const;
  /// Adds its own parameters to the step.
  void declare_parameters(Analysis& analysis) const;
  /// The rule itself: extends one step to all that a block computes. `step` is that of the
  /// analysis, or that with a loss added.
  BlockGraph build_block(const Analysis& analysis, const Step& step, const BlockTask& task) const;
  /// Which matrices such a block could hand over as factors, and which of those are lazy. `task` is
  /// the one that reads the most.
  UpdatePlan plan_updates(const Analysis& analysis, const Step& step, BlockTask task) const;

  /// In words, how the rule holds the traces of one site of a group.
  std::string describe_trace(const Analysis& analysis, int group, int site) const;
  /// For the tests' oracle, which steps each rule literally.
  const RuleAxes& axes() const { return *axes_; }

 private:
  Rule settings_;
  std::shared_ptr<const RuleAxes> axes_;
};

std::vector<std::string> rule_names();

/// Calls `visit(name, field)` for each of a rule's options.
void for_each_option(auto& rule, auto&& visit) {
  visit("window", rule.window);
  visit("decay", rule.decay);
  visit("factorization", rule.factorization);
  visit("recursion", rule.recursion);
  visit("scope", rule.scope);
  visit("signal", rule.signal);
  visit("kappa", rule.kappa);
  visit("order", rule.order);
  visit("input_decay", rule.input_decay);
  visit("feedback_seed", rule.feedback_seed);
}

/// `rule`, with the defaults that a checkpoint must not lose.
inline Rule with_defaults(const Rule& rule) { return LearningRule(rule).settings(); }

}  // namespace spiketrace

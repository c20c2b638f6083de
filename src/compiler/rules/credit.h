#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/analysis/analysis.h"
#include "compiler/block_graph.h"
#include "compiler/block_task.h"
#include "compiler/rules/axes.h"
#include "graph/derivatives.h"

namespace spiketrace {

/// The gradient of one block, under construction. credit.cpp opens with the idea.
///
/// It starts as plain backpropagation within each step or window. A rule then adds, group by group,
/// the credit that traces carry in from earlier steps. Nothing is computed here: every method adds
/// nodes to the block's graph.
class Credit {
 public:
  /// `seeds` are the cotangents that the loss gives to each step.
  Credit(BlockGraph& block_graph, const RuleAxes& axes, const Analysis& analysed, const Step& model,
         const BlockTask& asked, const Derivatives& seeds);

  Expr node(NodeId id) const { return {&block.graph, id}; }
  /// Whether there is a window, in place of the plain rule's learning signal.
  bool windowed() const { return rule.window.has_value(); }

  // Learning signals, by which traces are multiplied.

  /// The plain rule's: the loss's cotangent at the last node that each path has in the group's
  /// update.
  Derivatives learning_signal(const Group& group) const;
  /// The pass that gives it, with the cotangents of the group's spikes too.
  Derivatives cotangents_around(const Group& group) const;
  /// The windowed rule's: the cotangent of an old state at a window's first step, and zero
  /// elsewhere.
  Expr window_signal(NodeId previous) const { return at_window_start(backpropagated_[previous]); }
  /// Whichever of the two the rule has.
  Derivatives signal(const Group& group) const;
  /// Gives the group's sites this step's share of a modulator, which backpropagation does not.
  void modulate(const Group& group);

  // Derivatives of the step.

  /// Reverse mode through each step, and on to the start of its window.
  Derivatives backpropagate(Derivatives seeds);
  /// The input's cotangent, which is all that a layer before it, with no state, would get.
  Expr input_cotangent() const;
  /// x at the first step of each window, and zero at the others.
  Expr at_window_start(Expr x) const;
  /// Reverse mode within each neuron, which multiplies by the transposes of D and F.
  Derivatives pull_back_locally(const Derivatives& seeds) const;
  /// Forward mode within each neuron, which multiplies by D and F.
  Derivatives push_forward_locally(const Derivatives& seeds) const;
  /// Forward mode along every path from the group's old states to its new ones, between neurons
  /// too.
  Derivatives push_forward_across_neurons(const Group& group, const Derivatives& seeds,
                                          const Propagation& through = forward_derivative) const;

  // Traces that have one row for each sample. synapse_trace.h has those of whole matrices.

  /// The named trace on entry to the block.
  Expr entry_trace(const std::string& name, std::int64_t width) const;
  /// Hands `value` to the next block as the named trace.
  void keep_trace(const std::string& name, Expr value);
  /// A forward recurrence that starts from the named trace and is kept under that name.
  Expr open_trace(const std::string& name, std::int64_t width);

  // Matrices that the learner holds, with their traces. See compiler/factors.h.

  /// The site's matrix if it is one of them, and otherwise null.
  FactoredMatrix* factored(NodeId site) const;
  /// Writes a factor to its port.
  void hand_over(const std::string& port, Expr factor, Rate rate);
  /// Hands over those that do not belong to a trace: each matrix's input, and its site's cotangent.
  void hand_over_sites();

  // From cotangents to gradients.

  /// The cotangents of shared values, by the chain rule, from those of the sites and `shared`.
  Derivatives to_parameters(const std::vector<Expr>& of_sites, Derivatives shared) const;
  void add_gradient(const StepParameter& parameter, Expr gradient);
  /// Turns `site_cotangents` and `weight_cotangents` into the parameters' gradients.
  void finish();

  BlockGraph& block;
  const RuleAxes& rule;
  const Analysis& analysis;
  const Step& step;
  const BlockTask& task;
  /// By node. That of x @ w is the g in w's gradient, the sum over steps of x's outer product with
  /// g.
  std::vector<Expr> site_cotangents;
  /// What the traces on entry add to the cotangents of shared values.
  Derivatives weight_cotangents;

 private:
  Expr send_signal_back(Expr result, std::size_t k, Expr cotangent) const;
  Expr window_start() const;
  Expr modulator_for(const Group& group) const;

  /// Under random feedback: for each product, the matrix that stands in for its own on the way
  /// back.
  std::map<NodeId, Expr> feedback_;
  Derivatives seeds_;
  /// Each node's cotangent from the losses of its own step or window.
  Derivatives backpropagated_;
};

/// The sum, over `nodes`, of the product of their two derivatives.
Expr contract(const Derivatives& a, const Derivatives& b, const std::vector<NodeId>& nodes);

}  // namespace spiketrace

#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/rules/block_task.h"
#include "graph/derivatives.h"

namespace spiketrace {

/// The gradient of one block, under construction.
///
/// It starts as plain backpropagation within each step or window. A rule then adds, group by group,
/// the credit that traces carry in from earlier steps.
class Credit {
 public:
  /// `seeds` are the cotangents that the loss gives to each step.
  Credit(BlockGraph& block_graph, const TraceGraph& analysed, const Step& model,
         const BlockTask& asked, const Derivatives& seeds);

  Expr node(NodeId id) const { return {&block.graph, id}; }
  /// Whether there is a window, in place of the plain rule's learning signal.
  bool windowed() const { return rule.window.has_value(); }

  /// The plain rule's learning signal: the loss's cotangent at the last node that each path has in
  /// the group's update.
  Derivatives learning_signal(const Group& group) const;
  /// The same pass, at every node outside the update too.
  Derivatives cotangents_around(const Group& group) const;
  /// The windowed rule's: the cotangent of an old state at a window's first step, and zero
  /// elsewhere.
  Expr window_signal(NodeId previous) const { return at_window_start(exact_[previous]); }
  /// Whichever of the two the rule has.
  Derivatives signal(const Group& group) const;
  /// Gives the group's sites this step's share of a modulator, which backpropagation does not.
  void modulate(const Group& group);

  /// Reverse mode through each step, and on to the start of its window.
  Derivatives backpropagate(Derivatives seeds);
  Expr at_window_start(Expr x) const;

  /// Multiplies by the transposes of D and F: reverse mode with every mixing operation held fixed.
  Derivatives pull_back_locally(const Derivatives& seeds) const;
  Derivatives push_forward_locally(const Derivatives& seeds) const;
  /// Along every path from the group's old states to its new ones.
  Derivatives push_forward_uncut(const Group& group, const Derivatives& seeds,
                                 const Propagation& through = forward_derivative) const;

  /// A small trace on entry to the block, with a row for each sample.
  Expr entry_trace(const std::string& name, std::int64_t width) const;
  void keep_trace(const std::string& name, Expr value);
  /// A forward recurrence that starts from the named trace and is kept under that name.
  Expr open_trace(const std::string& name, std::int64_t width);

  /// The cotangents of shared values, by the chain rule, from those of the sites and `shared`.
  Derivatives to_parameters(const std::vector<Expr>& site_cotangents, Derivatives shared) const;
  void add_gradient(const StepParameter& parameter, Expr gradient);
  /// Turns `drives` and `weights` into the parameters' gradients.
  void finish();

  BlockGraph& block;
  const TraceGraph& traced;
  const Step& step;
  const RuleAxes& rule;
  const BlockTask& task;
  /// For each node with rows, the cotangent that its weight's gradient will be formed from.
  std::vector<Expr> drives;
  /// What the traces on entry add to the cotangents of shared values.
  Derivatives weights;

 private:
  Derivatives pull_back_signal(const Derivatives& seeds, const EdgeFilter& passes) const;
  Expr modulator_for(const Group& group) const;

  std::map<NodeId, Expr> feedback_;
  Derivatives seeds_;
  Derivatives exact_;
};

/// The sum, over `nodes`, of the product of their two derivatives.
Expr contract(const Derivatives& a, const Derivatives& b, const std::vector<NodeId>& nodes);

}  // namespace spiketrace

#pragma once

#include <string>
#include <vector>

#include "compiler/block_task.h"
#include "graph/derivatives.h"

namespace spiketrace {

/// The gradient of one block, under construction.
///
/// It starts as plain backpropagation within each step or window. A rule then adds, group by group,
/// the credit that traces carry in from earlier steps.
class Credit {
 public:
  /// `seeds` are the cotangents that the loss gives to each step.
  Credit(BlockGraph& block, const Step& step, const Rule& rule, const BlockTask& task,
         const Derivatives& seeds);

  Expr node(NodeId id) const { return {&block.graph, id}; }
  /// Whether there is a window, in place of the plain rule's learning signal.
  bool windowed() const { return rule.window.has_value(); }

  /// The plain rule's learning signal: the loss's cotangent at the last node that each path has in
  /// the group's update.
  Derivatives learning_signal(const Group& group) const;
  /// The windowed rule's: the cotangent of an old state at a window's first step, and zero
  /// elsewhere.
  Expr window_signal(NodeId previous) const;

  /// Multiplies by the transposes of D and F: reverse mode with every mixing operation held fixed.
  Derivatives pull_back_locally(const Derivatives& seeds) const;
  Derivatives push_forward_locally(const Derivatives& seeds) const;

  /// A small trace on entry to the block, with a row for each sample.
  Expr entry_trace(const std::string& name, std::int64_t width) const;
  void keep_trace(const std::string& name, Expr value);

  /// Turns `drives` and `weights` into the parameters' gradients, by the chain rule.
  void finish();

  BlockGraph& block;
  const Step& step;
  const Rule& rule;
  const BlockTask& task;
  /// For each node with rows, the cotangent that its weight's gradient will be formed from.
  std::vector<Expr> drives;
  /// What the traces on entry add to the cotangents of shared values.
  Derivatives weights;

 private:
  Expr at_window_start(Expr first, Expr otherwise) const;

  Derivatives seeds_;
  Derivatives exact_;
};

}  // namespace spiketrace

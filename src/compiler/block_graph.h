#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/factors.h"
#include "graph/expr.h"

namespace spiketrace {

enum class Direction : std::uint8_t { forward, backward };

/// A value handed from each step to the next, or to the one before.
struct Recurrence {
  Direction direction = Direction::forward;
  /// A literal, or a port with a row for each sample.
  NodeId initial = -1;
  NodeId next = -1;
  /// Held as bits, as its initial and last values then are.
  bool packed = false;
};

struct Output {
  std::string port;
  NodeId node = -1;
  /// Adds to the port, where otherwise it is overwritten.
  bool accumulates = false;
  /// The port holds only which entries are non-zero.
  bool as_bits = false;
};

/// Everything computed for one block of steps. A learning rule is a way to extend a step to this.
class BlockGraph {
 public:
  /// Starts a recurrence, and returns what it brings into each step. It must be closed.
  Expr open(Direction direction, Expr initial);
  /// Sets what the recurrence hands on; zero if `next` is zero by structure.
  void close(Expr carried_in, Expr next);
  /// What the recurrence holds once it has crossed the block.
  Expr last(Expr carried_in);
  /// Each sample's sum of x over the block's steps.
  Expr sum_over_steps(Expr x);

  /// Gives the new value of a node, or none to keep its operation. `now` has the new values of the
  /// nodes before it.
  using Rewrite = std::function<Expr(Expr node, const std::vector<Expr>& now)>;
  /// Replaces live nodes, and all that is computed from them.
  void rewrite(const Rewrite& replacement);

  /// Marks what the outputs and effects need, through recurrences too.
  std::vector<bool> live() const;

  Graph graph;
  std::vector<Recurrence> recurrences;
  std::vector<Output> outputs;
  /// Nodes that must run though nothing reads them.
  std::vector<NodeId> effects;
  /// The matrices whose factors are among the outputs.
  std::vector<FactoredMatrix> factored;
};

}  // namespace spiketrace

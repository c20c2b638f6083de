#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "logic/circuit/diagrams.h"
#include "logic/circuit/variable_order.h"
#include "logic/ground/watch.h"

namespace spiketrace::logic {

/// Runs a circuit on all worlds at once, with a decision diagram for each row. Its guesses are
/// further variables, of two cases each, which come after those given.
class Compilation {
 public:
  /// Where each row is true, and where that is a stable model.
  struct Worlds {
    std::vector<Node> rows;
    Node stable = kFalse;
  };
  /// Without its guesses: where a set has any stable model, and where it has more than one.
  struct Projection {
    Node some, several;
  };

  Compilation(const Circuit& circuit, const std::vector<Variable>& variables,
              const std::vector<std::int32_t>& times, std::vector<std::int32_t> order,
              const std::atomic<bool>& is_stopped);

  /// The atoms that are `given` are true in every world.
  Worlds derive(const std::vector<Atom>& given);
  Projection project(Node worlds) { return projected_below(-1, worlds); }

  std::int32_t variable_at(std::int32_t level) const { return order_[level]; }
  bool is_guess(std::int32_t level) const {
    return guesses_above_[level + 1] > guesses_above_[level];
  }

  Diagrams diagrams;

 private:
  /// Literals with their weights, top first.
  using Terms = std::vector<std::pair<Node, std::int64_t>>;
  using PartialSums = std::map<std::pair<std::size_t, std::int64_t>, Node>;

  void set_inputs(std::vector<Node>& rows);
  void derive_once(const std::vector<GroundRule>& rules, std::vector<Node>& rows);
  bool derive_by_elimination(const std::vector<GroundRule>& rules, std::vector<Node>& rows);
  void derive_fixpoint(const std::vector<GroundRule>& rules, std::vector<Node>& rows);
  Node body_of(const GroundRule& rule, const std::vector<Node>& rows);
  Node at_least(std::int64_t needed, std::int64_t left, std::size_t first, const Terms& terms,
                PartialSums& known);
  Projection projected_below(std::int32_t level, Node node);
  Projection projected(Node node);

  const Circuit& circuit_;
  const std::vector<Variable>& variables_;
  const std::vector<std::int32_t>& times_;
  std::vector<std::int32_t> order_;
  /// By level.
  std::vector<std::int32_t> guesses_above_{0};
  std::map<Terms, PartialSums> sums_;
  std::unordered_map<Node, Projection> projections_;
};

struct CompilationOptions {
  std::int64_t budget = 0;
  /// Goes on to the other orders that succeed as quickly, so that the caller can keep the best.
  bool tries_all_orders = false;
};

/// Calls `use` with several orders of the variables, under budgets that grow, until it gets
/// through. Returns false if it never does. `use` runs on another thread, and one call may begin
/// inside another.
bool compile_circuit(const Circuit& circuit, std::vector<Variable> variables,
                     const CompilationOptions& options, const Watch& watch,
                     const std::function<void(Compilation&)>& use);

}  // namespace spiketrace::logic

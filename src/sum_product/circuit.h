#pragma once

#include <span>

#include "spiketrace/base/snapshot.h"
#include "spiketrace/sum_product/program_loss.h"

namespace spiketrace::sum_product {

/// A compiled program, as sums of products. Node 0 is 1, and each later node is the sum, over its
/// edges, of a weight times an earlier node.
///
/// The weights are the probabilities of each reading's labels; then for each observation, 1 for the
/// case that its target picks and 0 for the others; and last the constants. Those of one variable
/// add up to 1, and a path meets each variable at most once.
///
/// A *state* is what the rules can read of the group before, and state 0 is that of the first
/// group.
struct Circuit {
  struct Network {
    std::int64_t outputs() const { return std::ssize(labels); }

    std::string name;
    std::vector<std::string> labels;

    bool operator==(const Network&) const = default;
  };
  /// It has a case for each outcome, and a last one for the target -1.
  struct Observation {
    /// For each outcome, in rising order.
    std::vector<std::int64_t> targets;
    std::vector<std::string> outcomes;

    bool operator==(const Observation&) const = default;
  };
  struct Edge {
    std::int32_t weight, node;

    bool operator==(const Edge&) const = default;
  };
  /// The node is the probability that the rules hold, and lead from one state to the other.
  struct Transition {
    std::int32_t from, to, node;

    bool operator==(const Transition&) const = default;
  };

  /// Of one reading, and of one group.
  std::int64_t outputs() const;
  std::int64_t logits() const { return options.group * outputs(); }
  std::int64_t weights() const;
  std::int32_t nodes() const { return static_cast<std::int32_t>(ends.size()); }
  std::span<const Edge> edges_of(std::int32_t node) const {
    return {edges.data() + ends[node - 1], edges.data() + ends[node]};
  }
  /// Calls `visit(first, count)` for the labels of each network in each reading of a group.
  void for_each_softmax(auto&& visit) const {
    for (std::int64_t first = 0, member = 0; member < options.group; ++member) {
      for (const Network& network : networks) {
        visit(first, network.outputs());
        first += network.outputs();
      }
    }
  }

  bool operator==(const Circuit&) const = default;

  ProgramLossOptions options;
  std::vector<Network> networks;
  std::vector<Observation> observations;
  std::vector<double> constants;
  /// The log of the least product of constants that a path can have.
  double log_of_least_constants = 0;
  /// By node, where its edges end.
  std::vector<std::int32_t> ends{0};
  std::vector<Edge> edges;
  std::int32_t states = 1;
  std::vector<Transition> transitions;
};

void check_options(const ProgramLossOptions& options);

/// A snapshot's entries for a program loss begin with this.
inline const std::string kSavedLoss = "model.program_loss";
void save(const Circuit& circuit, Snapshot& snapshot);
/// Null if the snapshot has none.
std::shared_ptr<const Circuit> load(const Snapshot& snapshot);

}  // namespace spiketrace::sum_product

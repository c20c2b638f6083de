// P(a | evidence) needs the diagram of "a and evidence". Above a's own top level that is just the
// evidence's, and rebuilding it for each atom would take quadratic time. So the probability of
// reaching each of the evidence's nodes flows down level by level, and each atom is joined only
// with the nodes where the flow stands at its own level.

#include "logic/circuit/marginals.h"

#include <algorithm>
#include <numeric>

namespace spiketrace::logic {
namespace {

class Weigher {
 public:
  Weigher(const Compilation& compilation, const std::vector<std::vector<WideReal>>& weights)
      : diagrams_(compilation.diagrams) {
    for (std::int32_t level = 0; level < diagrams_.levels(); ++level) {
      // Each stable model has one value of each guess, so any equal weights cancel.
      std::vector<WideReal>& shares = by_level_.emplace_back(
          compilation.is_guess(level) ? std::vector(2, WideReal(1))
                                      : weights[compilation.variable_at(level)]);
      WideReal total;
      for (const WideReal share : shares) total += share;
      for (WideReal& share : shares) share = share / total;
    }
  }

  /// They add up to 1, so a variable that a path skips changes nothing.
  const std::vector<WideReal>& shares_at(std::int32_t level) const { return by_level_[level]; }

  WideReal probability_of(Node node) {
    if (node <= kTrue) return WideReal(node);
    known_.resize(diagrams_.size());
    if (!known_[node].is_zero()) return known_[node];
    WideReal sum;
    for (std::size_t k = 0; const Node child : diagrams_.children(node))
      sum += shares_at(diagrams_.level(node))[k++] * probability_of(child);
    return known_[node] = sum;
  }

 private:
  const Diagrams& diagrams_;
  std::vector<std::vector<WideReal>> by_level_;
  /// By node. It is 0 until it has been worked out.
  std::vector<WideReal> known_;
};

}  // namespace

std::vector<Marginal> marginals_of(Compilation& compilation, const Compilation::Worlds& worlds,
                                   Atom rows, const std::vector<std::vector<WideReal>>& weights) {
  Diagrams& diagrams = compilation.diagrams;
  Weigher weigher(compilation, weights);
  const WideReal evidence = weigher.probability_of(worlds.stable);
  std::vector<Atom> top_first(rows);
  std::iota(top_first.begin(), top_first.end(), 1);
  std::ranges::stable_sort(top_first, {},
                           [&](Atom atom) { return diagrams.level(worlds.rows[atom]); });

  // By level and node.
  std::map<std::pair<std::int32_t, Node>, WideReal> flow{
      {{diagrams.level(worlds.stable), worlds.stable}, WideReal(1)}};
  std::vector<Marginal> marginals(rows + 1);
  for (const Atom atom : top_first) {
    const Node row = worlds.rows[atom];
    while (flow.begin()->first.first < diagrams.level(row)) {
      const auto [place, mass] = *flow.begin();
      flow.erase(flow.begin());
      for (std::size_t k = 0; const Node child : diagrams.children(place.second)) {
        const WideReal share = weigher.shares_at(place.first)[k++];
        if (child != kFalse) flow[{diagrams.level(child), child}] += mass * share;
      }
    }
    diagrams.spend(std::ssize(flow));
    WideReal joint;
    bool is_known = true;
    for (const auto& [place, mass] : flow) {
      const Node with_atom = diagrams.both(row, place.second);
      is_known = is_known && with_atom == place.second;
      joint += mass * weigher.probability_of(with_atom);
    }
    marginals[atom] = {is_known          ? Status::known
                       : joint.is_zero() ? Status::impossible
                                         : Status::possible,
                       joint / evidence};
  }
  return marginals;
}

}  // namespace spiketrace::logic

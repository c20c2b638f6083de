// A circuit is a polynomial in its weights, and two polynomials that agree at random points are
// almost surely the same.

#include "sum_product/symmetry.h"

#include <cmath>
#include <numeric>

#include "spiketrace/base/random.h"
#include "sum_product/inference.h"

namespace spiketrace::sum_product {
namespace {

using Weights = std::vector<std::vector<WideReal>>;

/// They are far from uniform, under which a long sum of digits would look alike however it is made.
std::vector<WideReal> random_weights(const Circuit& circuit, Random& random) {
  constexpr double kSharpness = 12;
  std::vector<WideReal> weights;
  const auto add_variable = [&](std::int64_t cases) {
    WideReal sum;
    for (std::int64_t k = 0; k < cases; ++k)
      sum += weights.emplace_back(std::exp(kSharpness * random.uniform()));
    for (WideReal& weight : std::span(weights).last(cases)) weight = weight / sum;
  };
  circuit.for_each_softmax([&](std::int64_t, std::int64_t labels) { add_variable(labels); });
  for (const Circuit::Observation& observation : circuit.observations)
    add_variable(std::ssize(observation.targets) + 1);
  for (const double constant : circuit.constants) weights.emplace_back(constant);
  return weights;
}

class SymmetryFinder {
 public:
  explicit SymmetryFinder(const Circuit& circuit) : circuit_(circuit) {
    constexpr int kTrials = 3, kChainedGroups = 4;
    Random random(0);
    for (int trial = 0; trial < kTrials; ++trial) {
      Weights weights(circuit.states > 1 ? kChainedGroups : 1);
      for (std::vector<WideReal>& own : weights) own = random_weights(circuit, random);
      const WideReal expected = likelihood(circuit, weights);
      trials_.emplace_back(std::move(weights), expected);
    }
  }

  /// For the network whose labels are so many outputs from `first` on.
  std::optional<std::vector<std::int64_t>> find(std::int64_t first, std::int64_t labels) {
    std::vector<std::int64_t> map(labels);
    for (std::int64_t factor = 1; factor < labels && work_ > 0; ++factor) {
      if (std::gcd(factor, labels) != 1) continue;
      for (std::int64_t shift = factor == 1 ? 1 : 0; shift < labels && work_ > 0; ++shift) {
        for (std::int64_t k = 0; k < labels; ++k) map[k] = (factor * k + shift) % labels;
        if (changes_nothing(first, map)) return map;
      }
    }
    std::iota(map.begin(), map.end(), 0);
    for (std::int64_t a = 0; a < labels && work_ > 0; ++a) {
      for (std::int64_t b = 0; b < a && work_ > 0; ++b) {
        std::swap(map[a], map[b]);
        if (changes_nothing(first, map)) return map;
        std::swap(map[a], map[b]);
      }
    }
    return std::nullopt;
  }

 private:
  bool changes_nothing(std::int64_t first, const std::vector<std::int64_t>& map) {
    constexpr double kRounding = 1e-10;
    for (const auto& [weights, expected] : trials_) {
      work_ -= std::ssize(weights) * (std::ssize(circuit_.edges) + circuit_.weights());
      Weights moved = weights;
      for (std::size_t group = 0; group < weights.size(); ++group) {
        for (std::int64_t start = first; start < circuit_.logits(); start += circuit_.outputs()) {
          for (std::size_t k = 0; k < map.size(); ++k)
            moved[group][start + map[k]] = weights[group][start + k];
        }
      }
      if (!(std::abs((likelihood(circuit_, moved) / expected).log()) < kRounding)) return false;
    }
    return true;
  }

  const Circuit& circuit_;
  std::vector<std::pair<Weights, WideReal>> trials_;
  /// The products that are left to spend.
  std::int64_t work_ = 100'000'000;
};

}  // namespace

std::optional<Symmetry> find_symmetry(const Circuit& circuit) {
  SymmetryFinder finder(circuit);
  std::int64_t first = 0;
  for (std::size_t n = 0; n < circuit.networks.size(); first += circuit.networks[n++].outputs()) {
    if (auto map = finder.find(first, circuit.networks[n].outputs()))
      return Symmetry{n, std::move(*map)};
  }
  return std::nullopt;
}

}  // namespace spiketrace::sum_product

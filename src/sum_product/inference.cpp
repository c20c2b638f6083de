#include "sum_product/inference.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sum_product/lanes.h"

namespace spiketrace::sum_product {
namespace {

struct Sweeps {
  explicit Sweeps(const Circuit& circuit) : weights(circuit.weights()), values(circuit.nodes()) {
    std::ranges::transform(circuit.constants, weights.end() - std::ssize(circuit.constants),
                           [](double constant) { return WideReal(constant); });
  }

  void go_up(const Circuit& circuit) {
    values[0] = WideReal(1);
    for (std::int32_t node = 1; node < circuit.nodes(); ++node) {
      WideReal sum;
      for (const auto& [weight, below] : circuit.edges_of(node))
        sum += weights[weight] * values[below];
      values[node] = sum;
    }
  }

  /// `by_node` has the derivatives by the transitions' nodes, and is used up. `by_weight` is added
  /// to.
  void go_down(const Circuit& circuit, std::vector<WideReal>& by_node,
               std::vector<WideReal>& by_weight) const {
    for (std::int32_t node = circuit.nodes() - 1; node > 0; --node) {
      const WideReal own = by_node[node];
      for (const auto& [weight, below] : circuit.edges_of(node)) {
        by_node[below] += own * weights[weight];
        by_weight[weight] += own * values[below];
      }
    }
  }

  std::vector<WideReal> weights, values;
};

/// `share_of(weight)` is the part of the evidence's probability that lies on paths through a
/// weight. The other paths skip its reading, and so leave that as it was.
void write_posteriors(const Circuit& circuit, Groups& groups, std::int64_t group, auto&& share_of) {
  const double* probabilities = &groups.probabilities[group * circuit.logits()];
  double* posteriors = &groups.posteriors[group * circuit.logits()];
  circuit.for_each_softmax([&](std::int64_t first, std::int64_t count) {
    double skipped = 1;
    for (std::int64_t k = first; k < first + count; ++k) skipped -= posteriors[k] = share_of(k);
    for (std::int64_t k = first; k < first + count; ++k)
      posteriors[k] += std::max(skipped, 0.0) * probabilities[k];
  });
}

using Belief = std::vector<WideReal>;

/// Not normalised, so that its sum is the probability of all the evidence so far.
Belief advanced(const Circuit& circuit, const Belief& before, const std::vector<WideReal>& values) {
  Belief after(circuit.states);
  for (const auto& [from, to, node] : circuit.transitions) after[to] += before[from] * values[node];
  return after;
}

WideReal sum_of(const Belief& belief) {
  WideReal sum;
  for (const WideReal part : belief) sum += part;
  return sum;
}

/// It also writes the group's probabilities.
Sweeps swept_up(const Circuit& circuit, Groups& groups, std::int64_t group) {
  Sweeps sweeps(circuit);
  const std::int64_t first = group * circuit.logits();
  std::vector<double> logs(&groups.logits[first], &groups.logits[first] + circuit.logits());
  apply_log_softmax(circuit, logs);
  auto weight = sweeps.weights.begin();
  for (double* probability = &groups.probabilities[first]; const double log : logs) {
    *weight = WideReal::from_log(log);
    *probability++ = static_cast<double>(*weight++);
  }
  const std::int32_t* picked = groups.cases.data() + group * circuit.observations.size();
  for (const Circuit::Observation& observation : circuit.observations) {
    weight[*picked++] = WideReal(1);
    weight += std::ssize(observation.targets) + 1;
  }
  sweeps.go_up(circuit);
  return sweeps;
}

/// The forward-backward algorithm of hidden Markov models, on the groups from `first` to `end`.
void infer_chain(const Circuit& circuit, Groups& groups, std::int64_t first, std::int64_t end,
                 std::span<double> log_belief) {
  std::vector<Belief> beliefs(1);
  std::ranges::transform(log_belief, std::back_inserter(beliefs[0]), WideReal::from_log);
  std::vector<Sweeps> sweeps;
  WideReal evidence = sum_of(beliefs[0]);
  for (std::int64_t group = first; group < end; ++group) {
    sweeps.push_back(swept_up(circuit, groups, group));
    beliefs.push_back(advanced(circuit, beliefs.back(), sweeps.back().values));
    const WideReal before = std::exchange(evidence, sum_of(beliefs.back()));
    groups.log_likelihoods[group] = (evidence / before).log();
    if (evidence.is_zero()) return;
  }
  std::ranges::transform(beliefs.back(), log_belief.begin(),
                         [&](WideReal part) { return (part / evidence).log(); });

  // By state: the probability of the later groups' evidence, as a share of all of it.
  Belief later(circuit.states, WideReal(1) / evidence);
  for (std::int64_t step = end - first - 1; step >= 0; --step) {
    std::vector<WideReal> by_node(circuit.nodes()), by_weight(circuit.weights());
    Belief earlier(circuit.states);
    for (const auto& [from, to, node] : circuit.transitions) {
      by_node[node] += beliefs[step][from] * later[to];
      earlier[from] += sweeps[step].values[node] * later[to];
    }
    later = std::move(earlier);
    sweeps[step].go_down(circuit, by_node, by_weight);
    write_posteriors(circuit, groups, first + step, [&](std::int64_t weight) {
      return static_cast<double>(sweeps[step].weights[weight] * by_weight[weight]);
    });
  }
}

}  // namespace

Groups::Groups(const Circuit& circuit, std::int64_t count)
    : logits(count * circuit.logits()),
      cases(count * circuit.observations.size()),
      probabilities(logits.size()),
      posteriors(logits.size()),
      log_likelihoods(count) {}

Chains Chains::apart(std::int64_t groups) {
  Chains chains{std::vector<std::int64_t>(groups), 1, std::vector<double>(groups)};
  std::iota(chains.ends.begin(), chains.ends.end(), 1);
  return chains;
}

void infer(const Circuit& circuit, Groups& groups, Chains& chains) {
  const auto belief_of = [&](std::int64_t chain) {
    return std::span(chains.log_beliefs).subspan(chain * circuit.states, circuit.states);
  };
  if (circuit.options.across == "samples") {
    // These stand alone, and so can run side by side in the lanes of vectors.
    for (const std::int64_t group : infer_in_lanes(circuit, groups))
      infer_chain(circuit, groups, group, group + 1, belief_of(group));
    return;
  }
  std::int64_t first = 0;
  for (std::int64_t chain = 0; chain < std::ssize(chains.ends); ++chain) {
    while (first < chains.ends[chain]) {
      const std::int64_t end = std::min(first + chains.window, chains.ends[chain]);
      infer_chain(circuit, groups, std::exchange(first, end), end, belief_of(chain));
    }
  }
}

Infer on_host(const Circuit& circuit) {
  return [&circuit](Groups& groups, Chains& chains) { infer(circuit, groups, chains); };
}

void apply_log_softmax(const Circuit& circuit, std::span<double> logits) {
  while (!logits.empty()) {
    for (const Circuit::Network& network : circuit.networks) {
      const std::span<double> own = logits.first(network.outputs());
      const double largest = std::ranges::max(own);
      double sum = 0;
      for (double& logit : own) sum += std::exp(logit -= largest);
      for (double& logit : own) logit -= std::log(sum);
      logits = logits.subspan(network.outputs());
    }
  }
}

WideReal likelihood(const Circuit& circuit, const std::vector<std::vector<WideReal>>& weights) {
  Belief belief(circuit.states);
  belief[0] = WideReal(1);
  Sweeps sweeps(circuit);
  for (const std::vector<WideReal>& own : weights) {
    sweeps.weights = own;
    sweeps.go_up(circuit);
    belief = advanced(circuit, belief, sweeps.values);
  }
  return sum_of(belief);
}

}  // namespace spiketrace::sum_product

#pragma once

#include <gtest/gtest.h>

#include "runtime/device.h"
#include "spiketrace/logic/loss.h"
#include "support/sketch.h"

namespace spiketrace::test {

inline const std::string kDigits = "nn(ear, [X], D, [0, 1, 2]) :: digit(X, D). ";

/// It has constants, two observations, and paths that skip the third reading.
inline ProgramLoss sums_of_digits() {
  return logic::compile_loss(
      {{"a.lp", kDigits + "sum(A + B) :- digit(0, A), digit(1, B). 0.3::slip. odd :- slip. "
                          "odd :- digit(0, 1), digit(2, 1)."}},
      {.group = 3, .observed = {"sum(_)", "odd"}});
}

inline ProgramLoss rising_digits() {
  return logic::compile_loss(
      {{"a.lp",
        kDigits + "0.1::slip. up :- slip. up :- digit(0, D), previous(digit(0, E)), D > E."}},
      {.observed = {"up"}, .across = "steps"});
}

/// Each begins with a belief of its own.
inline sum_product::Chains chains_for(const ProgramLoss& loss,
                                      const std::vector<std::int64_t>& ends, std::int64_t window) {
  const Tensor beliefs = Random(1).normal({std::ssize(ends) * loss.circuit().states}, 1);
  return {ends, window, beliefs.to_doubles()};
}

inline void expect_like_host(const sum_product::Circuit& circuit, Device& device,
                             sum_product::Chains chains, double scale) {
  Random random;
  sum_product::Groups groups(circuit, chains.ends.back());
  groups.logits = random.normal({std::ssize(groups.logits)}, scale).to_doubles();
  for (std::size_t k = 0; k < groups.cases.size(); ++k) {
    const auto& observation = circuit.observations[k % circuit.observations.size()];
    groups.cases[k] = static_cast<std::int32_t>(random.below(observation.targets.size() + 1));
  }
  sum_product::Groups expected = groups;
  sum_product::Chains expected_chains = chains;
  sum_product::infer(circuit, expected, expected_chains);
  device.load_circuit(circuit)(groups, chains);
  const auto expect_near = [](const std::vector<double>& a, const std::vector<double>& b) {
    for (std::size_t k = 0; k < a.size(); ++k) {
      if (a[k] == b[k]) continue;
      EXPECT_NEAR(a[k], b[k], 1e-10) << k;
    }
  };
  expect_near(groups.log_likelihoods, expected.log_likelihoods);
  expect_near(groups.probabilities, expected.probabilities);
  expect_near(groups.posteriors, expected.posteriors);
  expect_near(chains.log_beliefs, expected_chains.log_beliefs);
}

}  // namespace spiketrace::test

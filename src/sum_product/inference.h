#pragma once

#include "sum_product/circuit.h"
#include "sum_product/wide_real.h"

// The probability of the evidence is one sweep up the circuit. A sweep down gives its derivative by
// each weight, and that times the weight is the label's share of it: its posterior. The loss's
// derivative by a logit is then the softmax minus the posterior.
namespace spiketrace::sum_product {

/// Some groups, one after another.
struct Groups {
  Groups(const Circuit& circuit, std::int64_t count);

  /// [groups, logits]
  std::vector<double> logits;
  /// [groups, observations]
  std::vector<std::int32_t> cases;

  // What inference gives.
  /// Like the logits. The first is their softmax.
  std::vector<double> probabilities, posteriors;
  /// Of each group, given those before it. From one that is impossible on, all means nothing.
  std::vector<double> log_likelihoods;
};

/// For a circuit with one state. Groups run side by side, in the lanes of vectors.
void infer_apart(const Circuit& circuit, Groups& groups);

/// Groups that follow one another. `log_belief` has the log of each state's probability before the
/// first, and is left with those after the last.
void infer_in_turn(const Circuit& circuit, Groups& groups, std::span<double> log_belief);

/// In place, for each network of each reading in `logits`.
void apply_log_softmax(const Circuit& circuit, std::span<double> logits);

/// The probability of groups that follow one another from state 0, each with all of its weights.
WideReal likelihood(const Circuit& circuit, const std::vector<std::vector<WideReal>>& weights);

}  // namespace spiketrace::sum_product

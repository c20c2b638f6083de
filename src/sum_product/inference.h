#pragma once

#include <functional>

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

/// How groups follow one another: a chain for each stream, or for each group that stands alone.
struct Chains {
  /// So many groups, each alone, for a circuit with one state.
  static Chains apart(std::int64_t groups);

  /// By chain, where its groups end. None is empty.
  std::vector<std::int64_t> ends;
  /// So many groups at a time are smoothed together: each sees the evidence of the later ones.
  std::int64_t window = 1;
  /// [chains, states]: the log of each state's probability before the first group. Inference leaves
  /// those after the last.
  std::vector<double> log_beliefs;
};

void infer(const Circuit& circuit, Groups& groups, Chains& chains);
/// That, for one circuit, which must outlive it. A device may have its own.
using Infer = std::function<void(Groups&, Chains&)>;
Infer on_host(const Circuit& circuit);

/// In place, for each network of each reading in `logits`.
void apply_log_softmax(const Circuit& circuit, std::span<double> logits);

/// The probability of groups that follow one another from state 0, each with all of its weights.
WideReal likelihood(const Circuit& circuit, const std::vector<std::vector<WideReal>>& weights);

}  // namespace spiketrace::sum_product

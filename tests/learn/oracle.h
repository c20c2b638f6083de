#pragma once

#include "compiler/analysis/analysis.h"
#include "spiketrace/learn/learner.h"

// The learning rules in float64, one sample and one step at a time, with explicit traces and
// forward derivatives only. It shares the step graph, its groups and the feedback matrices with the
// product, and none of the differentiation, block sweeps, lowering or kernels.
namespace spiketrace::test {

struct Problem {
  NamedTensors parameters;
  /// All [time, batch, ...]. The mask may be empty.
  Tensor inputs, targets, mask;
};

struct OracleResult {
  /// Summed, not averaged.
  double loss = 0;
  /// The dot product of the rule's gradient with the direction.
  double slope = 0;
};

/// `step` is `analysis.step` with a loss. `direction` has the shape of the parameter `path`; a
/// random one checks every entry of that gradient at once.
OracleResult oracle(const Analysis& analysis, const Step& step, const Problem& problem,
                    const std::string& path, const Tensor& direction);

double dot(const Tensor& a, const Tensor& b);

}  // namespace spiketrace::test

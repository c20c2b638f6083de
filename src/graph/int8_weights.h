#pragma once

#include "graph/step.h"

// Weights of eight bits. Each is a whole number from -127 to 127, times a *quantum*: the largest
// magnitude among the weights that share it, over 127. In a dense matrix the weights of one output
// share a quantum. In a sparse one, or one with a delay for each synapse, all do.
namespace spiketrace {

inline constexpr double kLargestInt8 = 127;

/// The step of quantisation-aware training: it multiplies by its matrices as they are once rounded,
/// and their gradients pass straight through the rounding to the parameters, which stay real.
///
/// The rounding is ordinary graph code on shared values. So every rule and device has it, it is
/// saved with the step, and it runs once for each update and not for each step of time.
Step with_int8_weights(Step step);

}  // namespace spiketrace

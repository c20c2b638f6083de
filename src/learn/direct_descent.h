#pragma once

#include <vector>

#include "runtime/device.h"

// A gradient is a sum over samples and steps, and it is linear in the weights of the loss. Scale
// those by minus the learning rate, bind the parameters where the gradients would go, and a launch
// takes a step of plain gradient descent by itself. No gradient is stored, and so none can be
// checked before it is applied. Instead the device checks the terms before it adds any.
namespace spiketrace {

/// Whether all that the program does after its sweeps is to add rows to its gradients. It then
/// reads no parameter that it has changed.
bool allows_direct_descent(const Program& program);

/// What must hold for the loss to be finite, and for no parameter to overflow.
std::vector<Bound> direct_descent_bounds(const Program& program);

/// For when one of those does not hold.
[[noreturn]] void refuse_direct_descent();

}  // namespace spiketrace

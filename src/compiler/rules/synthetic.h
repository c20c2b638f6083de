#pragma once

#include "compiler/rules/credit.h"

namespace spiketrace {

/// DNI: adds a synthesiser for each group to the step's parameters.
void declare_synthesizers(Step& step, const std::vector<Group>& groups);

/// Adds their estimates to the gradients of the parameters that have no trace, and the gradients
/// that fit the synthesisers.
void add_synthetic_gradients(Credit& credit);

}  // namespace spiketrace

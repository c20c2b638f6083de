#pragma once

#include "logic/syntax/lexer.h"

namespace spiketrace::logic {

/// Reads `nn(ear, [X], D, [0, 1]) :: heard(X, D)`, without its full stop, in either language. It
/// stands for a choice among the labels D for each member X of a loss's group. Returns those
/// choices, with their atoms as they would be written.
std::vector<Choice> declare_network(Tokens statement, Translation& out);

/// Lets rules read `previous(a)`, for each atom a that the step before may have derived.
void declare_previous_atoms(Translation& out);

}  // namespace spiketrace::logic

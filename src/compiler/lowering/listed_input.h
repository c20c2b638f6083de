#pragma once

#include "runtime/program.h"

namespace spiketrace {

/// Counts of spikes are mostly zero, and a product wants only the rest. If nothing reads the input
/// but products with dense matrices, and their gradients and traces, this makes the program take it
/// as a list: the bits of its non-zero entries in the port kInputBits, and their values in its own,
/// as Events::is_listed describes them. Any other program is left as it is.
void list_input(Program& program);

}  // namespace spiketrace

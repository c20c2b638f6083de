#pragma once

#include "runtime/program.h"

namespace spiketrace {

/// Gives one row, in place of two, to each recurrence whose old value is dead by the time its new
/// one is written. That halves its share of the cache, and lets plasticity skip untouched weights.
void update_in_place(Program& program);

}  // namespace spiketrace

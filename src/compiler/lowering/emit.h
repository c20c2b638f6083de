#pragma once

#include "compiler/lowering/schedule.h"
#include "runtime/program.h"

namespace spiketrace {

/// Turns the nodes of a legal, scheduled graph into kernels and buffers.
Program emit_program(const BlockGraph& block, const Timetable& timetable, DType dtype);

}  // namespace spiketrace

#pragma once

#include "compiler/factors.h"
#include "runtime/program.h"

namespace spiketrace {

/// Gives each product that reads a lazy matrix that matrix's index in the plan.
void mark_lazy_products(Program& program, const UpdatePlan& plan);

}  // namespace spiketrace

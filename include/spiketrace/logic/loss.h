#pragma once

#include "spiketrace/logic/program.h"
#include "spiketrace/sum_product/program_loss.h"

namespace spiketrace::logic {

/// Compiles a program with `nn(...)` declarations, for Learner::set_program_loss. Of `program`, the
/// inputs and all that is about solving must be left as they are.
ProgramLoss compile_loss(const std::vector<Source>& sources, const ProgramLossOptions& options,
                         const ProgramOptions& program = {});

}  // namespace spiketrace::logic

#pragma once

#include "cli/plan.h"
#include "exchange/checkpoint_file.h"

namespace spiketrace::cli {

/// Refuses, naming the difference, unless going on from `stored` ends where `plan` would.
void require_same_run(const exchange::Checkpoint& stored, const Plan& plan);

/// Such as "rule.name was d_rtrl and is now pp_prop".
std::vector<std::string> changed_settings(const recipe::Recipe& before, const recipe::Recipe& now);

}  // namespace spiketrace::cli

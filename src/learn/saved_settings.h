#pragma once

#include <string>

#include "spiketrace/learn/learner.h"

// A learner's settings as the JSON text of a snapshot.
namespace spiketrace {

/// The rule, dtype and block. The device is not saved.
std::string save_options(const CompileOptions& options);
CompileOptions load_options(const std::string& text);

std::string save_optimizer(const Optimizer& optimizer);
Optimizer load_optimizer(const std::string& text);

}  // namespace spiketrace

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/sketch.h"

namespace spiketrace::test {

inline constexpr std::int64_t kOperatorInputs = 12, kOperatorOutputs = 2;

std::vector<std::string> operator_names();

/// The named operator, driving recurrent adaptive neurons and then a leaky readout.
std::shared_ptr<Sketch> operator_model(const std::string& name);

}  // namespace spiketrace::test

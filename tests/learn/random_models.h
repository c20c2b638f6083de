#pragma once

#include <memory>

#include "support/sketch.h"

namespace spiketrace::test {

/// One to three layers of assorted kinds and odd widths, and a readout of `outputs`.
std::shared_ptr<Sketch> random_model(std::uint64_t seed, std::int64_t inputs, std::int64_t outputs);

}  // namespace spiketrace::test

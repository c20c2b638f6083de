#pragma once

#include <cstdint>

#include "data/dataset.h"
#include "spiketrace/base/random.h"

namespace spiketrace::data {

/// Delayed cue recall. One of four groups of channels fires for 10 steps. After 50 steps of noise
/// a fifth group fires for 10, and only those steps are labelled, with the group that fired first.
Dataset make_cue_task(std::int64_t samples, Random random);

}  // namespace spiketrace::data

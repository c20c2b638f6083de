#pragma once

#include "data/dataset.h"
#include "spiketrace/base/random.h"

namespace spiketrace::data {

/// Random spikes, with a random target for each sample: something to run any model on.
Dataset make_noise_task(std::int64_t samples, std::int64_t channels, const Dims& outputs,
                        TargetKind kind, Random random);

}  // namespace spiketrace::data

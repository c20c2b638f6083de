#pragma once

#include <string>

#include "data/dataset.h"
#include "spiketrace/base/snapshot.h"

// Short texts that change when the content does. Checkpoints store them, so they must never be
// computed differently. They catch accidents, not forgery.
namespace spiketrace::data {

std::string fingerprint(const Sequences& inputs);
std::string fingerprint(const Targets& targets);
std::string fingerprint(const NamedTensors& parameters);

}  // namespace spiketrace::data

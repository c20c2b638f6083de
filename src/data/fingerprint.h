#pragma once

#include <string>
#include <string_view>

#include "data/dataset.h"
#include "spiketrace/base/snapshot.h"

// Short texts that change when the content does. Checkpoints store them, so they must never be
// computed differently.
namespace spiketrace::data {

std::string fingerprint(const Sequences& inputs);
/// Whether a fingerprint of inputs has the first release's form.
bool is_of_first_release(std::string_view stored);
/// In the form that `stored` has. The first release's takes another pass over the samples.
std::string fingerprint_like(std::string_view stored, const Sequences& inputs);
std::string fingerprint(const Targets& targets);
std::string fingerprint(const NamedTensors& parameters);

}  // namespace spiketrace::data

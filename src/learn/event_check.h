#pragma once

#include <cstdint>
#include <span>

#include "spiketrace/learn/batch.h"

namespace spiketrace {

/// The first event that is out of order, out of range or not finite, if any is.
const Event* find_unsound(std::span<const Event> events, std::int64_t steps, std::int64_t channels);

}  // namespace spiketrace

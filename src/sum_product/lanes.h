#pragma once

#include "sum_product/inference.h"

namespace spiketrace::sum_product {

/// As `infer` for groups that stand alone, in doubles, with a group in each lane of a vector.
/// Returns the groups whose products could have underflowed, which must be worked out again.
std::vector<std::int64_t> infer_in_lanes(const Circuit& circuit, Groups& groups);

}  // namespace spiketrace::sum_product

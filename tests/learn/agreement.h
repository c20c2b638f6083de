#pragma once

#include <vector>

#include "learn/oracle.h"
#include "spiketrace/base/random.h"

namespace spiketrace::test {

/// Every rule but uoro, and some points between them. The first five matter most.
std::vector<Rule> deterministic_rules(std::int64_t window);

/// Checks every parameter's gradient against the oracle, along a random direction. The blocks are
/// by default of 1, 7 and all steps.
void expect_agreement(Module& model, const Rule& rule, const Loss& loss, Problem problem,
                      Random& random, const DeviceOptions& device = {},
                      std::vector<std::int64_t> blocks = {});

Tensor random_mask(Random& random, const Dims& dims);

}  // namespace spiketrace::test

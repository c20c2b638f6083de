#pragma once

#include "base/thread_pool.h"
#include "runtime/bit_logic.h"

namespace spiketrace::cpu {

std::vector<std::uint64_t> run_bit_logic(const BitLogic& batch, ThreadPool& pool);

}  // namespace spiketrace::cpu

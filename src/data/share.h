#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "data/store/byte_store.h"

namespace spiketrace::data {

/// This process's part, where several train one model together. They must all make the same calls.
struct Share {
  /// For a job that each process does whole.
  Share alone() const { return {.threads = threads, .memory = memory}; }
  /// For a job whose parts must be visited one after another.
  Share on_one_thread() const { return {rank, processes, sum_across, 1, memory}; }

  /// Visits this process's parts, several at once. The error that comes out is that of the first
  /// part that fails in any process: every process visits that one, and so has the same message.
  void divide(std::int64_t parts, const std::function<void(std::int64_t)>& visit) const;

  // These replace each number by its sum, or its greatest value, over the processes.
  void add_up(std::span<double> numbers) const;
  void take_greatest(std::span<double> numbers) const;

  int rank = 0;
  int processes = 1;
  /// Empty for one process.
  std::function<void(std::span<double>)> sum_across;
  /// The most that it may use. Each holds a part in memory.
  int threads = 8;
  /// The bytes of a set's samples that it may keep in memory.
  std::size_t memory = ByteStore::kMemory;
};

}  // namespace spiketrace::data

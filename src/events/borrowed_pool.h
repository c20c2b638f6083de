#pragma once

#include <algorithm>
#include <mutex>

#include "base/platform.h"
#include "base/thread_pool.h"

namespace spiketrace {

/// Lends the process's pool to one call at a time, for work outside a learner.
class BorrowedPool {
 public:
  /// Null if another call has it, or had it when this process was forked.
  ThreadPool* get() const {
    if (!turn_.owns_lock()) return nullptr;
    // Never destroyed, since a call may be running on another thread as the process exits.
    static auto* const kPool = new ThreadPool(std::min(available_cores(), ThreadPool::kMaxThreads));
    return kPool;
  }

  /// Calls `work(index)` for each index, on the pool's threads if it is free.
  void run(std::int64_t count, const auto& work) const {
    if (get() != nullptr) return get()->run(count, [&](std::int64_t index, int) { work(index); });
    for (std::int64_t index = 0; index < count; ++index) work(index);
  }

 private:
  static inline std::mutex mutex_;
  std::unique_lock<std::mutex> turn_{mutex_, std::try_to_lock};
};

}  // namespace spiketrace

#pragma once

#include <vector>

#include "backends/cpu/worker.h"
#include "base/thread_pool.h"

namespace spiketrace::cpu {

/// The threads and memory that all of a device's executables share. They run one at a time.
struct Workspace {
  Workspace(int threads, bool generates) : generates_code(generates), pool(threads) {
    for (int thread = 0; thread < threads; ++thread) workers.emplace_back(thread, memory);
  }

  /// Whether programs run as generated code, and not on the interpreter.
  bool generates_code;
  MemoryUse memory;
  /// The buffers that live for one launch.
  Memory arena{memory};
  /// By thread. The first is the caller's.
  std::vector<Worker> workers;
  ThreadPool pool;
};

}  // namespace spiketrace::cpu

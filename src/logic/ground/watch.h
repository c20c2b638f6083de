#pragma once

#include <chrono>
#include <functional>

#include "base/fork.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::logic {

/// All programs share clingo's tables of symbols, and their locks.
inline constinit ForkGuard clingo_guard{"another thread was grounding or solving a logic program"};

/// For work that recurses as deep as a program is long. Only the pages that are used take memory.
inline constexpr std::size_t kDeepStack = std::size_t{512} << 20;

/// Holds one call to its limits of time and memory.
class Watch {
 public:
  Watch(const Limits& limits, std::function<void()> poll);

  const Limits& limits() const { return limits_; }

  /// Throws if a limit has been passed, or if the caller's poll does.
  void check() const;

  /// Runs `work` on another thread, checking meanwhile. When a check throws, it calls `stop` until
  /// the work has ended. The grounder cannot always be stopped, so with `may_abandon` it gives up
  /// after a moment; the work must then own all that it uses. `stack_bytes` is 0 for the usual
  /// size.
  void supervise(std::function<void()> work, const std::function<void()>& stop, bool may_abandon,
                 std::size_t stack_bytes = 0) const;

 private:
  Limits limits_;
  std::function<void()> poll_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::int64_t bytes_at_start_;
};

}  // namespace spiketrace::logic

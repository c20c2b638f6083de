#pragma once

#include <atomic>
#include <cstdint>

// A forked child has a copy of its parent's memory, and only the thread that forked. A lock that
// another thread held stays locked for ever, and what it was changing stays half changed. So a fork
// waits for brief work (ForkDelay), and the child refuses what long work had in hand (ForkGuard).
namespace spiketrace {

/// Differs between a process and each of its ancestors.
std::uint32_t fork_generation();

/// While one lives, a fork on any other thread waits. They may nest, and threads take turns.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// Counts the users of something that a child cannot take over from them.
class ForkGuard {
 public:
  class Use {
   public:
    /// Throws in a process that was forked while there was a user.
    explicit Use(ForkGuard& guard);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

    /// Makes this use last as long as the process.
    void keep() { guard_ = nullptr; }

   private:
    ForkGuard* guard_;
  };

  /// `activity` completes "this process was forked while".
  explicit constexpr ForkGuard(const char* activity) : activity_(activity) {}

 private:
  struct alignas(std::uint64_t) Users {
    std::uint32_t generation = 0;
    std::uint32_t count = 0;
  };

  const char* activity_;
  std::atomic<Users> users_{Users{0, 0}};
};

/// Throws the error of a child that has inherited something in use.
[[noreturn]] void fail_after_fork(const char* activity);

}  // namespace spiketrace

#include "base/fork.h"

#include <pthread.h>

#include <mutex>

#include "base/fail.h"

namespace spiketrace {
namespace {

/// Only a child changes it, while it has one thread.
std::uint32_t forks_so_far = 0;

std::mutex fork_mutex;
thread_local int fork_delays = 0;

void begin_fork_delay() {
  if (fork_delays++ == 0) fork_mutex.lock();
}

void end_fork_delay() {
  if (--fork_delays == 0) fork_mutex.unlock();
}

void begin_child() {
  ++forks_so_far;
  end_fork_delay();
}

[[maybe_unused]] const int kForkHandlers =
    pthread_atfork(begin_fork_delay, end_fork_delay, begin_child);

}  // namespace

std::uint32_t fork_generation() { return forks_so_far; }

ForkDelay::ForkDelay() { begin_fork_delay(); }
ForkDelay::~ForkDelay() { end_fork_delay(); }

ForkGuard::Use::Use(ForkGuard& guard) : guard_(&guard) {
  Users users = guard.users_.load();
  do {
    if (users.count > 0 && users.generation != fork_generation()) fail_after_fork(guard.activity_);
  } while (!guard.users_.compare_exchange_weak(users, {fork_generation(), users.count + 1}));
}

ForkGuard::Use::~Use() {
  if (guard_ == nullptr) return;
  Users users = guard_->users_.load();
  while (!guard_->users_.compare_exchange_weak(users, {users.generation, users.count - 1})) {
  }
}

void fail_after_fork(const char* activity) {
  fail(
      "this process was forked while {}, and cannot take that over; fork earlier, or start a fresh "
      "process, as multiprocessing's \"spawn\" does",
      activity);
}

}  // namespace spiketrace

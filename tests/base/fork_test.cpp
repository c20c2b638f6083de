#include "base/fork.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "base/thread_pool.h"
#include "spiketrace/base/error.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

/// False too if the child hangs.
bool holds_in_a_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

bool is_refused(ForkGuard& guard) {
  try {
    const ForkGuard::Use use(guard);
    return false;
  } catch (const ValueError& error) {
    return std::string_view(error.what()).find("forked while it was busy") != std::string::npos;
  }
}

TEST(Fork, AChildRefusesOnlyWhatWasInUse) {
  ForkGuard guard("it was busy");
  {
    const ForkGuard::Use use(guard);
    EXPECT_FALSE(is_refused(guard));
    EXPECT_TRUE(holds_in_a_child([&] { return is_refused(guard); }));
  }
  EXPECT_TRUE(holds_in_a_child([&] { return !is_refused(guard); }));
  ForkGuard::Use(guard).keep();
  EXPECT_TRUE(holds_in_a_child([&] { return is_refused(guard); }));
}

TEST(Fork, WaitsForADelay) {
  std::atomic<bool> has_begun = false;
  std::atomic<bool> has_ended = false;
  const std::jthread worker([&] {
    const ForkDelay outer;
    const ForkDelay inner;
    has_begun = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    has_ended = true;
  });
  while (!has_begun) std::this_thread::yield();
  EXPECT_TRUE(holds_in_a_child([&] {
    const ForkDelay again;
    return has_ended.load();
  }));
}

TEST(Fork, AChildsPoolHasWorkersOfItsOwn) {
  ThreadPool pool(2);
  const auto two_threads_meet = [&] {
    std::atomic<int> arrived = 0;
    pool.run(2, [&](std::int64_t, int) {
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
    return arrived == 2;
  };
  ASSERT_TRUE(two_threads_meet());
  EXPECT_TRUE(holds_in_a_child(two_threads_meet));
}

}  // namespace
}  // namespace spiketrace::test

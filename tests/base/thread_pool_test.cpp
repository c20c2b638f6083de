#include "base/thread_pool.h"

#include <atomic>
#include <thread>
#include <vector>

#include "spiketrace/base/error.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 8}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 200; ++count) {
      std::vector<int> runs(count);
      pool.run(count,
               [&](std::int64_t index, int thread) { runs[index] += thread < threads ? 1 : 2; });
      ASSERT_THAT(runs, testing::Each(1));
    }
  }
}

TEST(ThreadPool, RunsTasksAtTheSameTime) {
  ThreadPool pool(2);
  std::atomic<int> arrived = 0;
  std::atomic<int> threads_seen = 0;
  pool.run(2, [&](std::int64_t, int thread) {
    threads_seen |= 1 << thread;
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_EQ(threads_seen, 3);
}

TEST(ThreadPool, PassesOnAnExceptionAndStaysUsable) {
  ThreadPool pool(4);
  const auto fail_once = [](std::int64_t index, int) {
    if (index == 5) throw ValueError("task 5");
  };
  EXPECT_THAT([&] { pool.run(50, fail_once); }, Refuses<ValueError>("task 5"));
  std::atomic<int> runs = 0;
  pool.run(50, [&](std::int64_t, int) { ++runs; });
  EXPECT_EQ(runs, 50);
}

TEST(ThreadPool, RefusesAnImpossibleSize) {
  EXPECT_THAT([] { ThreadPool(0); }, Refuses<ValueError>("threads is 0", "from 1 to"));
}

}  // namespace
}  // namespace spiketrace::test

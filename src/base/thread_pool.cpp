#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/fork.h"

namespace spiketrace {
namespace {

/// Longer than the usual gap between two launches, so that a training loop never sleeps.
constexpr std::chrono::microseconds kSpinTime{500};

/// Waits until `value` differs from `old`.
void await_change(const std::atomic<std::int32_t>& value, std::int32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > deadline) {
      value.wait(old);
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace

struct ThreadPool::Crew {
  void drain(int thread) {
    std::int32_t left = unclaimed.load();
    while (left > 0) {
      // A claim keeps its job open, so its fields may be read after one and not before.
      if (!unclaimed.compare_exchange_weak(left, left - 1)) continue;
      try {
        if (!failed.load()) (*task)(thread == 0 ? next_from_front++ : --end, thread);
      } catch (...) {
        if (!failed.exchange(true)) error = std::current_exception();
      }
      if (--unfinished == 0) unfinished.notify_one();
      left = unclaimed.load();
    }
  }

  void work(int thread) {
    std::fesetenv(
        FE_DFL_ENV);  // The thread that started this one may have been flushing subnormals.
    while (unclaimed.load() != kStop) {
      drain(thread);
      await_change(unclaimed, 0);
    }
  }

  static constexpr std::int32_t kStop = -1;

  const Task* task = nullptr;
  /// The caller takes tasks from the front and the workers from the back. So a job that is repeated
  /// is divided much as it was before, and each thread finds its data in its own cache.
  std::int64_t next_from_front = 0;
  std::atomic<std::int64_t> end = 0;
  std::exception_ptr error;
  std::atomic<bool> failed = false;
  std::atomic<std::int32_t> unclaimed = 0;
  std::atomic<std::int32_t> unfinished = 0;
  std::vector<std::thread> workers;
  std::uint32_t generation = fork_generation();
};

ThreadPool::ThreadPool(int threads) : size_(threads), crew_(std::make_unique<Crew>()) {
  if (threads < 1 || threads > kMaxThreads) {
    fail("threads is {}; give a number from 1 to {}", threads, kMaxThreads);
  }
}

void ThreadPool::replace_inherited_crew() {
  if (crew_->generation == fork_generation()) return;
  [[maybe_unused]] const Crew* abandoned = crew_.release();
  crew_ = std::make_unique<Crew>();
}

ThreadPool::~ThreadPool() {
  replace_inherited_crew();
  crew_->unclaimed = Crew::kStop;
  crew_->unclaimed.notify_all();
  for (std::thread& worker : crew_->workers) worker.join();
}

void ThreadPool::run(std::int64_t count, const Task& task) {
  if (count <= 1 || size_ == 1) {
    for (std::int64_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  ensure(std::in_range<std::int32_t>(count), "a job has fewer than 2^31 tasks");
  replace_inherited_crew();
  Crew& crew = *crew_;
  try {
    while (std::ssize(crew.workers) + 1 < std::min<std::int64_t>(size_, count)) {
      crew.workers.emplace_back(&Crew::work, &crew, crew.workers.size() + 1);
    }
  } catch (const std::system_error& refusal) {
    fail("the system refused thread {} of {} ({}); ask for fewer threads", crew.workers.size() + 2,
         size_, refusal.what());
  }
  crew.task = &task;
  crew.next_from_front = 0;
  crew.end = count;
  crew.failed = false;
  crew.unfinished = static_cast<std::int32_t>(count);
  crew.unclaimed = static_cast<std::int32_t>(count);
  crew.unclaimed.notify_all();
  crew.drain(0);
  for (std::int32_t left = crew.unfinished; left > 0; left = crew.unfinished) {
    await_change(crew.unfinished, left);
  }
  if (crew.error) std::rethrow_exception(std::exchange(crew.error, nullptr));
}

}  // namespace spiketrace

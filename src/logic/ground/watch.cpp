#include "logic/ground/watch.h"

#include <pthread.h>

#include <atomic>
#include <cstring>
#include <future>
#include <utility>

#include "base/fail.h"
#include "base/platform.h"
#include "base/text.h"

namespace spiketrace::logic {
namespace {

constexpr std::chrono::milliseconds kBetweenChecks{20}, kPatience{300};

/// std::thread cannot be given a size of stack.
pthread_t start_thread(std::packaged_task<void()> task, std::size_t stack_bytes) {
  using Task = std::packaged_task<void()>;
  const auto run = [](void* given) -> void* {
    const std::unique_ptr<Task> owned(static_cast<Task*>(given));
    (*owned)();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_bytes > 0) pthread_attr_setstacksize(&attributes, stack_bytes);
  Task* const handed = new Task(std::move(task));
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, handed);
  pthread_attr_destroy(&attributes);
  if (error == 0) return thread;
  delete handed;
  fail("cannot start a thread: {}; raise the limit on threads or on address space",
       std::strerror(error));
}

}  // namespace

Watch::Watch(const Limits& limits, std::function<void()> poll)
    : limits_(limits), poll_(std::move(poll)), bytes_at_start_(resident_bytes()) {
  if (!(limits.seconds > 0) || limits.ground_size < 1 || limits.bytes.value_or(1) < 1)
    fail("the limits are {} seconds, {} ground literals and {} bytes; give positive numbers",
         limits.seconds, limits.ground_size, limits.bytes.value_or(1));
  if (limits.circuit_size < 1)
    fail("the limit on a circuit's size is {}; give a positive number", limits.circuit_size);
  limits_.bytes = limits.bytes.value_or(machine_bytes() / 2);
}

void Watch::check() const {
  if (poll_) poll_();
  const auto taken = std::chrono::steady_clock::now() - start_;
  if (std::chrono::duration<double>(taken).count() > limits_.seconds)
    fail("the program has passed the limit of {} seconds; raise it, or make the program smaller",
         limits_.seconds);
  if (taken >= kBetweenChecks && resident_bytes() - bytes_at_start_ > *limits_.bytes)
    fail("the program has passed the limit of {} of memory; raise it, or make the program smaller",
         format_bytes(*limits_.bytes));
}

void Watch::supervise(std::function<void()> work, const std::function<void()>& stop,
                      bool may_abandon, std::size_t stack_bytes) const {
  std::packaged_task<void()> task([work = std::move(work)] {
    const ForkGuard::Use use(clingo_guard);
    work();
  });
  const std::shared_future<void> result = task.get_future();
  const pthread_t worker = start_thread(std::move(task), stack_bytes);
  const auto is_over = [&] { return result.wait_for(kBetweenChecks) == std::future_status::ready; };
  try {
    while (!is_over()) check();
  } catch (...) {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    for (stop(); !is_over(); stop()) {
      if (!may_abandon || std::chrono::steady_clock::now() < deadline) continue;
      pthread_detach(worker);
      // Work that was abandoned would crash if clingo's tables were destroyed under it.
      exit_abruptly_if([result] {
        return result.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
      });
      throw;
    }
    pthread_join(worker, nullptr);
    throw;
  }
  pthread_join(worker, nullptr);
  result.get();
}

}  // namespace spiketrace::logic

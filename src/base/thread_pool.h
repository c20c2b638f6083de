#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace spiketrace {

/// Runs numbered tasks on the caller and on worker threads.
///
/// Threads claim tasks as they become free, and the caller waits only for tasks that were claimed,
/// so a worker that the system has descheduled holds nobody up.
class ThreadPool {
 public:
  /// `thread` is below size(), and is 0 for the caller.
  using Task = std::function<void(std::int64_t index, int thread)>;

  static constexpr int kMaxThreads = 1024;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  /// Returns when all tasks have ended. If one throws, those not yet begun are skipped and the
  /// exception comes out here.
  void run(std::int64_t count, const Task& task);

 private:
  struct Crew;

  /// A forked child has none of its parent's workers, and would wait for them for ever.
  void replace_inherited_crew();

  int size_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace spiketrace

#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/gpu/staging.h"
#include "spiketrace/runtime/execution_trace.h"

namespace spiketrace::gpu {

class Queue;

/// A kernel's arguments, from handles, integers and enumerators.
std::vector<std::uint64_t> arguments_of(const auto&... values) {
  return {static_cast<std::uint64_t>(values)...};
}

/// Recorded launches.
struct Graph {
  Handle handle = 0;
  std::int64_t launches = 0;
  std::shared_ptr<const void> owner;
};

/// Device memory, which must not outlive its queue.
class Allocation {
 public:
  /// It starts as zeros. Refuses a size that the device cannot hold.
  Allocation(Queue& queue, std::int64_t bytes);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  std::int64_t size() const { return size_; }
  /// For work that is about to be queued.
  Handle use() const;
  /// How often that has been called.
  std::int64_t uses() const { return uses_; }
  bool is_idle() const;
  /// Gives the memory to an owner that may outlive the queue. No work on it may be left by then.
  std::shared_ptr<const void> give_away();

 private:
  friend class Queue;

  Queue& queue_;
  std::int64_t size_;
  Handle handle_ = 0;
  /// How many waits there had been when it was last used.
  mutable std::int64_t used_after_ = 0;
  mutable std::int64_t uses_ = 0;
};

/// The one place that every copy, launch and wait passes through, and is counted in.
class Queue {
 public:
  enum class Cargo : std::uint8_t { data, metadata };

  /// While it lives, a block is being issued, and any copy or wait would stall it.
  class HotPath {
   public:
    explicit HotPath(Queue& queue);
    HotPath(const HotPath&) = delete;
    HotPath& operator=(const HotPath&) = delete;
    ~HotPath() { queue_.is_hot_ = false; }

   private:
    Queue& queue_;
  };

  /// While it lives, what passes is no part of the user's work, and is not counted.
  class Uncounted {
   public:
    explicit Uncounted(Queue& queue);
    Uncounted(const Uncounted&) = delete;
    Uncounted& operator=(const Uncounted&) = delete;
    ~Uncounted();

   private:
    Queue& queue_;
    ExecutionTrace before_;
  };

  Queue(std::shared_ptr<Driver> driver, bool require_device);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { settle(); }

  const DriverInfo& info() const { return driver_->info(); }
  bool requires_device() const { return require_device_; }
  /// Whether memory has guard bands, which SPIKETRACE_GUARD asks for.
  bool is_guarded() const { return is_guarded_; }

  void fill(const Allocation& memory, std::uint8_t value);
  void copy(Handle from, Handle to, std::int64_t bytes);
  /// Pinned room for a copy.
  Staged stage(std::int64_t bytes) { return staging_.take(bytes); }
  void upload(const Allocation& memory, const Staged& staged);
  void upload(const Allocation& memory, std::span<const std::byte> bytes);
  /// The bytes are there after the next wait.
  void begin_download(Handle memory, std::int64_t offset, const Staged& to,
                      Cargo cargo = Cargo::data);
  /// The same into pinned memory, and it waits.
  Staged download(Handle memory, std::int64_t offset, std::int64_t size, Cargo cargo = Cargo::data);

  void launch(std::span<const KernelLaunch> launches);
  void launch(const KernelLaunch& one) { launch(std::span(&one, 1)); }
  /// Only if the driver has graphs.
  Graph record(std::span<const KernelLaunch> launches);
  void replay(const Graph& graph);
  /// Counts a program that runs on the CPU, or refuses to let it.
  void fall_back(const std::string& reason);

  void wait();
  /// The same, for destructors.
  void settle() noexcept;
  /// Throws if a kernel has written into the band at `offset`.
  void check_guard(const Allocation& memory, std::int64_t offset);

  /// Since the last call of `take_counters`.
  const ExecutionTrace& counters() const { return counters_; }
  ExecutionTrace take_counters();

  static constexpr std::int64_t kGuardBytes = 64;
  /// As a real of either type, it is NaN.
  static constexpr std::uint8_t kPoison = 0xff;

 private:
  friend class Allocation;

  void note_stall(std::int64_t& counter, const char* what);
  void note_arguments(std::span<const KernelLaunch> launches);
  void note_launches(std::int64_t count);

  std::shared_ptr<Driver> driver_;
  bool require_device_, is_guarded_;
  bool is_hot_ = false, is_busy_ = false;
  ExecutionTrace counters_;
  std::int64_t held_bytes_ = 0, waits_ = 0, launches_queued_ = 0;
  Staging staging_{driver_};
  /// The host's side of the copies that may not have happened yet.
  std::vector<Staged> in_flight_;
  std::int64_t bytes_in_flight_ = 0;
};

}  // namespace spiketrace::gpu

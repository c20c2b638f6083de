#include "backends/gpu/queue.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/copy_bytes.h"
#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::gpu {

Allocation::Allocation(Queue& queue, std::int64_t bytes)
    : queue_(queue), size_(std::max<std::int64_t>(bytes, 1)) {
  const DriverInfo& info = queue.info();
  const std::int64_t padded = size_ + (queue.is_guarded() ? Queue::kGuardBytes : 0);
  const bool may_fit =
      padded <= info.largest_allocation && queue.held_bytes_ + padded <= info.memory_bytes;
  const std::optional<Handle> handle = may_fit ? queue.driver_->allocate(padded) : std::nullopt;
  if (!handle) {
    fail(
        "this needs {} on {} in one piece, beside the {} held there, and the device has {} in all, "
        "in pieces of at most {}. Use a smaller batch, block or window, or the rule pp_prop, whose "
        "traces are smallest",
        format_bytes(bytes), info.name, format_bytes(queue.held_bytes_),
        format_bytes(info.memory_bytes), format_bytes(info.largest_allocation));
  }
  handle_ = *handle;
  if (queue.is_guarded()) queue.driver_->fill(handle_, padded, Queue::kPoison);
  queue.fill(*this, 0);
  queue.held_bytes_ += size_;
  queue.counters_.peak_bytes = std::max(queue.counters_.peak_bytes, queue.held_bytes_);
}

Allocation::~Allocation() {
  queue_.held_bytes_ -= size_;
  if (handle_ == 0) return;
  if (!is_idle()) queue_.settle();
  queue_.driver_->release(handle_, false);
}

Handle Allocation::use() const {
  used_after_ = queue_.waits_;
  ++uses_;
  return handle_;
}

bool Allocation::is_idle() const { return used_after_ < queue_.waits_ || !queue_.is_busy_; }

std::shared_ptr<const void> Allocation::give_away() {
  return {nullptr, [driver = queue_.driver_, handle = std::exchange(handle_, 0)](const void*) {
            driver->release(handle, true);
          }};
}

Queue::HotPath::HotPath(Queue& queue) : queue_(queue) {
  // A host that ran far ahead would answer Ctrl-C late, and hold every launch's event.
  constexpr std::int64_t kMostQueued = 4096;
  if (queue.launches_queued_ > kMostQueued) queue.wait();
  queue.is_hot_ = true;
}

Queue::Uncounted::Uncounted(Queue& queue) : queue_(queue) {
  queue.wait();  // The time of earlier kernels still counts.
  before_ = queue.counters_;
}

Queue::Uncounted::~Uncounted() {
  queue_.settle();
  queue_.counters_ = before_;
}

Queue::Queue(std::shared_ptr<Driver> driver, bool require_device)
    : driver_(std::move(driver)),
      require_device_(require_device),
      is_guarded_(std::getenv("SPIKETRACE_GUARD") != nullptr) {}

void Queue::note_stall(std::int64_t& counter, const char* what) {
  if (!is_hot_) return;
  ++counter;
  if (require_device_) {
    fail(
        "{} in the middle of a block on {}, which require_device forbids; move it before or after "
        "the call",
        what, info().name);
  }
}

void Queue::fill(const Allocation& memory, std::uint8_t value) {
  is_busy_ = true;
  driver_->fill(memory.use(), memory.size(), value);
}

void Queue::copy(Handle from, Handle to, std::int64_t bytes) {
  is_busy_ = true;
  driver_->copy(from, to, bytes);
}

void Queue::upload(const Allocation& memory, const Staged& staged) {
  counters_.hot_path_uploads += is_hot_ ? 1 : 0;
  note_stall(counters_.hot_path_copies, "a copy from the host was asked for");
  ++counters_.uploads;
  counters_.upload_bytes += staged.size;
  const bool is_pinned = staged.size <= Staging::kMostPinned;
  const bool overlaps = is_pinned && launches_queued_ > 0 && memory.is_idle();
  counters_.overlapped_uploads += overlaps ? 1 : 0;
  bytes_in_flight_ += staged.size;
  in_flight_.push_back(staged);
  is_busy_ = true;
  driver_->upload(overlaps ? Driver::Stream::transfer : Driver::Stream::compute, memory.use(),
                  staged.bytes());
  if (bytes_in_flight_ > Staging::kMostPinned) wait();
}

void Queue::upload(const Allocation& memory, std::span<const std::byte> bytes) {
  const Staged staged = stage(std::ssize(bytes));
  copy_bytes(bytes, staged.data.get());
  upload(memory, staged);
}

void Queue::begin_download(Handle memory, std::int64_t offset, const Staged& to, Cargo cargo) {
  note_stall(counters_.hot_path_copies, "a copy to the host was asked for");
  ++(cargo == Cargo::data ? counters_.downloads : counters_.metadata_downloads);
  (cargo == Cargo::data ? counters_.download_bytes : counters_.metadata_download_bytes) += to.size;
  in_flight_.push_back(to);
  is_busy_ = true;
  driver_->download(memory, offset, to.bytes());
}

Staged Queue::download(Handle memory, std::int64_t offset, std::int64_t size, Cargo cargo) {
  Staged staged = stage(size);
  begin_download(memory, offset, staged, cargo);
  wait();
  return staged;
}

void Queue::note_arguments(std::span<const KernelLaunch> launches) {
  constexpr std::int64_t kMostGroups = (std::int64_t{1} << 31) - 1;
  for (const KernelLaunch& launch : launches) {
    if (launch.groups > kMostGroups)
      fail("a block has {} rows, past the limit of {}; use a smaller batch or block", launch.groups,
           kMostGroups);
    ++counters_.metadata_uploads;
    counters_.metadata_upload_bytes += std::ssize(std::as_bytes(std::span(launch.arguments)));
  }
}

void Queue::note_launches(std::int64_t count) {
  counters_.launches += count;
  launches_queued_ += count;
  is_busy_ = true;
}

void Queue::launch(std::span<const KernelLaunch> launches) {
  note_arguments(launches);
  note_launches(std::ssize(launches));
  driver_->launch(launches);
}

Graph Queue::record(std::span<const KernelLaunch> launches) {
  note_arguments(launches);
  const Handle handle = driver_->record(launches);
  const auto forget = [driver = driver_, handle](const void*) { driver->forget(handle); };
  return {handle, std::ssize(launches), {nullptr, forget}};
}

void Queue::replay(const Graph& graph) {
  note_launches(graph.launches);
  driver_->replay(graph.handle);
}

void Queue::fall_back(const std::string& reason) {
  ++counters_.cpu_fallbacks;
  if (require_device_) {
    fail(
        "a block would run on the CPU, which require_device forbids: on {}, {}. Choose another "
        "device",
        info().name, reason);
  }
}

void Queue::wait() {
  if (!is_busy_) return;
  note_stall(counters_.hot_path_waits, "a wait was asked for");
  ++counters_.host_waits;
  counters_.kernel_nanoseconds += driver_->wait();
  ++waits_;
  is_busy_ = false;
  launches_queued_ = bytes_in_flight_ = 0;
  in_flight_.clear();
}

void Queue::settle() noexcept {
  try {
    wait();
  } catch (const Error&) {
    is_busy_ = true;  // The next wait reports it.
  }
}

void Queue::check_guard(const Allocation& memory, std::int64_t offset) {
  const Staged band = download(memory.handle_, offset, kGuardBytes, Cargo::metadata);
  ensure(std::ranges::count(band.bytes(), std::byte{kPoison}) == kGuardBytes,
         "a kernel writes only within its buffers");
}

ExecutionTrace Queue::take_counters() {
  return std::exchange(counters_, {.peak_bytes = held_bytes_});
}

}  // namespace spiketrace::gpu

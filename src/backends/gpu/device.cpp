#include "backends/gpu/device.h"

#include <array>
#include <cstring>

#include "backends/gpu/array.h"
#include "backends/gpu/bit_logic.h"
#include "backends/gpu/exchange.h"
#include "backends/gpu/executable.h"
#include "backends/gpu/survey.h"
#include "base/fail.h"

namespace spiketrace::gpu {
namespace {

class GpuDevice final : public Device {
 public:
  GpuDevice(std::shared_ptr<Driver> driver, std::optional<int> lanes, bool require_device)
      : workspace_(std::move(driver), lanes, require_device), exchange_(workspace_.queue) {}

  std::unique_ptr<Array> allocate(const ArrayShape& shape) override {
    const DriverInfo& info = workspace_.queue.info();
    if (shape.dtype == DType::float64 && !info.has_float64)
      fail("{} has no float64; use float32, or another device", info.name);
    return std::make_unique<GpuArray>(workspace_.queue, shape);
  }

  std::unique_ptr<Executable> load(const Program& program) override {
    return make_executable(program, workspace_);
  }

  std::vector<std::uint64_t> run(const BitLogic& batch) override { return bit_logic_.run(batch); }

  bool are_sound(std::span<const Watched> arrays, std::int64_t samples) override {
    return survey_.are_sound(arrays, samples);
  }

  ExecutionTrace take_counters() override {
    Queue& queue = workspace_.queue;
    std::array<std::int64_t, Workspace::kCounters> counts{};
    if (queue.counters().launches > 0) {
      std::memcpy(
          counts.data(),
          queue.download(workspace_.event_counts.use(), 0, sizeof counts, Queue::Cargo::metadata)
              .data(),
          sizeof counts);
    }
    ExecutionTrace counters = queue.take_counters();
    if (counters.launches == 0) return counters;
    counters.events = counts[0] - counted_[0];
    counters.event_rows = counts[1] - counted_[1];
    counters.dense_rows = counts[2] - counted_[2];
    counted_ = counts;
    return counters;
  }

  TensorExchange* exchange() override { return &exchange_; }

 private:
  Workspace workspace_;
  GpuExchange exchange_;
  Survey survey_{workspace_.queue};
  BitLogicRunner bit_logic_{workspace_};
  /// The device's counters only rise.
  std::array<std::int64_t, Workspace::kCounters> counted_{};
};

}  // namespace

std::unique_ptr<Device> open_device(std::shared_ptr<Driver> driver, std::optional<int> lanes,
                                    bool require_device) {
  const DriverInfo& info = driver->info();
  if (lanes && (*lanes < 1 || *lanes > info.largest_group)) {
    fail(
        "threads is {}, and on {} it is the size of a work-group; give from 1 to {}, or leave it "
        "out",
        *lanes, info.name, info.largest_group);
  }
  return std::make_unique<GpuDevice>(std::move(driver), lanes, require_device);
}

}  // namespace spiketrace::gpu

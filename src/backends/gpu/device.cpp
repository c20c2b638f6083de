#include "backends/gpu/device.h"

#include <algorithm>

#include "backends/gpu/array.h"
#include "backends/gpu/bit_logic.h"
#include "backends/gpu/circuit.h"
#include "backends/gpu/exchange.h"
#include "backends/gpu/executable.h"
#include "backends/gpu/survey.h"
#include "base/fail.h"
#include "base/platform.h"
#include "base/thread_pool.h"

namespace spiketrace::gpu {
namespace {

class GpuDevice final : public Device {
 public:
  GpuDevice(const std::shared_ptr<Driver>& driver, std::optional<int> lanes, bool require_device)
      : workspace_(driver, lanes, require_device) {}

  std::unique_ptr<Array> allocate(const ArrayShape& shape) override {
    const DriverInfo& info = workspace_.queue.info();
    if (shape.dtype == DType::float64 && !info.has_float64)
      fail("{} has no float64; use float32, or another device", info.name);
    return std::make_unique<GpuArray>(workspace_.queue, shape);
  }

  std::unique_ptr<Executable> load(const Program& program) override {
    return make_executable(program, workspace_);
  }

  sum_product::Infer load_circuit(const sum_product::Circuit& circuit) override {
    return gpu::load_circuit(circuit, workspace_);
  }

  std::vector<std::uint64_t> run(const BitLogic& batch) override { return bit_logic_.run(batch); }

  bool are_sound(std::span<const Watched> arrays, std::int64_t samples) override {
    return survey_.are_sound(arrays, samples);
  }

  ExecutionTrace take_counters() override {
    Queue& queue = workspace_.queue;
    if (queue.counters().launches == 0) return queue.take_counters();
    Tally& tally = *workspace_.tally;
    const std::int64_t events = tally.take(Tally::kEvents);
    queue.wait();
    ExecutionTrace counters = queue.take_counters();
    counters.events = events;
    counters.event_rows = tally.take(Tally::kEventRows);
    counters.dense_rows = tally.take(Tally::kDenseRows);
    return counters;
  }

  void share(std::int64_t count, const std::function<void(std::int64_t)>& work) override {
    // Packing is bound by the host's memory, which a few threads saturate.
    constexpr int kMostThreads = 8;
    if (count < 2) return Device::share(count, work);
    if (!pool_) pool_.emplace(std::min(available_cores(), kMostThreads));
    pool_->run(count, [&](std::int64_t k, int) { work(k); });
  }

  TensorExchange* exchange() override { return &exchange_; }

 private:
  Workspace workspace_;
  GpuExchange exchange_{workspace_};
  Survey survey_{workspace_};
  BitLogicRunner bit_logic_{workspace_};
  std::optional<ThreadPool> pool_;
};

}  // namespace

std::unique_ptr<Device> open_device(const std::shared_ptr<Driver>& driver, std::optional<int> lanes,
                                    bool require_device) {
  const DriverInfo& info = driver->info();
  if (lanes && (*lanes < 1 || *lanes > info.largest_group)) {
    fail(
        "threads is {}, and on {} it is the size of a work-group; give from 1 to {}, or leave it "
        "out",
        *lanes, info.name, info.largest_group);
  }
  return std::make_unique<GpuDevice>(driver, lanes, require_device);
}

}  // namespace spiketrace::gpu

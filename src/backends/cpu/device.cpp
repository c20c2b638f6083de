#include "backends/cpu/device.h"

#include <utility>

#include "backends/cpu/array.h"
#include "backends/cpu/bit_logic.h"
#include "backends/cpu/executable.h"
#include "hwy/targets.h"

namespace spiketrace::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : workspace_(threads) {}

  std::unique_ptr<Array> allocate(const ArrayShape& shape) override {
    return std::make_unique<CpuArray>(shape, workspace_.memory);
  }

  std::unique_ptr<Executable> load(const Program& program) override {
    return make_executable(program, workspace_);
  }

  std::vector<std::uint64_t> run(const BitLogic& batch) override {
    const LaunchTimer timer(workspace_.workers[0].counters);
    return run_bit_logic(batch, workspace_.pool);
  }

  void share(std::int64_t count, const std::function<void(std::int64_t)>& work) override {
    workspace_.pool.run(count, [&](std::int64_t k, int) { work(k); });
  }

  ExecutionTrace take_counters() override {
    ExecutionTrace total{.peak_bytes = workspace_.memory.peak.exchange(workspace_.memory.current)};
    for (Worker& worker : workspace_.workers) total = total + std::exchange(worker.counters, {});
    return total;
  }

 private:
  Workspace workspace_;
};

}  // namespace

std::unique_ptr<Device> open_device(int threads) { return std::make_unique<CpuDevice>(threads); }

std::string instruction_set() {
  return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
}

}  // namespace spiketrace::cpu

#include "backends/cpu/device.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "backends/cpu/array.h"
#include "backends/cpu/bit_logic.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/x86/generator.h"
#include "base/dispatch.h"
#include "base/platform.h"
#include "events/kernels/kernels.h"
#include "hwy/targets.h"

namespace spiketrace::cpu {
namespace {

bool is_sound(const Watched& watched, std::int64_t samples) {
  const auto& array = static_cast<const CpuArray&>(*watched.array);
  const std::int64_t width = array.shape().format.width;
  return with_real_type(array.shape().dtype, [&]<class T>(T) {
    const auto survey = real_kernels<T>().survey;
    for (std::int64_t sample = 0; sample < samples; ++sample) {
      const T* const row = array.rows().row<T>(sample);
      if (survey(row, width) != Contents::not_finite) continue;
      if (!watched.may_be_infinite) return false;
      if (std::any_of(row, row + width, [](T value) { return std::isnan(value); })) return false;
    }
    return true;
  });
}

/// Nothing, if programs run as generated code.
std::string why_interpreted() {
  const char* const asked = std::getenv("SPIKETRACE_INTERPRET");
  const std::string_view value = asked == nullptr ? "" : asked;
  if (value == "1") return "SPIKETRACE_INTERPRET is 1";
  if (!value.empty() && value != "0")
    fail("SPIKETRACE_INTERPRET is '{}'; give 1 for the interpreter, or 0 for generated code",
         value);
  return x86::obstacle();
}

/// All that a worker counts.
constexpr std::array kCounters{&ExecutionTrace::launches, &ExecutionTrace::events,
                               &ExecutionTrace::event_rows, &ExecutionTrace::dense_rows,
                               &ExecutionTrace::kernel_nanoseconds};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : workspace_(threads, why_interpreted().empty()) {}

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

  bool are_sound(std::span<const Watched> arrays, std::int64_t samples) override {
    return std::ranges::all_of(arrays,
                               [&](const Watched& watched) { return is_sound(watched, samples); });
  }

  void share(std::int64_t count, const std::function<void(std::int64_t)>& work) override {
    workspace_.pool.run(count, [&](std::int64_t k, int) { work(k); });
  }

  ExecutionTrace take_counters() override {
    MemoryUse& memory = workspace_.memory;
    ExecutionTrace total{.peak_bytes = memory.peak};
    if (total.peak_bytes != memory.current) memory.peak = memory.current.load();
    for (Worker& worker : workspace_.workers) {
      for (const auto counter : kCounters)
        total.*counter += std::exchange(worker.counters.*counter, 0);
    }
    return total;
  }

 private:
  Workspace workspace_;
};

}  // namespace

std::unique_ptr<Device> open_device(std::optional<int> threads) {
  return std::make_unique<CpuDevice>(
      threads.value_or(std::min(available_cores(), ThreadPool::kMaxThreads)));
}

std::string describe_kernels() {
  const std::string instruction_set = hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
  const std::string reason = why_interpreted();
  if (reason.empty()) return instruction_set + ", generated code";
  return fmt::format("{}, interpreter ({})", instruction_set, reason);
}

}  // namespace spiketrace::cpu

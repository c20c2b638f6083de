#include "spiketrace/logic/batch_trace.h"

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::logic {

using BatchTrace = EpistemicGpuBatchExecutionTrace;

std::optional<BatchTrace> BatchTrace::try_from_component_results(
    std::span<const BatchTrace> results, std::string* error) {
  BatchTrace sum;
  std::string overflow;
  const auto add = [&](const char* name, auto& total, auto addend) {
    const auto before = total;
    if (__builtin_add_overflow(before, addend, &total) && overflow.empty())
      overflow = fmt::format("{} overflows: {} + {}; add fewer results", name, before, addend);
  };
  for (const BatchTrace& result : results) for_each_counter(add, sum, result);
  if (overflow.empty()) return sum;
  if (error != nullptr) *error = overflow;
  return std::nullopt;
}

BatchTrace BatchTrace::from_component_results(std::span<const BatchTrace> results) {
  std::string error;
  const std::optional<BatchTrace> sum = try_from_component_results(results, &error);
  if (!sum) fail("{}", error);
  return *sum;
}

void BatchTrace::certify() const {
  std::vector<std::string> faults;
  const auto check = [&](std::string_view name, std::uint64_t count) {
    const bool must_be_zero = name.starts_with("cpu_") || name.starts_with("per_candidate") ||
                              name == "tracked_dtoh_calls" || name == "tracked_htod_calls" ||
                              name == "tracked_data_plane_htod_calls";
    if (must_be_zero && count > 0) faults.push_back(fmt::format("{} is {}", name, count));
  };
  for_each_counter(check, *this);
  if (!faults.empty()) {
    fail(
        "require_device is not met: {}. Choose a GPU, and a program whose components are small "
        "enough for it",
        join(faults));
  }
}

}  // namespace spiketrace::logic

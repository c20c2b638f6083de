#include "spiketrace/runtime/execution_trace.h"

#include <algorithm>

#include "base/fail.h"

namespace spiketrace {

std::optional<ExecutionTrace> try_add(const ExecutionTrace& a, const ExecutionTrace& b) {
  ExecutionTrace sum{.peak_bytes = std::max(a.peak_bytes, b.peak_bytes)};
  bool overflows = false;
  for_each_trace_field([&](const char*, auto field) {
    if (field != &ExecutionTrace::peak_bytes)
      overflows |= __builtin_add_overflow(a.*field, b.*field, &(sum.*field));
  });
  return overflows ? std::nullopt : std::optional(sum);
}

ExecutionTrace operator+(const ExecutionTrace& a, const ExecutionTrace& b) {
  const std::optional<ExecutionTrace> sum = try_add(a, b);
  if (!sum) fail("a sum of execution traces does not fit 64 bits; add fewer of them");
  return *sum;
}

std::string to_string(const ExecutionTrace& counters) {
  std::string text;
  for_each_trace_field([&](const char* name, auto field) {
    text += fmt::format("{:<24}{:>16}\n", name, counters.*field);
  });
  return text;
}

}  // namespace spiketrace

#include "compiler/trace_graph.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "compiler/diagnose.h"
#include "compiler/groups.h"
#include "compiler/lower.h"
#include "compiler/rules.h"

namespace spiketrace {
namespace {

constexpr std::int64_t kMaxBlock = 1 << 30;

/// A whole number of windows, since backpropagation cannot cross from one block to the next.
std::int64_t longest_block(const Rule& rule, std::optional<std::int64_t> block) {
  if (block && (*block < 1 || *block > kMaxBlock)) {
    fail("block is {}; give from 1 to {} steps, or leave it out", *block, kMaxBlock);
  }
  if (rule.name == "bptt") return 0;
  const std::int64_t window = rule.window.value_or(1);
  return std::max<std::int64_t>(block.value_or(kDefaultBlock) / window, 1) * window;
}

/// Measured on the program for a block in the middle of a stream, which holds the most.
MemoryNeed measure_memory(const TraceGraph& traced, DType dtype) {
  const BlockTask task{BlockTask::Goal::given_gradient, true, true, true};
  MemoryNeed need;
  for (const Buffer& buffer : lower(build_block(traced, traced.step, task), dtype, true).buffers) {
    const std::int64_t bytes = row_bytes(buffer.format, dtype);
    if (buffer.port.starts_with(ports::kTracePrefix)) need.traces_per_sample += bytes;
    if (buffer.port.starts_with(ports::kStatePrefix)) need.states_per_sample += bytes;
    if (buffer.storage == Storage::block || buffer.storage == Storage::tape)
      need.tape_per_sample_step += bytes;
  }
  for (const StepParameter& parameter : traced.step.parameters) {
    need.parameters += 2 * element_count(parameter.dims) * size_of(dtype);
  }
  return need;
}

}  // namespace

std::shared_ptr<const TraceGraph> analyse(Step step, const Rule& rule, DType dtype,
                                          std::optional<std::int64_t> block) {
  auto traced = std::make_shared<TraceGraph>(TraceGraph{std::move(step), checked(rule)});
  traced->groups = find_groups(traced->step);
  traced->traced_in = find_traced_weights(traced->step, traced->groups);
  diagnose(*traced);
  traced->memory = measure_memory(*traced, dtype);
  traced->memory.block = longest_block(traced->rule, block);
  return traced;
}

}  // namespace spiketrace

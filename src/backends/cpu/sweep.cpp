// Runs one sweep on a tile of samples. That is a nest of three loops, over steps, kernels and
// samples, and a kernel is fastest when one call gives it many rows. So the nest is ordered to put
// the longest loop that the dependences allow inside the call:
//
// - Where steps do not depend on one another, a call takes all the steps of one sample.
// - In a recurrence, each step needs the one before, so a call takes one step of all the samples.
// - But a map that exchanges no value with the other kernels of its recurrence is split off into a
//   loop of its own (loop fission). It takes rows in order, so one call can take it through all the
//   steps of a sample.
//
// A large simulation has one sample and very wide rows. There the threads share each row instead.

#include "backends/cpu/sweep.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "base/flush_subnormals.h"

namespace spiketrace::cpu {
namespace {

/// A thread is worth waking, at every step, for this many entries of a row.
constexpr std::int64_t kLeastSlice = 8192;

/// By kernel, whether it is a map that exchanges no value with the rest of its sweep.
std::vector<bool> find_independent_maps(const Program& program, const Sweep& sweep) {
  struct Use {
    std::set<std::size_t> kernels;
    bool is_written = false;
  };
  std::map<std::int32_t, Use> uses;
  std::vector<bool> is_independent(sweep.kernels.size());
  for (std::size_t k = 0; k < sweep.kernels.size(); ++k) {
    is_independent[k] = std::holds_alternative<kernel::Map>(sweep.kernels[k]);
    for (const KernelOperand& operand : operands_of(sweep.kernels[k])) {
      Use& use = uses[operand.ref.buffer];
      use.kernels.insert(k);
      use.is_written |= operand.access != Access::read;
    }
  }
  for (const auto& [buffer, use] : uses) {
    const bool is_exchanged = use.is_written && use.kernels.size() > 1;
    // Rows that alternate have no stride from one step to the next.
    const bool alternates = program.buffers[buffer].storage == Storage::rolling;
    if (!is_exchanged && !alternates) continue;
    for (const std::size_t k : use.kernels) is_independent[k] = false;
  }
  return is_independent;
}

void poll_caller(const Tile& tile) {
  if (tile.worker.thread == 0 && tile.launch.poll != nullptr) (*tile.launch.poll)();
}

}  // namespace

CpuSweep::CpuSweep(const Sweep& sweep, const Setting& setting, const Placement& placement,
                   Workspace& workspace)
    : sweep_(sweep), placement_(placement), workspace_(workspace) {
  const bool recurs = sweep.order == Sweep::Order::forward || sweep.order == Sweep::Order::backward;
  const std::vector<bool> is_independent = find_independent_maps(setting.program, sweep);
  for (std::size_t k = 0; k < sweep.kernels.size(); ++k) {
    RoutinePtr routine = prepare_any(sweep.kernels[k], setting);
    if (recurs && is_independent[k]) {
      routines_.insert(routines_.begin() + independent_maps_, std::move(routine));
      ++independent_maps_;
    } else {
      routines_.push_back(std::move(routine));
    }
  }
}

bool CpuSweep::has_wide_rows() const {
  return std::ranges::any_of(routines_, [](const RoutinePtr& routine) {
    return routine->slicing().width >= 2 * kLeastSlice;
  });
}

void CpuSweep::run(const Tile& tile) const {
  // The caller's poll must not run with subnormals flushed. Wide rows are slow enough to poll at
  // every step, so there each slice flushes for itself.
  if (tile.is_wide) return run_loops(tile);
  poll_caller(tile);
  const FlushSubnormals flush;
  run_loops(tile);
}

void CpuSweep::run_loops(const Tile& tile) const {
  const std::int64_t steps = sweep_.order == Sweep::Order::once ? 1 : tile.launch.steps;
  const bool has_more_steps = steps >= tile.samples;
  if (sweep_.order == Sweep::Order::any && has_more_steps)
    return run_by_sample(tile, routines_, steps);

  // A recurrence has a row before each step and one after the last.
  const std::int64_t initial_row = is_backward() ? steps : 0;
  const std::int64_t last_row = is_backward() ? 0 : steps;
  for (const Sweep::Carry& carry : sweep_.carries)
    copy_rows(tile, carry.initial, 0, {carry.buffer}, initial_row);

  const RoutineSpan all = routines_;
  const std::size_t split_off = has_more_steps && !tile.is_wide ? independent_maps_ : 0;
  if (split_off > 0) run_by_sample(tile, all.first(split_off), steps);
  if (split_off < all.size()) run_by_step(tile, all.subspan(split_off), steps);

  for (const Sweep::Carry& carry : sweep_.carries) {
    if (carry.last) copy_rows(tile, {carry.buffer}, last_row, carry.last, 0);
  }
}

void CpuSweep::run_by_sample(const Tile& tile, RoutineSpan routines, std::int64_t steps) const {
  const std::int64_t first = is_backward() ? steps - 1 : 0;
  const std::int64_t direction = is_backward() ? -1 : 1;
  for (std::int64_t sample = 0; sample < tile.samples; ++sample)
    run_kernels(tile, routines, {sample, first, steps, direction});
}

void CpuSweep::run_by_step(const Tile& tile, RoutineSpan routines, std::int64_t steps) const {
  for (std::int64_t done = 0; done < steps; ++done) {
    const std::int64_t step = is_backward() ? steps - 1 - done : done;
    run_kernels(tile, routines, {.step = step, .count = tile.samples});
  }
}

inline void CpuSweep::run_kernels(const Tile& tile, RoutineSpan routines,
                                  const RowSpan& rows) const {
  if (tile.is_wide) {
    poll_caller(tile);
    return run_in_slices(tile.worker, routines, rows);
  }
  for (const RoutinePtr& routine : routines) routine->run(tile.worker, rows, {});
}

/// Consecutive kernels that are sliced alike need no barrier between them, and so share one waking
/// of the threads.
void CpuSweep::run_in_slices(Worker& worker, RoutineSpan routines, const RowSpan& rows) const {
  const std::int64_t threads = worker.idle_pool == nullptr ? 1 : workspace_.pool.size();
  while (!routines.empty()) {
    const Slicing slicing = routines.front()->slicing();
    const auto end = std::ranges::find_if(
        routines, [&](const RoutinePtr& next) { return next->slicing() != slicing; });
    const RoutineSpan alike(routines.begin(), end);
    const auto run_slice = [&](Worker& self, const Slice& slice) {
      const FlushSubnormals flush;
      for (const RoutinePtr& routine : alike) routine->run(self, rows, slice);
    };
    const std::int64_t slices = std::min(slicing.width / kLeastSlice, threads);
    if (slices > 1) {
      workspace_.pool.run(slices, [&](std::int64_t slice, int thread) {
        run_slice(workspace_.workers[thread], {slice, slices});
      });
    } else {
      run_slice(worker, {});
    }
    routines = routines.subspan(alike.size());
  }
}

/// Copies one row of each sample, between buffers of one format.
void CpuSweep::copy_rows(const Tile& tile, Ref from, std::int64_t from_step, Ref to,
                         std::int64_t to_step) const {
  const std::int64_t bytes = placement_.row_bytes(to.buffer);
  for (std::int64_t sample = 0; sample < tile.samples; ++sample) {
    std::memcpy(tile.worker.row<std::byte>(to, sample, to_step),
                tile.worker.row<std::byte>(from, sample, from_step), bytes);
  }
}

}  // namespace spiketrace::cpu

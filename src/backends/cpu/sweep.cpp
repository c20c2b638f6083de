// Runs one chunk of a sweep on a tile of samples. That is a nest of three loops, over steps,
// kernels and samples, and a kernel is fastest when one call gives it many rows. So the nest is
// ordered to put the longest loop that the dependences allow inside the call:
//
// - Where steps do not depend on one another, a call takes all the steps of one sample.
// - In a recurrence, each step needs the one before, so a call takes one step of all the samples.
// - But a map that exchanges no value with the other kernels of its recurrence is split off into a
//   loop of its own (loop fission). It takes rows in order, so one call can take it through all the
//   steps of a sample.
//
// Where one routine is the whole body, as generated code often is, the outer loop goes inside too.
//
// A large simulation has one sample and very wide rows. There the threads share each row instead.

#include "backends/cpu/sweep.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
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

/// Generated code goes the way of its group, since it prefetches across chunks. The interpreter
/// joins narrow rows, which it can do only in rising order.
int direction_of(const Sweep& sweep, Sweep::Order group_order, const RoutineMaker& maker) {
  const Sweep::Order order = maker.generates_code() ? group_order : sweep.order;
  return order == Sweep::Order::backward ? -1 : 1;
}

void poll_caller(const Tile& tile) {
  if (tile.worker.thread == 0 && tile.launch.poll != nullptr) (*tile.launch.poll)();
}

}  // namespace

CpuSweep::CpuSweep(const Sweep& sweep, Sweep::Order order, const RoutineMaker& maker,
                   const Placement& placement, Workspace& workspace)
    : sweep_(sweep),
      direction_(direction_of(sweep, order, maker)),
      placement_(placement),
      workspace_(workspace) {
  // Each step of a smaller map waits for the one before, and generated code can fill that time with
  // other samples.
  const std::int64_t least_work = maker.generates_code() ? 1024 : 0;
  const auto work_of = [](const kernel::Map& map) { return map.width * std::ssize(map.terms); };
  const bool recurs = sweep.order == Sweep::Order::forward || sweep.order == Sweep::Order::backward;
  const std::vector<bool> is_independent = find_independent_maps(maker.program(), sweep);
  std::vector<const Kernel*> along_steps, step_by_step;
  for (std::size_t k = 0; k < sweep.kernels.size(); ++k) {
    const Kernel& kernel = sweep.kernels[k];
    const bool is_split_off =
        recurs && is_independent[k] && work_of(std::get<kernel::Map>(kernel)) >= least_work;
    const bool takes_many_steps =
        sweep.order == Sweep::Order::any || sweep.order == Sweep::Order::whole;
    (is_split_off || takes_many_steps ? along_steps : step_by_step).push_back(&kernel);
  }
  along_steps_ = maker.make_fused(along_steps, direction_);
  step_by_step_ = maker.make_fused(step_by_step, direction_);
}

bool CpuSweep::has_wide_rows() const {
  const auto is_wide = [](const RoutinePtr& routine) {
    return routine->slicing().width >= 2 * kLeastSlice;
  };
  return std::ranges::any_of(along_steps_, is_wide) || std::ranges::any_of(step_by_step_, is_wide);
}

// A recurrence has a row before each step and one after the last.

void CpuSweep::begin(const Tile& tile) const {
  for (const Sweep::Carry& carry : sweep_.carries)
    copy_rows(tile, carry.initial, 0, {carry.buffer}, is_backward() ? tile.launch.steps : 0);
}

void CpuSweep::end(const Tile& tile) const {
  for (const Sweep::Carry& carry : sweep_.carries) {
    if (carry.last)
      copy_rows(tile, {carry.buffer}, is_backward() ? 0 : tile.launch.steps, carry.last, 0);
  }
}

void CpuSweep::run(const Tile& tile, Slice::Range steps) const {
  // The caller's poll must not run with subnormals flushed. Wide rows poll as they go, so there
  // each slice flushes for itself.
  poll_caller(tile);
  std::optional<FlushSubnormals> flush;
  if (!tile.is_wide) flush.emplace();

  const std::int64_t first = is_backward() ? steps.first + steps.count - 1 : steps.first;
  const RowSpan one_step{.step = first, .count = tile.samples};
  const Rounds each_step{.count = steps.count, .steps = direction_};
  // Wide rows are slow enough to poll at every step of a recurrence.
  const bool polls_each_step = tile.is_wide && sweep_.order != Sweep::Order::any;
  if (sweep_.order == Sweep::Order::whole ||
      (placement_.has_more_steps_than_samples() && !polls_each_step)) {
    const RowSpan one_sample{0, first, steps.count, direction_};
    run_rounds(tile, along_steps_, one_sample, {.count = tile.samples, .samples = 1});
  } else {
    run_rounds(tile, along_steps_, one_step, each_step);
  }
  run_rounds(tile, step_by_step_, one_step, each_step);
}

void CpuSweep::run_rounds(const Tile& tile, RoutineSpan routines, const RowSpan& rows,
                          const Rounds& rounds) const {
  if (routines.empty()) return;
  if (routines.size() == 1 && !tile.is_wide)
    return routines[0]->run_rounds(tile.worker, rows, rounds);
  for (std::int64_t round = 0; round < rounds.count; ++round) {
    const RowSpan span = rounds.rows_of(round, rows);
    if (tile.is_wide) {
      poll_caller(tile);
      run_in_slices(tile.worker, routines, span);
    } else {
      for (const RoutinePtr& routine : routines) routine->run(tile.worker, span, {});
    }
  }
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

void run_sweep_group(std::span<const CpuSweep> sweeps, Sweep::Order order, const Tile& tile,
                     std::int64_t chunk) {
  const std::int64_t steps = order == Sweep::Order::once ? 1 : tile.launch.steps;
  if (order == Sweep::Order::whole) chunk = steps;
  const std::int64_t chunks = divide_up(steps, chunk);
  for (const CpuSweep& sweep : sweeps) sweep.begin(tile);
  for (std::int64_t done = 0; done < chunks; ++done) {
    const std::int64_t first = chunk * (order == Sweep::Order::backward ? chunks - 1 - done : done);
    for (const CpuSweep& sweep : sweeps) sweep.run(tile, {first, std::min(chunk, steps - first)});
  }
  for (const CpuSweep& sweep : sweeps) sweep.end(tile);
}

}  // namespace spiketrace::cpu

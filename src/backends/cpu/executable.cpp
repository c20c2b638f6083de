// Runs a Program on the CPU's threads. A launch has three phases:
//
//   setup   What depends on shared ports alone, such as packing a matrix for the products. It is
//           repeated only when they have changed. The threads share the kernels.
//   sweeps  Samples do not depend on one another, so the batch is divided into *tiles* of a few
//           samples. One thread takes a tile through all the sweeps, with no barrier, and what one
//           sweep leaves for the next is still in that core's cache. See sweep.cpp.
//   finish  The sums over samples. The threads share the kernels.
//
// Threads share a kernel by each taking a *slice* of its result. No two add to one entry, and each
// adds in a fixed order, so the number of threads changes no bit.

#include "backends/cpu/executable.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "backends/cpu/bounds.h"
#include "backends/cpu/early_sum.h"
#include "backends/cpu/placement.h"
#include "backends/cpu/routine_maker.h"
#include "backends/cpu/sweep.h"
#include "base/flush_subnormals.h"

namespace spiketrace::cpu {
namespace {

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Program& program, Workspace& workspace)
      : program_(program),
        workspace_(workspace),
        placement_(program, workspace),
        groups_(group_sweeps(program)),
        sums_(sums_to_clear(program, program.finish)) {
    const Setting setting{program, workspace.pool.size(), workspace.memory};
    const RoutineMaker maker(setting, placement_.frames(), workspace.generates_code);
    std::vector<const Kernel*> setup, packings, finish;
    for (const Kernel& kernel : program.setup) {
      const kernel::Repack* packing = as_packing(kernel, program);
      if (packing != nullptr) {
        deferred_packings_.push_back(*packing);
        packings.push_back(&kernel);
      } else {
        setup.push_back(&kernel);
      }
    }
    for (const SweepGroup& group : groups_) {
      for (const Sweep& sweep : std::span(program.sweeps).subspan(group.first, group.count))
        sweeps_.emplace_back(sweep, group.order, maker, placement_, workspace);
    }
    for (const Kernel& kernel : program.finish) finish.push_back(&kernel);
    setup_ = maker.make_waves(setup);
    packing_ = maker.make_waves(packings);
    finish_ = maker.make_waves(finish, [&](const Kernel& kernel) {
      std::unique_ptr<EarlySum> sum = EarlySum::make(kernel, setting);
      finishers_.push_back({operands_of(kernel), sum.get()});
      return sum;
    });
    is_wide_ = std::ranges::any_of(sweeps_, &CpuSweep::has_wide_rows);
  }

  void run(const Launch& launch) override {
    const LaunchTimer timer(workspace_.workers[0].counters);
    // Once for all the kernels, unless the caller's code runs between them.
    std::optional<FlushSubnormals> flush;
    if (launch.poll == nullptr) flush.emplace();
    require_ports(program_, launch);
    placement_.bind(launch, plan_finish(launch));
    run_setup(launch);
    run_sweeps(launch);
    if (launch.after_sweeps != nullptr) (*launch.after_sweeps)();
    check_bounds(launch);
    run_finish(launch);
  }

  bool checks_bounds() const override { return true; }

 private:
  /// Marks the buffers that must last until the finish, for all samples at once.
  const Placement::Marks& plan_finish(const Launch& launch) {
    has_early_sum_ = false;
    is_read_in_finish_.assign(program_.buffers.size(), 0);
    for (const Bound& bound : launch.bounds) is_read_in_finish_[bound.ref.buffer] = 1;
    for (const auto& [operands, sum] : finishers_) {
      if (sum != nullptr && sum->choose_early(launch)) {
        has_early_sum_ = true;
        continue;
      }
      for (const KernelOperand& operand : operands) is_read_in_finish_[operand.ref.buffer] = 1;
    }
    return is_read_in_finish_;
  }

  /// Packing a matrix costs more than a few rows gain by it. So a small launch reads matrices that
  /// have just changed as they are, and leaves them to be packed by a later one. So does the setup.
  void run_setup(const Launch& launch) {
    constexpr std::int64_t kFewRows = 8;
    if (launch.shared_changed) {
      reads_plain_matrices_ = true;
      run_shared(setup_, launch);
      are_panels_stale_ = true;
    }
    const bool is_small = launch.samples * launch.steps <= kFewRows;
    reads_plain_matrices_ = launch.has_changing_matrices || (launch.shared_changed && is_small);
    if (are_panels_stale_ && !reads_plain_matrices_) {
      run_shared(packing_, launch);
      are_panels_stale_ = false;
    }
  }

  void run_sweeps(const Launch& launch) {
    if (sweeps_.empty() && !has_early_sum_) return;
    const std::int64_t tiles = divide_up(launch.samples, placement_.tile());
    workspace_.pool.run(tiles, [&](std::int64_t tile, int thread) {
      run_tile(workspace_.workers[thread], launch, tile * placement_.tile());
    });
  }

  void run_tile(Worker& worker, const Launch& launch, std::int64_t first_sample) {
    bind(worker, launch);
    placement_.enter_tile(worker, first_sample);
    const bool is_only_tile = placement_.tile() >= launch.samples;
    if (is_only_tile) enlist_idle_threads(worker, launch);
    const std::int64_t samples = std::min(placement_.tile(), launch.samples - first_sample);
    for (const SweepGroup& group : groups_) {
      run_sweep_group(std::span(sweeps_).subspan(group.first, group.count), group.order,
                      {worker, samples, launch, is_wide_}, placement_.chunk());
    }
    const FlushSubnormals flush;
    for (const Finisher& finisher : finishers_) {
      if (finisher.sum != nullptr) finisher.sum->sum_tile(worker, first_sample, samples);
    }
  }

  /// Lets `worker` share its kernels with the other threads, which have no tile of their own.
  void enlist_idle_threads(Worker& worker, const Launch& launch) {
    worker.idle_pool = &workspace_.pool;
    if (!is_wide_) return;
    for (Worker& other : workspace_.workers) {
      if (&other == &worker) continue;
      bind(other, launch);
      other.views = worker.views;
    }
  }

  void check_bounds(const Launch& launch) {
    if (launch.bounds.empty()) return;
    Worker& worker = workspace_.workers[0];
    bind(worker, launch);
    for (const Bound& bound : launch.bounds) {
      if (!holds(bound, program_, worker)) throw BoundExceeded();
    }
  }

  void run_finish(const Launch& launch) {
    for (const Ref sum : sums_)
      std::memset(placement_.views()[sum.buffer].data, 0, placement_.row_bytes(sum.buffer));
    run_shared(finish_, launch);
  }

  /// Runs the kernels of each wave side by side, each on as many threads as it can keep busy.
  void run_shared(const Waves& waves, const Launch& launch) {
    std::vector<Worker>& workers = workspace_.workers;
    for (const Routines& wave : waves) {
      bind(workers[0], launch);
      tasks_.clear();
      double work = 0;
      for (const RoutinePtr& routine : wave) {
        const std::int64_t slices = routine->slices(workers[0], workspace_.pool.size());
        for (std::int64_t slice = 0; slice < slices; ++slice)
          tasks_.emplace_back(routine.get(), Slice{slice, slices});
        work += routine->work(workers[0]);
      }
      const auto run_task = [&](std::int64_t task, int thread) {
        const FlushSubnormals flush;
        if (thread > 0) bind(workers[thread], launch);
        tasks_[task].first->run(workers[thread], {}, tasks_[task].second);
      };
      if (slices_for(work, workspace_.pool.size()) > 1) {
        workspace_.pool.run(std::ssize(tasks_), run_task);
      } else {
        for (std::int64_t task = 0; task < std::ssize(tasks_); ++task) run_task(task, 0);
      }
    }
  }

  /// Gives a worker the launch's sizes, and its views of the whole batch's buffers.
  void bind(Worker& worker, const Launch& launch) const {
    worker.samples = launch.samples;
    worker.steps = launch.steps;
    worker.views = placement_.views();
    worker.idle_pool = nullptr;
    worker.has_plain_matrices = reads_plain_matrices_;
    worker.catch_up = launch.catch_up;
    if (!reads_plain_matrices_) return;
    for (const kernel::Repack& packing : deferred_packings_) {
      worker.views[packing.out.buffer] = {.data = placement_.views()[packing.in.buffer].data,
                                          .is_plain = true};
    }
  }

  const Program& program_;
  Workspace& workspace_;
  Placement placement_;

  Waves setup_;
  /// The kernels that are left out of it, and their routines.
  std::vector<kernel::Repack> deferred_packings_;
  Waves packing_;
  bool are_panels_stale_ = false;
  /// Whether this launch reads the matrices themselves, in place of their panels.
  bool reads_plain_matrices_ = false;

  std::vector<CpuSweep> sweeps_;
  std::vector<SweepGroup> groups_;
  /// Whether any sweep has wide rows.
  bool is_wide_ = false;

  /// Those that start from zero in each launch.
  std::vector<Ref> sums_;
  Waves finish_;
  struct Finisher {
    std::vector<KernelOperand> operands;
    /// Its routine, if that can run early.
    EarlySum* sum;
  };
  /// For each kernel of the finish.
  std::vector<Finisher> finishers_;
  /// In this launch.
  Placement::Marks is_read_in_finish_;
  bool has_early_sum_ = false;
  /// Those of the present wave.
  std::vector<std::pair<Routine*, Slice>> tasks_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Program& program, Workspace& workspace) {
  return std::make_unique<CpuExecutable>(program, workspace);
}

}  // namespace spiketrace::cpu

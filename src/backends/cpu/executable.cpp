// Runs a Program on the CPU's threads. A launch has three phases:
//
//   setup   What depends on shared ports alone, such as packing a matrix for the products. It is
//           repeated only when they have changed. The threads share each kernel.
//   sweeps  Samples do not depend on one another, so the batch is divided into *tiles* of a few
//           samples. One thread takes a tile through all the sweeps, with no barrier, and what one
//           sweep leaves for the next is still in that core's cache. See sweep.cpp.
//   finish  The sums over samples. The threads share each kernel.
//
// Threads share a kernel by each taking a *slice* of its result. No two add to one entry, and each
// adds in a fixed order, so the number of threads changes no bit.

#include "backends/cpu/executable.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/bounds.h"
#include "backends/cpu/placement.h"
#include "backends/cpu/routine.h"
#include "backends/cpu/sweep.h"
#include "base/flush_subnormals.h"

namespace spiketrace::cpu {
namespace {

/// The kernel, if it packs a matrix into panels, and otherwise null.
const kernel::Repack* as_packing(const Kernel& kernel, const Program& program) {
  const auto* repack = std::get_if<kernel::Repack>(&kernel);
  if (repack == nullptr) return nullptr;
  const RowFormat& format = program.buffers[repack->out.buffer].format;
  return format.kind == RowFormat::Kind::panels ? repack : nullptr;
}

bool has_product(const std::vector<Kernel>& kernels) {
  return std::ranges::any_of(kernels, [](const Kernel& kernel) {
    return std::holds_alternative<kernel::Product>(kernel);
  });
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Program& program, Workspace& workspace)
      : program_(program),
        workspace_(workspace),
        placement_(program, workspace),
        may_defer_packing_(!has_product(program.setup)),
        sums_(sums_to_clear(program, program.finish)) {
    const Setting setting{program, workspace.pool.size(), workspace.memory};
    for (const Kernel& kernel : program.setup) {
      const kernel::Repack* packing = as_packing(kernel, program);
      if (packing != nullptr && may_defer_packing_) {
        deferred_packings_.push_back(*packing);
        packing_.push_back(prepare_any(kernel, setting));
      } else {
        setup_.push_back(prepare_any(kernel, setting));
      }
    }
    for (const Sweep& sweep : program.sweeps)
      sweeps_.emplace_back(sweep, setting, placement_, workspace);
    for (const Kernel& kernel : program.finish) finish_.push_back(prepare_any(kernel, setting));
    is_wide_ = std::ranges::any_of(sweeps_, &CpuSweep::has_wide_rows);
  }

  void run(const Launch& launch) override {
    const LaunchTimer timer(workspace_.workers[0].counters);
    require_ports(program_, launch);
    placement_.bind(launch);
    run_setup(launch);
    run_sweeps(launch);
    if (launch.after_sweeps != nullptr) (*launch.after_sweeps)();
    check_bounds(launch);
    run_finish(launch);
  }

  bool checks_bounds() const override { return true; }

 private:
  /// Packing a matrix costs more than a few rows gain by it. So a small launch reads matrices that
  /// have just changed as they are, and leaves them to be packed by a later one.
  void run_setup(const Launch& launch) {
    constexpr std::int64_t kFewRows = 8;
    if (launch.shared_changed) {
      run_shared(setup_, launch);
      are_panels_stale_ = true;
    }
    const bool is_small = launch.samples * launch.steps <= kFewRows;
    reads_plain_matrices_ = may_defer_packing_ && launch.shared_changed && is_small;
    if (are_panels_stale_ && !reads_plain_matrices_) {
      run_shared(packing_, launch);
      are_panels_stale_ = false;
    }
  }

  void run_sweeps(const Launch& launch) {
    if (sweeps_.empty()) return;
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
    for (const CpuSweep& sweep : sweeps_) sweep.run({worker, samples, launch, is_wide_});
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

  /// Runs kernels one after another, each on as many threads as it can keep busy.
  void run_shared(const Routines& routines, const Launch& launch) {
    std::vector<Worker>& workers = workspace_.workers;
    for (const RoutinePtr& routine : routines) {
      bind(workers[0], launch);
      const std::int64_t slices = routine->slices(workers[0], workspace_.pool.size());
      workspace_.pool.run(slices, [&](std::int64_t slice, int thread) {
        const FlushSubnormals flush;
        if (thread > 0) bind(workers[thread], launch);
        routine->run(workers[thread], {}, {slice, slices});
      });
    }
  }

  /// Gives a worker the launch's sizes, and its views of the whole batch's buffers.
  void bind(Worker& worker, const Launch& launch) const {
    worker.samples = launch.samples;
    worker.steps = launch.steps;
    worker.views = placement_.views();
    worker.idle_pool = nullptr;
    worker.has_plain_matrices = reads_plain_matrices_;
    if (!reads_plain_matrices_) return;
    for (const kernel::Repack& packing : deferred_packings_)
      worker.views[packing.out.buffer] = placement_.views()[packing.in.buffer];
  }

  const Program& program_;
  Workspace& workspace_;
  Placement placement_;

  Routines setup_;
  /// Whether packing can be left out of the setup, because nothing else there reads panels.
  bool may_defer_packing_;
  /// The kernels left out, and their routines.
  std::vector<kernel::Repack> deferred_packings_;
  Routines packing_;
  bool are_panels_stale_ = false;
  /// Whether this launch reads the matrices themselves, in place of their panels.
  bool reads_plain_matrices_ = false;

  std::vector<CpuSweep> sweeps_;
  /// Whether any sweep has wide rows.
  bool is_wide_ = false;

  /// Those that start from zero in each launch.
  std::vector<Ref> sums_;
  Routines finish_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Program& program, Workspace& workspace) {
  return std::make_unique<CpuExecutable>(program, workspace);
}

}  // namespace spiketrace::cpu

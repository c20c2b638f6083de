#include "backends/cpu/executable.h"

#include <cstring>
#include <utility>

#include "backends/cpu/descent.h"
#include "backends/cpu/lone_maps.h"
#include "backends/cpu/placement.h"
#include "backends/cpu/routine.h"
#include "base/flush_subnormals.h"

namespace spiketrace::cpu {
namespace {

using Routines = std::vector<RoutinePtr>;

struct SweepRoutines {
  Routines all;
  /// How many of the first can each take all the steps by itself.
  std::size_t lone = 0;
};

/// A thread is worth waking, at every step, for this many entries of a row.
constexpr std::int64_t kLeastShare = 8192;

/// Threads take tiles of samples through all the sweeps, so a sample's tapes stay in one core's
/// cache. Then they share each of the sums over samples.
class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Program& program, Team& team)
      : program_(program), team_(team), placement_(program, team) {
    for (RoutinePtr& routine : prepare_all(program.setup)) {
      const Kernel& kernel = program.setup[setup_.size() + packing_.size()];
      (packing_of(kernel) != nullptr ? packing_ : setup_).push_back(std::move(routine));
    }
    is_packed_last_ = std::ranges::none_of(program.setup, [](const Kernel& kernel) {
      return std::holds_alternative<kernel::Product>(kernel);
    });
    if (!is_packed_last_) setup_ = prepare_all(program.setup), packing_.clear();
    finish_ = prepare_all(program.finish);
    for (const Sweep& sweep : program.sweeps) {
      for (const RoutinePtr& routine : sweeps_.emplace_back(prepare_sweep(sweep)).all)
        is_wide_ = is_wide_ || routine->cut().width >= 2 * kLeastShare;
    }
    sums_ = sums_to_clear(program, program.finish);
  }

  void run(const Launch& launch) override {
    const LaunchTimer timer(team_.workers[0].counts);
    require_ports(program_, launch);
    placement_.bind(launch);
    prepare_shared(launch);
    if (!sweeps_.empty()) {
      team_.pool.run(divide_up(launch.samples, placement_.tile()),
                     [&](std::int64_t tile, int thread) {
                       run_tile(team_.workers[thread], launch, tile * placement_.tile());
                     });
    }
    if (launch.descends) {
      brief(team_.workers[0], launch);
      require_tame_sums(program_, team_.workers[0]);
    }
    for (const Ref sum : sums_)
      std::memset(placement_.places()[sum.buffer].data, 0, placement_.row_bytes(sum.buffer));
    run_shared(finish_, launch);
  }

  bool can_descend() const override { return sums_straight_into_ports(program_); }

 private:
  const kernel::Repack* packing_of(const Kernel& kernel) const {
    const auto* repack = std::get_if<kernel::Repack>(&kernel);
    return repack != nullptr &&
                   program_.buffers[repack->out.buffer].format.kind == RowFormat::Kind::panels
               ? repack
               : nullptr;
  }

  /// Matrices that have just changed are read as they are by a launch too small to repay packing.
  void prepare_shared(const Launch& launch) {
    constexpr std::int64_t kFewRows = 8;
    if (launch.shared_changed) run_shared(setup_, launch);
    needs_packing_ |= launch.shared_changed;
    reads_plain_matrices_ =
        is_packed_last_ && launch.shared_changed && launch.samples * launch.steps <= kFewRows;
    if (!reads_plain_matrices_ && std::exchange(needs_packing_, false))
      run_shared(packing_, launch);
  }

  Routines prepare_all(const std::vector<Kernel>& kernels) {
    const Setting setting{program_, team_.pool.size(), team_.memory};
    Routines routines;
    for (const Kernel& kernel : kernels) {
      routines.push_back(
          std::visit([&](const auto& kind) { return prepare(kind, setting); }, kernel));
    }
    return routines;
  }

  SweepRoutines prepare_sweep(const Sweep& sweep) {
    SweepRoutines routines{prepare_all(sweep.kernels)};
    if (sweep.order == Sweep::Order::any || sweep.order == Sweep::Order::once) return routines;
    const std::vector<bool> is_lone = find_lone_maps(program_, sweep);
    for (auto next = routines.all.begin(); const bool moves_up : is_lone) {
      if (moves_up) std::rotate(routines.all.begin() + routines.lone++, next, next + 1);
      ++next;
    }
    return routines;
  }

  void brief(Worker& worker, const Launch& launch) const {
    worker.samples = launch.samples;
    worker.steps = launch.steps;
    worker.places = placement_.places();
    worker.helpers = nullptr;
    worker.has_plain_matrices = reads_plain_matrices_;
    for (const Kernel& kernel : program_.setup) {
      if (const kernel::Repack* packing = reads_plain_matrices_ ? packing_of(kernel) : nullptr)
        worker.places[packing->out.buffer] = placement_.places()[packing->in.buffer];
    }
  }

  void run_shared(const Routines& routines, const Launch& launch) {
    for (const RoutinePtr& routine : routines) {
      brief(team_.workers[0], launch);
      const std::int64_t parts = routine->parts(team_.workers[0], team_.pool.size());
      team_.pool.run(parts, [&](std::int64_t part, int thread) {
        const FlushSubnormals flush;
        if (thread > 0) brief(team_.workers[thread], launch);
        routine->run(team_.workers[thread], {}, {part, parts});
      });
    }
  }

  void run_tile(Worker& worker, const Launch& launch, std::int64_t first) {
    brief(worker, launch);
    if (placement_.tile() >= launch.samples) worker.helpers = &team_.pool;
    placement_.enter_tile(worker, first);
    for (Worker& helper : team_.workers) {
      if (!is_wide_ || worker.helpers == nullptr || &helper == &worker) continue;
      brief(helper, launch);
      helper.places = worker.places;
    }
    for (std::size_t s = 0; s < sweeps_.size(); ++s) {
      if (!is_wide_) poll(worker, launch);
      run_sweep(worker, launch, s, std::min(placement_.tile(), launch.samples - first));
    }
  }

  static void poll(const Worker& worker, const Launch& launch) {
    if (worker.thread == 0 && launch.poll != nullptr) (*launch.poll)();
  }

  /// Kernels in a row that cut alike share one waking of the threads.
  void run_wide(Worker& worker, std::span<const RoutinePtr> routines, const Run& rows) const {
    while (!routines.empty()) {
      const Cut cut = routines.front()->cut();
      const auto end = std::ranges::find_if(
          routines, [&](const RoutinePtr& next) { return next->cut() != cut; });
      const auto run_part = [&](Worker& self, const Part& part) {
        const FlushSubnormals flush;
        for (auto routine = routines.begin(); routine != end; ++routine)
          (*routine)->run(self, rows, part);
      };
      const std::int64_t parts =
          worker.helpers == nullptr
              ? 1
              : std::min<std::int64_t>(cut.width / kLeastShare, team_.pool.size());
      if (parts > 1) {
        team_.pool.run(parts, [&](std::int64_t part, int thread) {
          run_part(team_.workers[thread], {part, parts});
        });
      } else {
        run_part(worker, {});
      }
      routines = {end, routines.end()};
    }
  }

  void run_sweep(Worker& worker, const Launch& launch, std::size_t index,
                 std::int64_t samples) const {
    const Sweep& sweep = program_.sweeps[index];
    std::optional<FlushSubnormals> flush;
    if (!is_wide_) flush.emplace();
    const auto run_some = [&](std::span<const RoutinePtr> routines, const Run& rows) {
      if (is_wide_) {
        poll(worker, launch);
        return run_wide(worker, routines, rows);
      }
      for (const RoutinePtr& routine : routines) routine->run(worker, rows, {});
    };
    const std::span<const RoutinePtr> all = sweeps_[index].all;
    const std::int64_t steps = sweep.order == Sweep::Order::once ? 1 : worker.steps;
    if (sweep.order == Sweep::Order::any && steps >= samples) {
      for (std::int64_t sample = 0; sample < samples; ++sample)
        run_some(all, {sample, 0, steps, 1});
      return;
    }
    const bool backward = sweep.order == Sweep::Order::backward;
    for (const Sweep::Carry& carry : sweep.carries) {
      for (std::int64_t sample = 0; sample < samples; ++sample) {
        std::memcpy(worker.row<std::byte>({carry.buffer}, sample, backward ? steps : 0),
                    worker.row<std::byte>(carry.initial, sample),
                    placement_.row_bytes(carry.buffer));
      }
    }
    const std::size_t lone = steps >= samples && !is_wide_ ? sweeps_[index].lone : 0;
    for (std::int64_t sample = 0; lone > 0 && sample < samples; ++sample)
      run_some(all.first(lone), {sample, backward ? steps - 1 : 0, steps, backward ? -1 : 1});
    for (std::int64_t t = 0; lone < all.size() && t < steps; ++t)
      run_some(all.subspan(lone), {0, backward ? steps - 1 - t : t, samples});
    for (const Sweep::Carry& carry : sweep.carries) {
      for (std::int64_t sample = 0; carry.last && sample < samples; ++sample) {
        std::memcpy(worker.row<std::byte>(carry.last, sample),
                    worker.row<std::byte>({carry.buffer}, sample, backward ? 0 : steps),
                    placement_.row_bytes(carry.buffer));
      }
    }
  }

  const Program& program_;
  Team& team_;
  Placement placement_;
  Routines setup_, packing_, finish_;
  /// Whether nothing else in the setup reads a packed matrix.
  bool is_packed_last_ = false;
  bool needs_packing_ = false, reads_plain_matrices_ = false;
  std::vector<SweepRoutines> sweeps_;
  std::vector<Ref> sums_;
  /// Whether threads could share a single row.
  bool is_wide_ = false;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Program& program, Team& team) {
  return std::make_unique<CpuExecutable>(program, team);
}

}  // namespace spiketrace::cpu

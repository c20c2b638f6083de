#include "backends/cpu/executable.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "backends/cpu/lone_maps.h"
#include "backends/cpu/routine.h"
#include "base/dispatch.h"
#include "base/fail.h"
#include "base/flush_subnormals.h"
#include "base/strided.h"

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
      : program_(program),
        team_(team),
        is_carried_(program.buffers.size()),
        places_(program.buffers.size()),
        offsets_(program.buffers.size()) {
    for (const Buffer& buffer : program.buffers) {
      row_bytes_.push_back(padded_row_bytes(buffer.format, program.dtype));
      if (buffer.storage == Storage::shared && buffer.port.empty()) allocate_shared(buffer);
    }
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
      sweeps_.push_back(prepare_sweep(sweep));
      for (const Sweep::Carry& carry : sweep.carries) is_carried_[carry.buffer] = true;
      for (const Kernel& kernel : sweep.kernels) {
        const auto* product = std::get_if<kernel::Product>(&kernel);
        if (product != nullptr && product->x.values && !product->connection &&
            sweep.order != Sweep::Order::any)
          steps_densely_ = true;
      }
    }
    for (const SweepRoutines& sweep : sweeps_) {
      for (const RoutinePtr& routine : sweep.all)
        is_wide_ = is_wide_ || routine->cut().width >= 2 * kLeastShare;
    }
    for (const Kernel& kernel : program.finish) {
      std::visit([&](const auto& kind) { note_sum(kind); }, kernel);
    }
  }

  void run(const Launch& launch) override {
    const LaunchTimer timer(team_.workers[0].counts);
    require_ports(program_, launch);
    bind(launch);
    prepare_shared(launch);
    if (!sweeps_.empty()) {
      team_.pool.run(divide_up(launch.samples, tile_), [&](std::int64_t tile, int thread) {
        run_tile(team_.workers[thread], launch, tile * tile_);
      });
    }
    if (launch.descends) require_tame_sums(launch);
    for (const std::int32_t sum : sums_) std::memset(places_[sum].data, 0, row_bytes_[sum]);
    run_shared(finish_, launch);
  }

  bool can_descend() const override {
    return std::ranges::all_of(program_.finish, [&](const Kernel& kernel) {
      const auto* outer = std::get_if<kernel::Outer>(&kernel);
      const auto* total = std::get_if<kernel::Total>(&kernel);
      const Ref sum = outer != nullptr ? outer->sum : total != nullptr ? total->sum : Ref{};
      return sum && !program_.buffers[sum.buffer].port.empty() &&
             (outer != nullptr ? outer->rows : total->rows) != Storage::shared;
    });
  }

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

  /// Refuses operands that could make a sum overflow, while the sums are still untouched.
  void require_tame_sums(const Launch& launch) {
    Worker& worker = team_.workers[0];
    brief(worker, launch);
    const auto check = [&](Ref ref, Storage rows, double bound = 1e15) {
      for (std::int64_t row = 0;
           ref && row < launch.samples * (rows == Storage::block ? launch.steps : 1); ++row) {
        with_real_type(program_.dtype, [&]<class T>(T) {
          const T* const values = worker.row<T>(ref, row % launch.samples, row / launch.samples);
          if (!std::all_of(values, values + program_.buffers[ref.buffer].format.width,
                           [&](T value) { return std::abs(value) < bound; }))
            fail<DivergenceError>(
                "the loss or the gradient is NaN or huge, so the parameters were not updated. "
                "Lower the learning rate, or scale the inputs or initial weights down");
        });
      }
    };
    // The loss is among the results that the caller would refuse, too late.
    for (std::int32_t b = 0; b < std::ssize(program_.buffers); ++b) {
      const Buffer& buffer = program_.buffers[b];
      if (!buffer.port.empty() && buffer.storage == Storage::block && buffer.format == RowFormat{})
        check({b}, Storage::block, HUGE_VAL);
    }
    for (const Kernel& kernel : program_.finish) {
      if (const auto* outer = std::get_if<kernel::Outer>(&kernel))
        check(outer->g, outer->rows), check(outer->x.values, outer->rows);
      if (const auto* total = std::get_if<kernel::Total>(&kernel)) check(total->in, total->rows);
    }
  }

  void allocate_shared(const Buffer& buffer) {
    std::byte* data = shared_.emplace_back(team_.memory).reserve(row_bytes_.back());
    places_[row_bytes_.size() - 1].data = data;
    if (!buffer.values) return;
    const std::int64_t stride = buffer.values->size() == 1 ? 0 : 1;
    convert({buffer.values->bytes().data(), DType::float64, {buffer.format.width}, {stride}},
            program_.dtype, data);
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

  /// A sum that is no port starts from zero in each launch.
  template <class Kind>
  void note_sum(const Kind& kernel) {
    if constexpr (requires { kernel.sum; }) {
      if (kernel.sum && program_.buffers[kernel.sum.buffer].port.empty())
        sums_.push_back(kernel.sum.buffer);
    }
  }

  /// No result depends on this choice.
  std::int64_t choose_tile(const Launch& launch) const {
    constexpr std::int64_t kDenseRows = 18;
    constexpr std::int64_t kTapeBytes = 512 << 10;
    std::int64_t bytes_per_step = kLine;
    for (std::size_t i = 0; i < row_bytes_.size(); ++i) {
      if (program_.buffers[i].storage >= Storage::block) bytes_per_step += row_bytes_[i];
    }
    const std::int64_t wanted =
        std::max(steps_densely_ ? kDenseRows : 1, kTapeBytes / bytes_per_step / launch.steps);
    // A launch too small to fill one tile is not worth waking a thread for.
    if (wanted >= 8 * launch.samples && !steps_densely_) return launch.samples;
    return divide_up(launch.samples,
                     round_up(divide_up(launch.samples, wanted), team_.pool.size()));
  }

  void bind(const Launch& launch) {
    // Buffers a multiple of 4 KiB apart would make loads wait for unrelated stores.
    constexpr std::int64_t kStagger = 5 * kLine;
    tile_ = choose_tile(launch);
    tile_bytes_ = 0;
    std::int64_t arena_bytes = 0;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const Storage storage = program_.buffers[i].storage;
      if (!program_.buffers[i].port.empty()) {
        places_[i] = place_of_port(i, launch);
      } else if (storage != Storage::shared) {
        std::int64_t steps = storage == Storage::rolling ? 2 : 1;
        const bool has_steps = storage == Storage::block || storage == Storage::tape;
        // With no spare row, the sums over a block's rows find them evenly spaced.
        if (has_steps) steps = launch.steps + (is_carried_[i] || storage == Storage::tape ? 1 : 0);
        places_[i] = {nullptr, bytes_for(1, steps, row_bytes_[i]),
                      has_steps || steps > 1 ? row_bytes_[i] : 0,
                      storage == Storage::rolling ? 1 : -1};
        std::int64_t& end = is_tiled(i) ? tile_bytes_ : arena_bytes;
        offsets_[i] = end;
        end +=
            round_up(bytes_for(is_tiled(i) ? tile_ : launch.samples, steps, row_bytes_[i]), kLine) +
            kStagger;
      }
    }
    std::byte* arena = team_.arena.reserve(arena_bytes);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (places_[i].data == nullptr && !is_tiled(i)) places_[i].data = arena + offsets_[i];
    }
  }

  bool is_tiled(std::size_t buffer) const {
    return program_.buffers[buffer].storage > Storage::block;
  }

  Place place_of_port(std::size_t index, const Launch& launch) const {
    const Buffer& buffer = program_.buffers[index];
    const auto& array = static_cast<const CpuArray&>(*launch.ports[index]);
    const bool has_samples = buffer.storage != Storage::shared;
    const bool has_steps = buffer.storage == Storage::block;
    const HostRows& rows = array.rows();
    return {rows.data, has_samples ? rows.sample_stride : 0, has_steps ? rows.step_stride : 0};
  }

  void brief(Worker& worker, const Launch& launch) const {
    worker.samples = launch.samples;
    worker.steps = launch.steps;
    worker.places = places_;
    worker.helpers = nullptr;
    worker.has_plain_matrices = reads_plain_matrices_;
    for (const Kernel& kernel : program_.setup) {
      if (const kernel::Repack* packing = reads_plain_matrices_ ? packing_of(kernel) : nullptr)
        worker.places[packing->out.buffer] = places_[packing->in.buffer];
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
    if (tile_ >= launch.samples) worker.helpers = &team_.pool;
    std::byte* tile = worker.tile.reserve(tile_bytes_);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      Place& place = worker.places[i];
      place.data = is_tiled(i) ? tile + offsets_[i] : place.data + first * place.sample_stride;
    }
    for (Worker& helper : team_.workers) {
      if (!is_wide_ || worker.helpers == nullptr || &helper == &worker) continue;
      brief(helper, launch);
      helper.places = worker.places;
    }
    for (std::size_t s = 0; s < sweeps_.size(); ++s) {
      if (!is_wide_) poll(worker, launch);
      run_sweep(worker, launch, s, std::min(tile_, launch.samples - first));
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
                    worker.row<std::byte>(carry.initial, sample), row_bytes_[carry.buffer]);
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
                    row_bytes_[carry.buffer]);
      }
    }
  }

  const Program& program_;
  Team& team_;
  Routines setup_, packing_, finish_;
  /// Whether nothing else in the setup reads a packed matrix.
  bool is_packed_last_ = false;
  bool needs_packing_ = false, reads_plain_matrices_ = false;
  std::vector<SweepRoutines> sweeps_;
  std::vector<Memory> shared_;
  std::vector<std::int32_t> sums_;
  /// Whether a product of reals lies inside a recurrence, where only a wide tile can share weights.
  bool steps_densely_ = false;
  /// Whether threads could share a single row.
  bool is_wide_ = false;

  /// By buffer.
  std::vector<std::int64_t> row_bytes_;
  std::vector<bool> is_carried_;
  std::vector<Place> places_;
  std::vector<std::int64_t> offsets_;
  /// The samples and bytes of a tile, in this launch.
  std::int64_t tile_ = 1;
  std::int64_t tile_bytes_ = 0;
};

}  // namespace

Team::Team(int threads) : pool(threads) {
  for (int thread = 0; thread < threads; ++thread) workers.emplace_back(thread, memory);
}

CpuArray::CpuArray(const ArrayShape& shape, MemoryUse& use) : Array(shape), memory_(use) {
  const std::int64_t row = padded_row_bytes(shape.format, shape.dtype);
  std::byte* data = memory_.reserve(bytes_for(shape.samples, shape.steps, row));
  rows_ = {data, shape.steps * row, row};
}

void CpuArray::clear() { std::memset(memory_.data(), 0, memory_.size()); }

std::unique_ptr<Executable> make_executable(const Program& program, Team& team) {
  return std::make_unique<CpuExecutable>(program, team);
}

}  // namespace spiketrace::cpu

#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/worker.h"

namespace spiketrace::cpu {

/// How threads can share one row of a kernel's result, each taking some of its entries.
struct Slicing {
  /// Every kernel is sliced at multiples of this, so a thread's entries are the same in all.
  static constexpr std::int64_t kUnit = 128;

  /// 0 if they cannot.
  std::int64_t width = 0;
  /// Whether a slice also reads entries that are not its own, and so must wait for the others.
  bool reads_all = false;

  bool operator==(const Slicing&) const = default;
};

/// Splitting less work than this many multiply-adds costs more than it saves.
inline constexpr std::int64_t kWorkPerSlice = 1 << 15;

inline std::int64_t slices_for(double work, int threads) {
  return static_cast<std::int64_t>(std::clamp<double>(work / kWorkPerSlice, 1, threads));
}

/// A kernel, made ready to run on this processor and in the program's real type.
class Routine {
 public:
  virtual ~Routine() = default;
  /// Outside sweeps, threads share the kernels. This is about how many multiply-adds one has, or 0
  /// if it cannot be sliced.
  virtual double work(const Worker& /*launch*/) const { return 0; }
  /// How many slices are worth having.
  virtual std::int64_t slices(const Worker& launch, int threads) const {
    return slices_for(work(launch), threads);
  }
  /// Inside sweeps, they share only wide rows.
  virtual Slicing slicing() const { return {}; }
  /// Sums over rows take them all, and ignore `rows`.
  virtual void run(Worker& worker, const RowSpan& rows, const Slice& slice) = 0;
  /// Generated code has this loop inside it.
  virtual void run_rounds(Worker& worker, const RowSpan& rows, const Rounds& rounds) {
    for (std::int64_t round = 0; round < rounds.count; ++round)
      run(worker, rounds.rows_of(round, rows), {});
  }
};

using RoutinePtr = std::unique_ptr<Routine>;
using Routines = std::vector<RoutinePtr>;

/// What a routine is made for.
struct Setting {
  const RowFormat& format(Ref ref) const { return program.buffers[ref.buffer].format; }

  const Program& program;
  int threads;
  MemoryUse& memory;
};

RoutinePtr prepare(const kernel::Map& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Gather& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Reduce& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Pool& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Unpool& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Interleave& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Repack& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Total& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Product& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Outer& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::PatchProduct& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::PatchOuter& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::PatchBack& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::SynapseTrace& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Plasticity& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Splice& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Noise& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Delay& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::DelayBack& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::DelaySum& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Remember& kernel, const Setting& setting);

/// What runs just before a product whose matrix is lazy.
RoutinePtr prepare_catch_up(const kernel::Product& kernel);

/// For those with a connection.
RoutinePtr prepare_sparse(const kernel::Product& kernel, const Setting& setting);
RoutinePtr prepare_sparse(const kernel::Outer& kernel, const Setting& setting);
RoutinePtr prepare_sparse(const kernel::SynapseTrace& kernel, const Setting& setting);

/// Instantiates a routine for the program's real type.
template <template <class> class Kind, class Base = Routine>
std::unique_ptr<Base> make_routine(const auto& kernel, const Setting& setting) {
  if (setting.program.dtype == DType::float32)
    return std::make_unique<Kind<float>>(kernel, setting);
  return std::make_unique<Kind<double>>(kernel, setting);
}

}  // namespace spiketrace::cpu

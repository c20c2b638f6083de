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
  /// Whether a slice also reads entries that are not its own.
  bool reads_all = false;

  bool operator==(const Slicing&) const = default;
};

/// A kernel, made ready to run on this processor and in the program's real type.
class Routine {
 public:
  virtual ~Routine() = default;
  /// Outside sweeps, threads share one kernel. This says how many slices are worth having.
  virtual std::int64_t slices(const Worker& /*launch*/, int /*threads*/) const { return 1; }
  /// Inside sweeps, they share only wide rows.
  virtual Slicing slicing() const { return {}; }
  /// Sums over rows take them all, and ignore `rows`.
  virtual void run(Worker& worker, const RowSpan& rows, const Slice& slice) = 0;
};

/// Splitting less work than this many multiply-adds costs more than it saves.
inline constexpr std::int64_t kWorkPerSlice = 1 << 15;

inline std::int64_t slices_for(double work, int threads) {
  return static_cast<std::int64_t>(std::clamp<double>(work / kWorkPerSlice, 1, threads));
}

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
RoutinePtr prepare(const kernel::Repack& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Total& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Product& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Outer& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::SynapseTrace& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Plasticity& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Splice& kernel, const Setting& setting);
RoutinePtr prepare(const kernel::Noise& kernel, const Setting& setting);

inline RoutinePtr prepare_any(const Kernel& kernel, const Setting& setting) {
  return std::visit([&](const auto& kind) { return prepare(kind, setting); }, kernel);
}

/// For those with a connection.
RoutinePtr prepare_sparse(const kernel::Product& kernel, const Setting& setting);
RoutinePtr prepare_sparse(const kernel::Outer& kernel, const Setting& setting);
RoutinePtr prepare_sparse(const kernel::SynapseTrace& kernel, const Setting& setting);

/// Instantiates a routine for the program's real type.
template <template <class> class Kind, class KernelKind>
RoutinePtr make_routine(const KernelKind& kernel, const Setting& setting) {
  if (setting.program.dtype == DType::float32)
    return std::make_unique<Kind<float>>(kernel, setting);
  return std::make_unique<Kind<double>>(kernel, setting);
}

}  // namespace spiketrace::cpu

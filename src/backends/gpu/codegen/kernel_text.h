#pragma once

#include "backends/gpu/codegen/on_chip.h"
#include "backends/gpu/compiler.h"

namespace spiketrace::gpu {

/// The loops of one kernel, with a barrier between its phases.
struct KernelDraft {
  std::vector<const Loop*> loops() const;
  std::set<std::int32_t> regions() const;

  Grid grid = Grid::one;
  std::int64_t lanes = 0;
  /// Whether a row may be spread over several work-groups. It then has one phase.
  bool is_spread = false;
  /// If it is not `once`, the kernel goes through all the steps itself.
  Sweep::Order order = Sweep::Order::once;
  Phase before;
  std::vector<Phase> phases;
  Phase after;
  std::map<std::int32_t, OnChip> on_chip;
};

/// One of a kernel's arguments, after the leading ones.
struct KernelArgument {
  enum class Kind : std::uint8_t { port_memory, port_steps, offset };

  static constexpr const char* kLeading =
      "i64 samples, i64 steps, i64 step, i64 spread, GLOBAL char* constants, GLOBAL char* own, "
      "GLOBAL char* arena, GLOBAL u64* counters";
  static constexpr std::int64_t kLeadingCount = 8;

  Kind kind = Kind::offset;
  std::int32_t region = 0;
};

/// How many arguments a kernel with these regions cannot do without.
std::int64_t least_arguments(const std::set<std::int32_t>& regions, const Layout& layout);

struct KernelText {
  KernelSource source;
  std::vector<KernelArgument> arguments;
};

/// It names regions in order of appearance, and takes their offsets as arguments as far as there is
/// room. So the same work has the same text in any program, and is compiled once.
KernelText write_kernel(const KernelDraft& draft, Layout& layout, std::int64_t most_arguments);

}  // namespace spiketrace::gpu

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backends/gpu/layout.h"

namespace spiketrace::gpu {

/// One generated kernel. Its arguments are kLeadingArguments, and then each port's memory, with its
/// number of steps if it has steps.
struct KernelPlan {
  /// Each of these rows has its own work-groups.
  enum class Grid : std::uint8_t { one, samples, samples_and_steps };
  static constexpr const char* kLeadingArguments =
      "i64 samples, i64 steps, i64 step, i64 spread, GLOBAL char* constants, GLOBAL char* own, "
      "GLOBAL char* arena, GLOBAL u64* counters";
  static constexpr std::int64_t kLeadingCount = 8;

  std::string name;
  Grid grid = Grid::one;
  std::int64_t lanes = 0;
  /// The sizes of its loops, where a row may be spread over several groups. Empty where barriers
  /// hold it to one.
  std::vector<Extent> sizes;
  std::set<std::int32_t> ports;
};

/// Kernels to launch once, or once for each step in this order.
struct Round {
  Sweep::Order order = Sweep::Order::once;
  std::vector<KernelPlan> kernels;
};

/// A program as kernels. A narrow sweep is one kernel, in which a work-group takes a sample through
/// the whole block. A wide one is cut at each barrier, so that many groups can share a row.
struct Plan {
  /// `lanes` is the size of every work-group, and is otherwise chosen for each kernel.
  Plan(const Program& program, const DriverInfo& device, std::optional<int> lanes, bool is_guarded);

  bool has_kernels() const { return !setup.empty() || !sweeps.empty() || !finish.empty(); }

  Layout layout;
  std::string source;
  std::vector<Round> setup, sweeps, finish;
  /// Why the device cannot run it, if it cannot.
  std::string obstacle;
};

/// What each kernel's source begins with.
std::string preamble(DType dtype);

}  // namespace spiketrace::gpu

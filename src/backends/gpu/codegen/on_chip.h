#pragma once

#include <set>

#include "backends/gpu/codegen/stages.h"

// Main memory is hundreds of cycles away, and a step of a recurrence can do nothing while it waits.
// So a row that only one kernel sees stays on the chip: in registers, if each entry is touched by
// one thread alone, and otherwise in the work-group's memory.
namespace spiketrace::gpu {

/// The most entries of a row that one thread holds in registers.
inline constexpr std::int64_t kMostHeld = 4;

/// Whether a group of `lanes` threads runs the loop with its passes unrolled, as registers need.
bool is_held(const Loop& loop, std::int64_t lanes);

/// Makes a recurrence work on copies of the rows that others see too, so that those copies can stay
/// on the chip. What it writes is then copied out, and what it reads is copied in early.
void work_on_copies(Stage& recurrence, std::int64_t lanes, LoopWriter& out);

/// Where a row stays.
struct OnChip {
  bool is_in_registers = false;
  std::string type;
  /// Of the array that is declared for one row.
  std::int64_t entries = 0;
};

/// By region. `loops` are those of a kernel whose work-groups each have a row to themselves, and
/// `candidates` are the regions that no other launch sees.
std::map<std::int32_t, OnChip> keep_on_chip(const std::vector<const Loop*>& loops,
                                            const std::set<std::int32_t>& candidates,
                                            std::int64_t lanes, const Layout& layout,
                                            std::int64_t real_bytes);

}  // namespace spiketrace::gpu

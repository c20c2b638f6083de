#include "backends/gpu/codegen/on_chip.h"

#include <algorithm>
#include <utility>

namespace spiketrace::gpu {
namespace {

/// OpenCL promises a work-group 32 KiB, and several groups should fit a GPU's core.
constexpr std::int64_t kGroupBytes = 24 << 10;

/// How some loops use one region.
struct Usage {
  void note(const Loop& loop, const Operand& operand, std::int64_t lanes) {
    if (operand.form == Operand::Form::space) return;
    shifts.insert(operand.ref.shift);
    if (!operand.may_be_on_chip()) {
      is_read_in_place = true;
      is_written_in_place |= operand.writes;
      return;
    }
    (operand.writes ? is_written : is_read) = true;
    is_all_held &= operand.form == Operand::Form::own && is_held(loop, lanes);
    most_passes = std::max(most_passes, loop.size.fixed);
    type = operand.type;
  }

  /// Through operands that may be on the chip.
  bool is_read = false, is_written = false;
  /// Through those that must be in main memory.
  bool is_read_in_place = false, is_written_in_place = false;
  bool is_all_held = true;
  std::int64_t most_passes = 0;
  std::string type;
  std::set<std::int32_t> shifts;
};

class Copier {
 public:
  Copier(Stage& stage, std::int64_t lanes, LoopWriter& out)
      : stage_(stage), lanes_(lanes), out_(out) {}

  void run() {
    std::map<std::int32_t, Usage> usages;
    for (const Loop& loop : stage_.loops) {
      for (const Operand& operand : loop.operands)
        usages[operand.ref.buffer].note(loop, operand, lanes_);
    }
    std::vector<Loop> each_step;
    for (const auto& [region, usage] : usages) {
      if (!usage.is_read || usage.is_written_in_place || !out_.is_buffer({region})) continue;
      if (usage.is_written) {
        copy_out(region, usage);
      } else if (usage.is_all_held) {
        copy_in(region, usage, each_step);
      }
    }
    stage_.before = redirected(std::move(stage_.before), written_);
    stage_.after = redirected(std::move(stage_.after), written_);
    std::ranges::move(invariant_, std::back_inserter(stage_.before));
    written_.merge(read_);
    std::ranges::move(redirected(std::move(stage_.loops), written_), std::back_inserter(each_step));
    stage_.loops = std::move(each_step);
  }

 private:
  using Copies = std::map<Ref, Ref>;

  Loop copy(Ref from, Ref to) {
    out_.copy(from, to);
    return std::move(std::exchange(out_.loops, {}).front());
  }

  bool is_carried(std::int32_t region) const {
    return std::ranges::any_of(stage_.before, [&](const Loop& loop) {
      return loop.operands.front().ref.buffer == region;
    });
  }

  void copy_out(std::int32_t region, const Usage& usage) {
    const Region original = out_.layout[region];
    const bool would_fit = usage.is_all_held || 4 * original.row_bytes <= kGroupBytes;
    if (!original.has_steps() || !would_fit) return;
    const Storage storage = is_carried(region) ? Storage::rolling : Storage::scratch;
    const std::int32_t twin = out_.layout.add_rows(storage, original.row_bytes).buffer;
    for (const std::int32_t shift : {0, 1}) written_[{region, shift}] = {twin, shift};
  }

  void copy_in(std::int32_t region, const Usage& usage, std::vector<Loop>& each_step) {
    // Each takes a register for the whole sweep, or for most of a step.
    constexpr std::int64_t kMostRegisters = 32;
    const Region original = out_.layout[region];
    for (const std::int32_t shift : usage.shifts) {
      registers_ += (usage.most_passes + lanes_ - 1) / lanes_;
      if (registers_ > kMostRegisters || is_carried(region)) return;
      const Ref twin = out_.layout.add_rows(Storage::scratch, original.row_bytes);
      read_[{region, shift}] = twin;
      (original.has_steps() ? each_step : invariant_).push_back(copy({region, shift}, twin));
    }
  }

  /// A loop that writes a copy is followed by one that writes the original.
  std::vector<Loop> redirected(std::vector<Loop> loops, const Copies& copies) {
    std::vector<Loop> result;
    for (Loop& loop : loops) {
      Copies changed;
      for (Operand& operand : loop.operands) {
        const auto found = copies.find(operand.ref);
        if (found == copies.end() || !operand.may_be_on_chip()) continue;
        if (operand.writes) changed.insert(*found);
        operand.ref = found->second;
      }
      result.push_back(std::move(loop));
      for (const auto& [original, twin] : changed) result.push_back(copy(twin, original));
    }
    return result;
  }

  Stage& stage_;
  std::int64_t lanes_;
  LoopWriter& out_;
  /// By original.
  Copies written_, read_;
  /// Copies of what is the same at every step.
  std::vector<Loop> invariant_;
  std::int64_t registers_ = 0;
};

}  // namespace

bool is_held(const Loop& loop, std::int64_t lanes) {
  return loop.is_one_pass && loop.size.is_fixed() && loop.size.fixed <= kMostHeld * lanes;
}

void work_on_copies(Stage& recurrence, std::int64_t lanes, LoopWriter& out) {
  Copier(recurrence, lanes, out).run();
}

std::map<std::int32_t, OnChip> keep_on_chip(const std::vector<const Loop*>& loops,
                                            const std::set<std::int32_t>& candidates,
                                            std::int64_t lanes, const Layout& layout,
                                            std::int64_t real_bytes) {
  std::map<std::int32_t, Usage> usages;
  for (const Loop* loop : loops) {
    for (const Operand& operand : loop->operands) {
      if (candidates.contains(operand.ref.buffer))
        usages[operand.ref.buffer].note(*loop, operand, lanes);
    }
  }
  std::map<std::int32_t, OnChip> kept;
  std::multimap<std::int64_t, std::int32_t> smallest_first;
  for (const auto& [region, usage] : usages) {
    if (usage.is_read_in_place) continue;
    if (usage.is_all_held) {
      kept[region] = {true, usage.type, (usage.most_passes + lanes - 1) / lanes};
    } else {
      const bool is_rolling = layout[region].storage == Storage::rolling;
      smallest_first.emplace((is_rolling ? 2 : 1) * layout[region].row_bytes, region);
    }
  }
  for (std::int64_t used = 0; const auto& [bytes, region] : smallest_first) {
    used += rounded_up(bytes, 16);
    if (used > kGroupBytes) break;
    const std::string& type = usages[region].type;
    kept[region] = {false, type, layout[region].row_bytes / (type == "real" ? real_bytes : 4)};
  }
  return kept;
}

}  // namespace spiketrace::gpu

#include "backends/cpu/chunks.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/memory.h"

namespace spiketrace::cpu {

std::vector<SweepGroup> group_sweeps(const Program& program) {
  using Order = Sweep::Order;
  const std::vector<Sweep>& sweeps = program.sweeps;
  std::vector<SweepGroup> groups;
  for (std::size_t s = 0; s < sweeps.size(); ++s) {
    // A sweep in any order goes the way of the next recurrence, which it feeds.
    const auto next = std::find_if(sweeps.begin() + s, sweeps.end(),
                                   [](const Sweep& sweep) { return sweep.order != Order::any; });
    const bool feeds_recurrence =
        next != sweeps.end() && next->order != Order::once && next->order != Order::whole;
    Order order = sweeps[s].order;
    if (order == Order::any && feeds_recurrence) order = next->order;
    const bool can_join = !groups.empty() && groups.back().order != Order::whole;
    if (order == Order::any) order = can_join ? groups.back().order : Order::forward;
    if (!can_join || groups.back().order != order) groups.push_back({s, 0, order});
    ++groups.back().count;
  }
  return groups;
}

std::int64_t chunk_steps(const Program& program) {
  constexpr std::int64_t kShort = 32;
  constexpr std::int64_t kLong = 256;
  const auto bytes_of = [&](Ref ref) {
    return row_bytes(program.buffers[ref.buffer].format, program.dtype);
  };
  std::int64_t steps = kShort;
  for (const Sweep& sweep : program.sweeps) {
    for (const Kernel& kernel : sweep.kernels) {
      // A convolution has work enough in one step, and its rows would soon fill the caches.
      if (const auto* patches = std::get_if<kernel::PatchProduct>(&kernel))
        steps = std::clamp<std::int64_t>(kFirstCacheBytes / bytes_of(patches->out), 1, steps);
      // A larger matrix does not stay in the second cache, and must serve many rows each time it is
      // read.
      const auto* product = std::get_if<kernel::Product>(&kernel);
      if (sweep.order != Sweep::Order::any || product == nullptr || !product->matrix) continue;
      if (bytes_of(product->matrix) > kSecondCacheBytes) return kLong;
    }
  }
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(steps));
}

std::vector<TapeLife> find_tape_lives(const Program& program) {
  struct Use {
    const Sweep* first_sweep = nullptr;
    const SweepGroup* first_group = nullptr;
  };
  std::vector<Use> uses(program.buffers.size());
  std::vector<TapeLife> lives(program.buffers.size(), TapeLife::block);
  for (const SweepGroup& group : group_sweeps(program)) {
    for (const Sweep& sweep : std::span(program.sweeps).subspan(group.first, group.count)) {
      // A recurrence's rows reach from one chunk into the next.
      for (const Sweep::Carry& carry : sweep.carries) uses[carry.buffer] = {&sweep, nullptr};
      for (const Kernel& kernel : sweep.kernels) {
        for (const KernelOperand& operand : operands_of(kernel)) {
          const std::int32_t buffer = operand.ref.buffer;
          if (program.buffers[buffer].storage != Storage::tape) continue;
          Use& use = uses[buffer];
          if (use.first_sweep == nullptr) use = {&sweep, &group};
          const bool stays_in_sweep = use.first_sweep == &sweep && sweep.order == Sweep::Order::any;
          const TapeLife in_group = stays_in_sweep ? TapeLife::call : TapeLife::chunk;
          lives[buffer] = use.first_group == &group ? in_group : TapeLife::block;
        }
      }
    }
  }
  return lives;
}

}  // namespace spiketrace::cpu

#include "compiler/lowering/listed_input.h"

#include <algorithm>

#include "compiler/block_task.h"
#include "graph/step.h"

namespace spiketrace {
namespace {

/// The left operand of a kernel that can take it listed.
Events* listable_operand(Kernel& kernel) {
  const auto if_dense = [](auto* kind) { return kind->connection ? nullptr : &kind->x; };
  if (auto* product = std::get_if<kernel::Product>(&kernel)) return if_dense(product);
  if (auto* outer = std::get_if<kernel::Outer>(&kernel)) return if_dense(outer);
  if (auto* trace = std::get_if<kernel::SynapseTrace>(&kernel)) return if_dense(trace);
  return nullptr;
}

/// All that a program does with its input.
struct InputUses {
  InputUses(Program& program, Ref given) : input(given) {
    for (Sweep& sweep : program.sweeps) {
      for (Kernel& kernel : sweep.kernels) note(program, kernel);
    }
    for (Kernel& kernel : program.finish) note(program, kernel);
  }

  void note(const Program& program, Kernel& kernel) {
    auto uses = std::ranges::count(operands_of(kernel), input, &KernelOperand::ref);
    if (Events* const x = listable_operand(kernel); x != nullptr && x->values == input) {
      operands.push_back(x);
      --uses;
    } else if (packs_whole_input(program, kernel) && !bits) {
      bits = std::get<kernel::Repack>(kernel).out;
      --uses;
    }
    has_others |= uses > 0;
  }

  bool packs_whole_input(const Program& program, const Kernel& kernel) const {
    const auto* repack = std::get_if<kernel::Repack>(&kernel);
    if (repack == nullptr || repack->in != input) return false;
    const Buffer& out = program.buffers[repack->out.buffer];
    const bool is_one_run = out.format.inner == out.format.width;
    return out.format.kind == RowFormat::Kind::bits && is_one_run && out.port.empty();
  }

  Ref input;
  /// What it is packed into.
  Ref bits;
  std::vector<Events*> operands;
  bool has_others = false;
};

}  // namespace

void list_input(Program& program) {
  const auto input = std::ranges::find(program.buffers, ports::kInput, &Buffer::port);
  if (input == program.buffers.end()) return;
  const InputUses uses(program, {static_cast<std::int32_t>(input - program.buffers.begin())});
  if (!uses.bits || uses.has_others) return;
  Buffer& bits = program.buffers[uses.bits.buffer];
  // A recurrence that hands the bits on has a row more than the input.
  const bool is_carried = std::ranges::any_of(program.sweeps, [&](const Sweep& sweep) {
    return std::ranges::count(sweep.carries, uses.bits.buffer, &Sweep::Carry::buffer) > 0;
  });
  const auto has_those_bits = [&](const Events* x) { return x->bits == uses.bits; };
  if (is_carried || !std::ranges::all_of(uses.operands, has_those_bits)) return;

  bits.port = ports::kInputBits;
  bits.storage = Storage::block;
  for (Events* const x : uses.operands) x->is_listed = true;
  for (Sweep& sweep : program.sweeps) {
    std::erase_if(sweep.kernels, [&](const Kernel& kernel) {
      const auto* repack = std::get_if<kernel::Repack>(&kernel);
      return repack != nullptr && repack->out == uses.bits;
    });
  }
  std::erase_if(program.sweeps,
                [](const Sweep& sweep) { return sweep.kernels.empty() && sweep.carries.empty(); });
}

}  // namespace spiketrace

#include "backends/cpu/routine_maker.h"

#include <algorithm>
#include <map>

namespace spiketrace::cpu {
namespace {

/// A kernel's operands, and the matrices that it may read in place of their panels.
std::vector<KernelOperand> all_that_it_touches(const Kernel& kernel, const Program& program) {
  std::vector<KernelOperand> operands = operands_of(kernel);
  const auto* product = std::get_if<kernel::Product>(&kernel);
  if (product == nullptr) return operands;
  for (const Kernel& other : program.setup) {
    const kernel::Repack* packing = as_packing(other, program);
    if (packing != nullptr && packing->out == product->matrix)
      operands.push_back({"plain matrix", packing->in, Access::read});
  }
  return operands;
}

}  // namespace

const kernel::Repack* as_packing(const Kernel& kernel, const Program& program) {
  const auto* repack = std::get_if<kernel::Repack>(&kernel);
  if (repack == nullptr) return nullptr;
  const RowFormat& format = program.buffers[repack->out.buffer].format;
  return format.kind == RowFormat::Kind::panels ? repack : nullptr;
}

RoutineMaker::RoutineMaker(const Setting& setting, const Frames& frames, bool generates_code)
    : setting_(setting) {
  if (generates_code) generator_ = x86::make_generator(setting, frames);
}

RoutinePtr RoutineMaker::make(const Kernel& kernel) const {
  const auto* map = std::get_if<kernel::Map>(&kernel);
  if (generator_ && map != nullptr) {
    if (RoutinePtr generated = generator_->slice(*map)) return generated;
  }
  return std::visit([&](const auto& kind) { return prepare(kind, setting_); }, kernel);
}

Waves RoutineMaker::make_waves(std::span<const Kernel* const> kernels,
                               const Supplier& given) const {
  /// The first waves in which a buffer may be read, and written.
  struct Turn {
    std::size_t to_read = 0;
    std::size_t to_write = 0;
  };
  std::map<std::int32_t, Turn> turns;
  Waves waves;
  std::size_t first_open_wave = 0;
  for (const Kernel* kernel : kernels) {
    const std::vector<KernelOperand> operands = all_that_it_touches(*kernel, program());
    // The caller may give one array for two ports, to have it updated in place. So a kernel that
    // overwrites one keeps its place in the order.
    const bool keeps_place = std::ranges::any_of(operands, [&](const KernelOperand& operand) {
      const Buffer& buffer = program().buffers[operand.ref.buffer];
      return operand.access == Access::written && buffer.storage == Storage::shared &&
             !buffer.port.empty();
    });
    std::size_t wave = keeps_place ? waves.size() : first_open_wave;
    if (keeps_place) first_open_wave = wave + 1;
    for (const KernelOperand& operand : operands) {
      const Turn& turn = turns[operand.ref.buffer];
      wave = std::max(wave, operand.access == Access::read ? turn.to_read : turn.to_write);
    }
    for (const KernelOperand& operand : operands) {
      Turn& turn = turns[operand.ref.buffer];
      turn.to_write = std::max(turn.to_write, wave + 1);
      if (operand.access != Access::read) turn.to_read = wave + 1;
    }
    if (wave == waves.size()) waves.emplace_back();
    RoutinePtr supplied = given ? given(*kernel) : nullptr;
    waves[wave].push_back(supplied ? std::move(supplied) : make(*kernel));
  }
  return waves;
}

Routines RoutineMaker::make_fused(std::span<const Kernel* const> kernels, int direction) const {
  const auto can_fuse = [&](const Kernel* kernel) {
    return generator_ && generator_->can_fuse(*kernel);
  };
  const auto is_lazy = [](const Kernel* kernel) {
    const auto* product = std::get_if<kernel::Product>(kernel);
    return product != nullptr && product->lazy;
  };
  Routines routines;
  while (!kernels.empty()) {
    if (is_lazy(kernels.front()))
      routines.push_back(prepare_catch_up(std::get<kernel::Product>(*kernels.front())));
    const auto next_lazy = std::find_if(kernels.begin() + 1, kernels.end(), is_lazy);
    const std::size_t fusable =
        std::find_if_not(kernels.begin(), next_lazy, can_fuse) - kernels.begin();
    routines.push_back(fusable > 0 ? generator_->fuse(kernels.first(fusable), direction)
                                   : make(*kernels.front()));
    kernels = kernels.subspan(std::max<std::size_t>(fusable, 1));
  }
  return routines;
}

}  // namespace spiketrace::cpu

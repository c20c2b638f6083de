#include "backends/gpu/codegen/stages.h"

#include <algorithm>
#include <set>
#include <utility>

namespace spiketrace::gpu {
namespace {

class StageWriter {
 public:
  StageWriter(const Program& program, const Target& target, Layout& layout)
      : program_(program), target_(target), layout_(layout) {}

  void add_shared(Stage::Part part, const std::vector<Kernel>& kernels) {
    LoopWriter writer = writer_for(Storage::shared);
    for (const Ref sum : sums_to_clear(program_, kernels))
      writer.clear(sum, writer.format(sum).width);
    stages.push_back({.part = part, .loops = loops_of(kernels, writer)});
  }

  void add_sweep(const Sweep& sweep) {
    if (sweep.order == Sweep::Order::any) return add_rows(sweep.kernels);
    if (sweep.order == Sweep::Order::whole) {
      // Each reads other steps of what the one before it wrote.
      for (const Kernel& kernel : sweep.kernels) add_rows({&kernel, 1});
      return;
    }
    LoopWriter writer = writer_for(Storage::scratch);
    Stage stage{.grid = Grid::samples, .order = sweep.order};
    if (stage.is_recurrent() && !is_worth_tiling(sweep)) writer.allows_tiles = false;
    const std::int32_t on_entry = sweep.order == Sweep::Order::backward ? 1 : 0;
    for (const Sweep::Carry& carry : sweep.carries)
      writer.copy(carry.initial, {carry.buffer, on_entry});
    stage.before = std::exchange(writer.loops, {});
    for (const Sweep::Carry& carry : sweep.carries) {
      if (carry.last) writer.copy({carry.buffer, on_entry}, carry.last);
    }
    stage.after = std::exchange(writer.loops, {});
    stage.loops = loops_of(sweep.kernels, writer);
    stages.push_back(std::move(stage));
  }

  std::vector<Stage> stages;

 private:
  LoopWriter writer_for(Storage temporaries) const {
    LoopWriter writer(program_, target_, layout_, temporaries);
    writer.allows_tiles = target_.device.largest_group >= Loop::Tiles::kLanes;
    return writer;
  }

  bool is_worth_tiling(const Sweep& recurrence) const {
    std::int64_t multiplications = 0;
    for (const Kernel& kernel : recurrence.kernels)
      multiplications += dense_multiplications(program_, kernel);
    return multiplications > target_.tuning.step_tile_above;
  }

  void add_rows(std::span<const Kernel> kernels) {
    LoopWriter writer = writer_for(Storage::tape);
    stages.push_back({.grid = Grid::samples_and_steps, .loops = loops_of(kernels, writer)});
  }

  static std::vector<Loop> loops_of(std::span<const Kernel> kernels, LoopWriter& writer) {
    for (const Kernel& kernel : kernels)
      std::visit([&](const auto& kind) { write_loops(kind, writer); }, kernel);
    return std::move(writer.loops);
  }

  const Program& program_;
  const Target& target_;
  Layout& layout_;
};

/// The compiler packs every operand of a product into bits, which a dense one has no use for.
void drop_unread(std::vector<Stage>& stages, const Layout& layout) {
  std::set<std::int32_t> read;
  for (const Stage& stage : stages) {
    stage.for_each_loop([&](const Loop& loop) {
      for (const Operand& operand : loop.operands) {
        if (!operand.writes) read.insert(operand.ref.buffer);
      }
    });
  }
  const auto is_wanted = [&](const Operand& operand) {
    const std::int32_t region = operand.ref.buffer;
    return operand.writes && (read.contains(region) || !layout[region].is_internal());
  };
  for (Stage& stage : stages) {
    std::erase_if(stage.loops,
                  [&](const Loop& loop) { return std::ranges::none_of(loop.operands, is_wanted); });
  }
}

}  // namespace

std::vector<Stage> write_stages(const Program& program, const Target& target, Layout& layout) {
  StageWriter writer(program, target, layout);
  writer.add_shared(Stage::Part::setup, program.setup);
  for (const Sweep& sweep : program.sweeps) writer.add_sweep(sweep);
  writer.add_shared(Stage::Part::finish, program.finish);
  drop_unread(writer.stages, layout);
  return std::move(writer.stages);
}

std::vector<Phase> into_phases(std::vector<Loop> loops) {
  std::map<std::int32_t, std::vector<std::pair<Operand, std::size_t>>> seen;
  std::vector<Phase> phases;
  for (Loop& loop : loops) {
    std::size_t phase = 0;
    for (const Operand& operand : loop.operands) {
      for (const auto& [earlier, its_phase] : seen[operand.ref.buffer]) {
        if (depend(operand, earlier))
          phase = std::max(phase, its_phase + (need_barrier(operand, earlier) ? 1 : 0));
      }
    }
    for (const Operand& operand : loop.operands)
      seen[operand.ref.buffer].emplace_back(operand, phase);
    phases.resize(std::max(phases.size(), phase + 1));
    phases[phase].push_back(std::move(loop));
  }
  return phases;
}

bool need_barrier(const Phase& a, const Phase& b) {
  std::multimap<std::int32_t, const Operand*> of_a;
  for (const Loop& loop : a) {
    for (const Operand& operand : loop.operands) of_a.emplace(operand.ref.buffer, &operand);
  }
  for (const Loop& loop : b) {
    for (const Operand& operand : loop.operands) {
      for (auto [other, end] = of_a.equal_range(operand.ref.buffer); other != end; ++other) {
        if (need_barrier(operand, *other->second)) return true;
      }
    }
  }
  return false;
}

}  // namespace spiketrace::gpu

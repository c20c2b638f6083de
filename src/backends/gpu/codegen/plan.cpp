#include "backends/gpu/codegen/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/for_each_kernel.h"

namespace spiketrace::gpu {
namespace {

bool has_generated_matrix(const Program& program) {
  bool has_one = false;
  for_each_kernel(program, [&](const Kernel& kernel) {
    const auto* product = std::get_if<kernel::Product>(&kernel);
    if (product != nullptr && product->connection && product->connection.wiring->generator())
      has_one = true;
  });
  return has_one;
}

class Planner {
 public:
  Planner(Plan& plan, const Program& program, const Target& target)
      : plan_(plan), program_(program), target_(target) {}

  void add(Stage stage) {
    if (stage.is_recurrent() && add_as_one_kernel(stage)) return;
    using When = Round::When;
    add_round(stage, When::first_step, {std::move(stage.before)});
    add_round(stage, stage.is_recurrent() ? When::each_step : When::first_step,
              into_phases(std::move(stage.loops)));
    add_round(stage, When::past_last_step, {std::move(stage.after)});
  }

  /// Once every stage has been added, for only then is it known which rows one kernel has alone.
  void write_kernels() {
    std::map<std::int32_t, int> users;
    for (const KernelDraft& draft : drafts_) {
      for (const std::int32_t region : draft.regions()) ++users[region];
    }
    for (KernelDraft& draft : drafts_) {
      std::set<std::int32_t> alone = draft.regions();
      std::erase_if(alone, [&](std::int32_t region) {
        const Region& found = plan_.layout[region];
        const bool spans_steps = found.has_steps() && draft.grid != Grid::samples_and_steps;
        return users[region] > 1 || !found.is_internal() || spans_steps;
      });
      if (!draft.is_spread && target_.tuning.on_chip != 0) {
        draft.on_chip =
            keep_on_chip(draft.loops(), alone, draft.lanes, plan_.layout, size_of(program_.dtype));
      }
      plan_.kernels.push_back(plan_for(draft));
    }
  }

 private:
  KernelPlan plan_for(const KernelDraft& draft) {
    KernelPlan kernel{write_kernel(draft, plan_.layout, target_.device.most_arguments), draft.grid};
    if (!draft.is_spread) return kernel;
    for (const Loop* loop : draft.loops())
      kernel.sizes.emplace_back(loop->size, loop->busy.value_or(loop->size));
    kernel.tiles = draft.loops().front()->tiles;
    return kernel;
  }

  /// Past this, one work-group is slower than a launch for each phase.
  bool is_narrow(const Loop& loop, Grid grid) const {
    const std::int64_t widest = target_.tuning.widest / (grid == Grid::one ? 4 : 1);
    return !loop.tiles && loop.size.is_fixed() && loop.size.fixed <= widest;
  }

  bool fits(const KernelDraft& draft) const {
    return least_arguments(draft.regions(), plan_.layout) <= target_.device.most_arguments;
  }

  bool suits_one_group(const KernelDraft& draft) const {
    const auto narrow = [&](const Loop* loop) { return is_narrow(*loop, draft.grid); };
    return std::ranges::all_of(draft.loops(), narrow) && fits(draft);
  }

  std::int64_t lanes_for(const KernelDraft& draft) const {
    constexpr std::int64_t kWarp = 32;
    std::int64_t width = 1;
    for (const Loop* loop : draft.loops()) width = std::max(width, loop->size.fixed);
    return target_.group_size(std::min(rounded_up(width, kWarp), target_.tuning.lanes));
  }

  bool add_as_one_kernel(Stage& stage) {
    KernelDraft draft{stage.grid, 0, false, stage.order, stage.before, {stage.loops}, stage.after};
    if (stage.loops.empty() || !suits_one_group(draft)) return false;
    draft.lanes = lanes_for(draft);
    if (target_.tuning.on_chip != 0) {
      LoopWriter writer(program_, target_, plan_.layout, Storage::scratch);
      work_on_copies(stage, draft.lanes, writer);
    }
    draft.before = std::move(stage.before);
    draft.phases = into_phases(std::move(stage.loops));
    draft.after = std::move(stage.after);
    plan_.rounds.push_back({stage.part, stage.order == Sweep::Order::backward});
    add_kernel(std::move(draft));
    return true;
  }

  void add_round(const Stage& stage, Round::When when, std::vector<Phase> phases) {
    plan_.rounds.push_back({stage.part, stage.order == Sweep::Order::backward, when});
    KernelDraft joined{stage.grid};
    const auto end_joined = [&] {
      joined.lanes = lanes_for(joined);
      if (!joined.phases.empty()) add_kernel(std::exchange(joined, {stage.grid}));
    };
    for (Phase& phase : phases) {
      const auto tiled =
          std::ranges::stable_partition(phase, [](const Loop& l) { return !l.tiles; });
      const Phase tiles(tiled.begin(), tiled.end());
      phase.erase(tiled.begin(), tiled.end());
      if (!phase.empty()) {
        joined.phases.push_back(phase);
        if (!suits_one_group(joined)) {
          joined.phases.pop_back();
          end_joined();
          add_spread(stage.grid, phase);
        }
      }
      if (!tiles.empty()) end_joined();
      for (const Loop& loop : tiles)
        add_kernel({.lanes = Loop::Tiles::kLanes, .is_spread = true, .phases = {{loop}}});
    }
    end_joined();
    if (plan_.rounds.back().kernels.empty()) plan_.rounds.pop_back();
  }

  /// A long kernel is slow to compile, and is seldom one that another program has too. A few more
  /// launches cost little where they come once a block.
  static bool is_too_long(const KernelDraft& draft) {
    constexpr std::size_t kMostOperands = 48;
    std::size_t operands = 0;
    for (const Loop* loop : draft.loops()) operands += loop->operands.size();
    return draft.grid == Grid::one && operands > kMostOperands;
  }

  /// As one kernel, or as several where one would be too long or have too many arguments.
  void add_spread(Grid grid, const Phase& phase) {
    constexpr std::int64_t kLanes = 256;
    const KernelDraft empty{grid, target_.group_size(kLanes), true, Sweep::Order::once, {}, {{}}};
    KernelDraft draft = empty;
    for (const Loop& loop : phase) {
      draft.phases[0].push_back(loop);
      if (fits(draft) && !is_too_long(draft)) continue;
      draft.phases[0].pop_back();
      if (!draft.phases[0].empty()) add_kernel(std::exchange(draft, empty));
      draft.phases[0].push_back(loop);
      if (fits(draft)) continue;
      plan_.obstacle =
          fmt::format("a kernel takes at most {} arguments", target_.device.most_arguments);
    }
    add_kernel(std::move(draft));
  }

  void add_kernel(KernelDraft draft) {
    plan_.rounds.back().kernels.push_back(drafts_.size());
    drafts_.push_back(std::move(draft));
  }

  Plan& plan_;
  const Program& program_;
  const Target& target_;
  std::vector<KernelDraft> drafts_;
};

}  // namespace

KernelPlan::Shape KernelPlan::shape_for(std::int64_t samples, std::int64_t steps) const {
  if (tiles) {
    const double down = std::ceil(sizes.front().first.at(samples, steps) / tiles->tall);
    return {static_cast<std::int64_t>(down) * tiles->across};
  }
  // Enough to fill any GPU several times. Loops stride, so fewer would give the same result.
  constexpr std::int64_t kEnoughGroups = 4096;
  const std::int64_t rows =
      (grid == Grid::one ? 1 : samples) * (grid == Grid::samples_and_steps ? steps : 1);
  double wanted = 1;
  for (const auto& [size, busy] : sizes) {
    const double passes = std::min(size.at(samples, steps), busy.at(samples, steps));
    wanted = std::max(wanted, std::ceil(passes / text.source.lanes));
  }
  const std::int64_t enough = kEnoughGroups / rows + 1;
  const auto spread = static_cast<std::int64_t>(std::min<double>(wanted, enough));
  return {rows * spread, spread};
}

Plan::Plan(const Program& program, const Target& target) : layout(program, target.is_guarded) {
  if (!target.device.rounds_exactly && has_generated_matrix(program))
    obstacle = "division is not exact enough to draw the same matrix as elsewhere";
  Planner planner(*this, program, target);
  for (Stage& stage : write_stages(program, target, layout)) planner.add(std::move(stage));
  planner.write_kernels();
}

}  // namespace spiketrace::gpu

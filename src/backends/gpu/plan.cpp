#include "backends/gpu/plan.h"

#include <algorithm>
#include <utility>

#include "backends/gpu/loops.h"
#include "backends/gpu/sources.h"

namespace spiketrace::gpu {
namespace {

/// Loops that need no barrier between them.
using Phase = std::vector<Loop>;
using Grid = KernelPlan::Grid;

/// Gives each loop the earliest phase that those before it allow.
std::vector<Phase> into_phases(std::vector<Loop> loops) {
  struct Seen {
    Loop::Access access;
    Extent size;
    std::size_t phase;
  };
  std::map<std::int32_t, std::vector<Seen>> seen;
  std::vector<Phase> phases;
  for (Loop& loop : loops) {
    std::size_t phase = 0;
    for (const Loop::Access& access : loop.accesses) {
      for (const Seen& earlier : seen[access.region]) {
        const bool is_one_thread =
            access.is_own && earlier.access.is_own && loop.size == earlier.size;
        if (access.writes || earlier.access.writes)
          phase = std::max(phase, earlier.phase + (is_one_thread ? 0 : 1));
      }
    }
    for (const Loop::Access& access : loop.accesses)
      seen[access.region].push_back({access, loop.size, phase});
    phases.resize(std::max(phases.size(), phase + 1));
    phases[phase].push_back(std::move(loop));
  }
  return phases;
}

std::string code_of(const Phase& phase) {
  std::string code;
  for (const Loop& loop : phase) code += loop.code + "\n";
  return code;
}

/// A stage's loops. Only a recurrence has any before and after its steps.
struct Stage {
  Phase all() const {
    Phase loops = before;
    for (const Phase& phase : phases) loops.insert(loops.end(), phase.begin(), phase.end());
    loops.insert(loops.end(), after.begin(), after.end());
    return loops;
  }

  Grid grid;
  Sweep::Order order;
  Phase before, after;
  std::vector<Phase> phases;
};

class Planner {
 public:
  Planner(Plan& plan, const Program& program, const DriverInfo& device, std::optional<int> lanes)
      : plan_(plan), program_(program), device_(device), lanes_(lanes) {}

  void add_shared(const std::vector<Kernel>& kernels, std::vector<Round>& rounds) {
    LoopWriter writer(program_, plan_.layout, Storage::shared);
    for (const Ref sum : sums_to_clear(program_, kernels))
      writer.clear(sum, row_bytes(writer.format(sum), program_.dtype));
    add({.grid = Grid::one, .order = Sweep::Order::once, .phases = phases_of(kernels, writer)},
        rounds);
  }

  void add_sweep(const Sweep& sweep) {
    const bool has_own_rows = sweep.order == Sweep::Order::any,
               backward = sweep.order == Sweep::Order::backward;
    LoopWriter writer(program_, plan_.layout, has_own_rows ? Storage::tape : Storage::scratch);
    Stage stage{has_own_rows ? Grid::samples_and_steps : Grid::samples, sweep.order};
    writer.step = backward ? "steps" : "0";
    for (const Sweep::Carry& carry : sweep.carries) writer.copy(carry.initial, {carry.buffer});
    stage.before = std::exchange(writer.loops, {});
    writer.step = backward ? "0" : "steps";
    for (const Sweep::Carry& carry : sweep.carries) {
      if (carry.last) writer.copy({carry.buffer}, carry.last);
    }
    stage.after = std::exchange(writer.loops, {});
    writer.step = "step";
    stage.phases = phases_of(sweep.kernels, writer);
    add(stage, plan_.sweeps);
  }

 private:
  std::vector<Phase> phases_of(const std::vector<Kernel>& kernels, LoopWriter& writer) {
    for (const Kernel& kernel : kernels) {
      const auto* product = std::get_if<kernel::Product>(&kernel);
      if (!device_.rounds_exactly && product != nullptr && product->connection &&
          product->connection.wiring->generator())
        plan_.obstacle = "division is not exact enough to draw the same matrix as elsewhere";
      std::visit([&](const auto& kind) { write_loops(kind, writer); }, kernel);
    }
    return into_phases(std::move(writer.loops));
  }

  void add(const Stage& stage, std::vector<Round>& rounds) {
    // Past these, one work-group is slower than a launch for each phase.
    const std::int64_t widest = stage.grid == Grid::one ? 4096 : 16384;
    const Phase all = stage.all();
    const auto is_narrow = [&](const Loop& loop) {
      return loop.size.per_sample == 0 && loop.size.fixed <= widest;
    };
    const bool repeats =
        stage.order == Sweep::Order::forward || stage.order == Sweep::Order::backward;
    if (all.empty()) return;
    if (std::ranges::all_of(all, is_narrow) && fits(all)) {
      rounds.push_back({.kernels = {fused(stage, repeats)}});
      return;
    }
    rounds.push_back({.kernels = spread(stage.grid, {stage.before})});
    rounds.push_back(
        {repeats ? stage.order : Sweep::Order::once, spread(stage.grid, stage.phases)});
    rounds.push_back({.kernels = spread(stage.grid, {stage.after})});
  }

  KernelPlan fused(const Stage& stage, bool repeats) {
    constexpr std::int64_t kWarp = 32, kMostLanes = 512;
    std::string body;
    std::int64_t width = 1;
    for (const Phase& phase : stage.phases) {
      body += (body.empty() ? "" : "BARRIER;\n") + code_of(phase);
      for (const Loop& loop : phase) width = std::max(width, loop.size.fixed);
    }
    if (repeats) {
      body = fmt::format(
          "{}BARRIER;\nfor (i64 done = 0; done < steps; ++done) {{\nconst i64 step = "
          "{};\n{}BARRIER;\n}}\n{}",
          code_of(stage.before), stage.order == Sweep::Order::forward ? "done" : "steps - 1 - done",
          body, code_of(stage.after));
    }
    return define(
        {.grid = stage.grid, .lanes = std::min((width + kWarp - 1) / kWarp * kWarp, kMostLanes)},
        stage.all(), body);
  }

  /// A kernel for each phase, or several where one would have too many arguments.
  std::vector<KernelPlan> spread(Grid grid, const std::vector<Phase>& phases) {
    constexpr std::int64_t kLanes = 256;
    std::vector<KernelPlan> kernels;
    for (const Phase& phase : phases) {
      for (auto first = phase.begin(), end = first; first != phase.end(); first = end) {
        end = fits({first, phase.end()}) ? phase.end() : first + 1;
        while (end != phase.end() && fits({first, end + 1})) ++end;
        if (!fits({first, end}))
          plan_.obstacle =
              fmt::format("a kernel takes at most {} arguments", device_.most_arguments);
        KernelPlan kernel{.grid = grid, .lanes = kLanes};
        for (auto loop = first; loop != end; ++loop) kernel.sizes.push_back(loop->size);
        kernels.push_back(define(kernel, {first, end}, code_of({first, end})));
      }
    }
    return kernels;
  }

  std::set<std::int32_t> ports_of(std::span<const Loop> loops) const {
    std::set<std::int32_t> ports;
    for (const Loop& loop : loops) {
      for (const Loop::Access& access : loop.accesses) {
        if (plan_.layout[access.region].home == Region::Home::port) ports.insert(access.region);
      }
    }
    return ports;
  }

  bool has_steps(std::int32_t port) const { return plan_.layout[port].storage == Storage::block; }

  bool fits(std::span<const Loop> loops) const {
    std::int64_t count = KernelPlan::kLeadingCount;
    for (const std::int32_t port : ports_of(loops)) count += has_steps(port) ? 2 : 1;
    return count <= device_.most_arguments;
  }

  KernelPlan define(KernelPlan kernel, std::span<const Loop> loops, const std::string& body) {
    kernel.name = fmt::format("kernel{}", defined_++);
    kernel.lanes = lanes_.value_or(std::min(kernel.lanes, device_.largest_group));
    kernel.ports = ports_of(loops);
    std::string arguments = KernelPlan::kLeadingArguments;
    for (const std::int32_t port : kernel.ports) {
      arguments += fmt::format(", GLOBAL char* port{}", port);
      if (has_steps(port)) arguments += fmt::format(", i64 steps{}", port);
    }
    plan_.source += fmt::format(
        "\nKERNEL({0}) {1}({2}) {{\nconst i64 row = GROUP / {3}, lanes = {3} * {0}, lane = GROUP % "
        "{3} * {0} + LANE_IN_GROUP;\n{{\nconst i64 {4};\n{5}}}\n}}\n",
        kernel.lanes, kernel.name, arguments, kernel.sizes.empty() ? "1" : "spread",
        kernel.grid == Grid::samples_and_steps ? "sample = row / steps, step = row % steps"
                                               : "sample = row",
        body);
    return kernel;
  }

  Plan& plan_;
  const Program& program_;
  const DriverInfo& device_;
  std::optional<int> lanes_;
  int defined_ = 0;
};

}  // namespace

std::string preamble(DType dtype) {
  // A literal with no suffix is a double, which some devices lack.
  return (dtype == DType::float32 ? "typedef float real;\n#define REAL(x) (x##f)\n"
                                  : "typedef double real;\n#define REAL(x) (x)\n") +
         std::string(kLoops);
}

Plan::Plan(const Program& program, const DriverInfo& device, std::optional<int> lanes,
           bool is_guarded)
    : layout(program, is_guarded), source(preamble(program.dtype)) {
  Planner planner(*this, program, device, lanes);
  planner.add_shared(program.setup, setup);
  for (const Sweep& sweep : program.sweeps) planner.add_sweep(sweep);
  planner.add_shared(program.finish, finish);
}

}  // namespace spiketrace::gpu

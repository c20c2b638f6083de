#include "backends/gpu/executable.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "backends/gpu/array.h"
#include "backends/gpu/codegen/plan.h"
#include "backends/gpu/fallback.h"
#include "backends/gpu/library.h"
#include "backends/gpu/replays.h"
#include "backends/gpu/trial.h"
#include "base/fail.h"

namespace spiketrace::gpu {
namespace {

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(const Program& program, Plan plan, Workspace& workspace)
      : program_(program),
        plan_(std::move(plan)),
        workspace_(workspace),
        queue_(workspace.queue),
        constants_(queue_, std::ssize(plan_.layout.constants)),
        own_(queue_, plan_.layout.own_bytes) {
    if (!plan_.layout.constants.empty())
      queue_.upload(constants_, std::exchange(plan_.layout.constants, {}));
  }
  GpuExecutable(const GpuExecutable&) = delete;
  GpuExecutable& operator=(const GpuExecutable&) = delete;
  ~GpuExecutable() override { queue_.settle(); }

  /// Returns whether there are kernels that compute what the CPU does.
  bool compile() {
    std::vector<KernelSource> sources;
    for (const KernelPlan& kernel : plan_.kernels) sources.push_back(kernel.text.source);
    const auto trial = [&](const std::vector<Handle>& tried) {
      kernels_ = tried;
      const bool agrees = agrees_with_cpu(program_, *this, [&](const ArrayShape& shape) {
        return std::make_unique<GpuArray>(queue_, shape);
      });
      workspace_.arena.reset();
      return agrees;
    };
    const auto trusted = workspace_.compiler.try_compile(
        program_library(program_.dtype, workspace_.tuning), sources, workspace_.uncounted(trial));
    if (trusted) kernels_ = *trusted;
    return trusted.has_value();
  }

  void run(const Launch& launch) override {
    require_ports(program_, launch);
    ensure(launch.bounds.empty() && launch.after_sweeps == nullptr,
           "a GPU is given nothing to check in the middle of a block");
    std::optional<Allocation>& arena = workspace_.arena;
    const std::int64_t bytes =
        capped_bytes(plan_.layout.arena_bytes.at(launch.samples, launch.steps));
    if (!arena || arena->size() < bytes) arena.emplace(queue_, bytes);
    if (queue_.is_guarded()) queue_.fill(*arena, Queue::kPoison);
    {
      const Queue::HotPath hot(queue_);
      for (const Round& round : plan_.rounds) {
        if (round.part != Stage::Part::setup || launch.shared_changed) issue(round, launch);
      }
    }
    if (queue_.is_guarded()) check_guards(launch);
  }

 private:
  using Launches = Replays::Launches;

  static const GpuArray& port(const Launch& launch, std::size_t index) {
    return static_cast<const GpuArray&>(*launch.ports[index]);
  }

  static void poll(const Round& round, const Launch& launch) {
    if (round.part == Stage::Part::sweeps && launch.poll != nullptr) (*launch.poll)();
  }

  void issue(const Round& round, const Launch& launch) {
    poll(round, launch);
    if (round.when == Round::When::each_step) return issue_steps(round, launch);
    const std::int64_t done = round.when == Round::When::first_step ? 0 : launch.steps;
    for (const KernelLaunch& one : launches_of(round, launch, done, done + 1)) queue_.launch(one);
  }

  void issue_steps(const Round& round, const Launch& launch) {
    constexpr std::int64_t kMostInGraph = 8192;
    constexpr std::int64_t kStepsBetweenPolls = 64;
    const bool suits_graph = queue_.info().has_graphs && workspace_.tuning.graphs != 0 &&
                             launch.steps * std::ssize(round.kernels) <= kMostInGraph;
    const auto all = [&] { return launches_of(round, launch, 0, launch.steps); };
    if (suits_graph && replays_.replay(launches_of(round, launch, 0, 1), all)) return;
    for (std::int64_t done = 0; done < launch.steps; done += kStepsBetweenPolls) {
      if (done > 0) poll(round, launch);
      queue_.launch(
          launches_of(round, launch, done, std::min(done + kStepsBetweenPolls, launch.steps)));
    }
  }

  /// For the steps from `first` to `end`, counted in the round's own direction.
  Launches launches_of(const Round& round, const Launch& launch, std::int64_t first,
                       std::int64_t end) {
    Launches launches;
    for (std::int64_t done = first; done < end; ++done) {
      const std::int64_t step = round.is_backward ? launch.steps - 1 - done : done;
      for (const std::size_t kernel : round.kernels)
        launches.push_back(launch_of(kernel, launch, step));
    }
    return launches;
  }

  KernelLaunch launch_of(std::size_t number, const Launch& launch, std::int64_t step) {
    const KernelPlan& kernel = plan_.kernels[number];
    const auto [groups, spread] = kernel.shape_for(launch.samples, launch.steps);
    KernelLaunch result{kernels_[number], groups, kernel.text.source.lanes,
                        arguments_of(launch.samples, launch.steps, step, spread, constants_.use(),
                                     own_.use(), workspace_.arena->use(), workspace_.tally->use())};
    for (const KernelArgument& argument : kernel.text.arguments)
      result.arguments.push_back(value_of(argument, launch));
    return result;
  }

  std::uint64_t value_of(const KernelArgument& argument, const Launch& launch) {
    using Kind = KernelArgument::Kind;
    const auto [kind, region] = argument;
    if (kind == Kind::port_memory) return port(launch, region).memory().use();
    if (kind == Kind::port_steps) return port(launch, region).shape().steps;
    return capped_bytes(plan_.layout.place(region).at(launch.samples, launch.steps));
  }

  void check_guards(const Launch& launch) {
    for (const Extent& guard : plan_.layout.guards)
      queue_.check_guard(*workspace_.arena, capped_bytes(guard.at(launch.samples, launch.steps)));
    queue_.check_guard(own_, own_.size());
    for (std::size_t i = 0; i < launch.ports.size(); ++i) {
      if (launch.ports[i] != nullptr)
        queue_.check_guard(port(launch, i).memory(), port(launch, i).memory().size());
    }
  }

  const Program& program_;
  Plan plan_;
  Workspace& workspace_;
  Queue& queue_;
  Allocation constants_, own_;
  std::vector<Handle> kernels_;
  Replays replays_{queue_};
};

class LazyExecutable final : public Executable {
 public:
  LazyExecutable(const Program& program, Workspace& workspace)
      : program_(program), workspace_(workspace), queue_(workspace.queue) {}

  void run(const Launch& launch) override {
    if (!made_) made_ = make();
    made_->run(launch);
  }

 private:
  std::unique_ptr<Executable> make() const {
    Target target{queue_.info(), workspace_.tuning, workspace_.lanes, queue_.is_guarded()};
    while (true) {
      try {
        return make_for(target);
      } catch (const GroupTooLarge& refusal) {
        const bool is_callers = target.lanes.value_or(0) > refusal.allowed;
        if (is_callers || refusal.allowed < 1) throw;
        target.device.largest_group = refusal.allowed;
      }
    }
  }

  std::unique_ptr<Executable> make_for(const Target& target) const {
    Plan plan(program_, target);
    if (!plan.obstacle.empty()) return make_fallback(program_, queue_, plan.obstacle);
    auto executable = std::make_unique<GpuExecutable>(program_, std::move(plan), workspace_);
    if (executable->compile()) return executable;
    const std::string reason = workspace_.compiler.describe_failure();
    if (!queue_.requires_device()) {
      fmt::print(stderr, "spiketrace: warning: on {}, {}. They will run on the CPU instead\n",
                 queue_.info().name, reason);
    }
    return make_fallback(program_, queue_, reason);
  }

  const Program& program_;
  Workspace& workspace_;
  Queue& queue_;
  std::unique_ptr<Executable> made_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Program& program, Workspace& workspace) {
  return std::make_unique<LazyExecutable>(program, workspace);
}

}  // namespace spiketrace::gpu

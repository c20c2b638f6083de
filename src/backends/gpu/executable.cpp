#include "backends/gpu/executable.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "backends/gpu/array.h"
#include "backends/gpu/fallback.h"
#include "backends/gpu/plan.h"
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
        kernels_(plan_.has_kernels() ? queue_.compile(plan_.source) : nullptr),
        constants_(queue_, std::ssize(plan_.layout.constants)),
        own_(queue_, plan_.layout.own_bytes) {
    if (!plan_.layout.constants.empty())
      queue_.upload(constants_, std::move(plan_.layout.constants));
  }
  GpuExecutable(const GpuExecutable&) = delete;
  GpuExecutable& operator=(const GpuExecutable&) = delete;
  ~GpuExecutable() override { queue_.settle(); }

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
      if (launch.shared_changed) issue(plan_.setup, launch, nullptr);
      issue(plan_.sweeps, launch, launch.poll);
      issue(plan_.finish, launch, nullptr);
    }
    if (queue_.is_guarded()) check_guards(launch);
  }

  /// Whether the kernels compute what the CPU does. It leaves no mark on any counter.
  bool passes_trial() {
    const Queue::Uncounted uncounted(queue_);
    trial_counts_.emplace(queue_, workspace_.event_counts.size());
    const bool agrees = agrees_with_cpu(program_, *this, [&](const ArrayShape& shape) {
      return std::make_unique<GpuArray>(queue_, shape);
    });
    trial_counts_.reset();
    workspace_.arena.reset();
    return agrees;
  }

 private:
  static const GpuArray& port(const Launch& launch, std::size_t index) {
    return static_cast<const GpuArray&>(*launch.ports[index]);
  }

  void issue(const std::vector<Round>& rounds, const Launch& launch,
             const std::function<void()>* poll) {
    for (const auto& [order, kernels] : rounds) {
      const std::int64_t steps = order == Sweep::Order::once ? 1 : launch.steps;
      for (std::int64_t done = 0; done < steps; ++done) {
        if (poll != nullptr) (*poll)();
        for (const KernelPlan& kernel : kernels)
          issue(kernel, launch, order == Sweep::Order::backward ? steps - 1 - done : done);
      }
    }
  }

  void issue(const KernelPlan& kernel, const Launch& launch, std::int64_t step) {
    // Enough to fill any GPU several times. Loops stride, so fewer would give the same result.
    constexpr std::int64_t kEnoughGroups = 4096;
    const std::int64_t rows =
        (kernel.grid == KernelPlan::Grid::one ? 1 : launch.samples) *
        (kernel.grid == KernelPlan::Grid::samples_and_steps ? launch.steps : 1);
    double wanted = 1;
    for (const Extent& size : kernel.sizes)
      wanted = std::max(wanted, std::ceil(size.at(launch.samples, launch.steps) / kernel.lanes));
    const std::int64_t enough = kEnoughGroups / rows + 1;
    const auto spread = static_cast<std::int64_t>(std::min<double>(wanted, enough));
    arguments_.clear();
    for (const std::int64_t number : {launch.samples, launch.steps, step, spread})
      arguments_.push_back(number);
    const Allocation& counts = trial_counts_ ? *trial_counts_ : workspace_.event_counts;
    arguments_.insert(arguments_.end(),
                      {constants_.use(), own_.use(), workspace_.arena->use(), counts.use()});
    for (const std::int32_t index : kernel.ports) {
      arguments_.push_back(port(launch, index).memory().use());
      if (program_.buffers[index].storage == Storage::block)
        arguments_.push_back(port(launch, index).shape().steps);
    }
    queue_.launch(*kernels_, kernel.name, rows * spread, kernel.lanes, arguments_);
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
  std::unique_ptr<Kernels> kernels_;
  Allocation constants_, own_;
  /// Takes the place of the workspace's counts during the trial.
  std::optional<Allocation> trial_counts_;
  std::vector<std::uint64_t> arguments_;
};

/// Tries the kernels before their first launch, and runs on the CPU if they are wrong.
class TriedExecutable final : public Executable {
 public:
  TriedExecutable(const Program& program, std::unique_ptr<GpuExecutable> untried, Queue& queue)
      : program_(program), queue_(queue), untried_(std::move(untried)) {}

  void run(const Launch& launch) override {
    if (!trusted_) trusted_ = untried_->passes_trial() ? std::move(untried_) : fall_back();
    trusted_->run(launch);
  }

 private:
  std::unique_ptr<Executable> fall_back() {
    untried_.reset();
    const std::string reason = fmt::format(
        "the driver ({}) compiles kernels whose results differ from the CPU's, which a newer "
        "driver may mend",
        queue_.info().identity);
    if (!queue_.requires_device()) {
      fmt::print(stderr, "spiketrace: warning: on {}, {}. They will run on the CPU instead\n",
                 queue_.info().name, reason);
    }
    return make_fallback(program_, queue_, reason);
  }

  const Program& program_;
  Queue& queue_;
  std::unique_ptr<GpuExecutable> untried_;
  std::unique_ptr<Executable> trusted_;
};

bool has_delays(const Program& program) {
  const auto delays = [](const Kernel& kernel) {
    return std::visit([]<class Kind>(const Kind&) { return DelayKernel<Kind>; }, kernel);
  };
  const auto any_delays = [&](const std::vector<Kernel>& kernels) {
    return std::ranges::any_of(kernels, delays);
  };
  return any_delays(program.finish) ||
         std::ranges::any_of(program.sweeps, any_delays, &Sweep::kernels);
}

}  // namespace

std::unique_ptr<Executable> make_executable(const Program& program, Workspace& workspace) {
  Queue& queue = workspace.queue;
  if (has_delays(program))
    return make_fallback(program, queue, "learnable delays have no GPU kernels");
  Plan plan(program, queue.info(), workspace.lanes, queue.is_guarded());
  if (!plan.obstacle.empty()) return make_fallback(program, queue, plan.obstacle);
  const bool needs_trial = plan.has_kernels() && std::getenv("SPIKETRACE_TRUST_DRIVER") == nullptr;
  auto executable = std::make_unique<GpuExecutable>(program, std::move(plan), workspace);
  if (!needs_trial) return executable;
  return std::make_unique<TriedExecutable>(program, std::move(executable), queue);
}

}  // namespace spiketrace::gpu

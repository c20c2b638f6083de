// Components are solved layer by layer, and one with a single world view settles what those above
// it read. One that has several, and is read, is put off and merged with all that depend on it. So
// nothing is ever solved again for another choice below it.

#include "logic/solve/world_views.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "logic/solve/bit_solver.h"
#include "logic/solve/diagram_solver.h"
#include "logic/solve/search.h"
#include "logic/solve/split.h"

namespace spiketrace::logic {
namespace {

class ViewFinder {
 public:
  ViewFinder(const GroundProgram& program, const std::vector<Factor>& factors,
             const ViewOptions& options, Device& device, const Watch& watch)
      : program_(program),
        options_(options),
        device_(device),
        watch_(watch),
        propagator_(program, options.is_founded),
        localizer_(program, propagator_) {
    for (const Factor& factor : factors) {
      const auto first = program.inputs.begin() + factor.first_input;
      ties_.emplace_back(first, first + factor.inputs);
      factor_of_[*first] = &factor;
    }
  }

  ViewProduct run() {
    product_.trace.checked_constraint_relations =
        std::ranges::count_if(program_.rules, &GroundRule::is_constraint);
    if (!has_failed()) solve_layers(split_program(program_, propagator_, ties_));
    if (product_.failure)
      product_.trace.violated_constraint_relations = product_.failure->constraints.size();
    product_.settled.resize(program_.atoms + 1);
    for (Atom atom = 1; atom <= program_.atoms; ++atom)
      product_.settled[atom] =
          propagator_[atom] == Propagator::Value::yes ? Status::known : Status::impossible;
    return std::move(product_);
  }

 private:
  struct Task {
    const Component* component;
    std::vector<Atom> atoms;
    const Solution* solution;
  };

  bool has_failed() {
    if (!product_.failure && propagator_.violated())
      product_.failure = {{}, {*propagator_.violated()}};
    return product_.failure.has_value();
  }

  void solve_layers(const std::vector<Component>& components) {
    std::vector<std::vector<std::int32_t>> layers;
    for (std::int32_t c = 0; c < std::ssize(components); ++c) {
      layers.resize(std::max<std::size_t>(layers.size(), components[c].layer + 1));
      layers[components[c].layer].push_back(c);
    }
    std::vector<bool> is_put_off(components.size());
    for (const std::vector<std::int32_t>& layer : layers) {
      std::vector<const Component*> ready;
      for (const std::int32_t c : layer) {
        is_put_off[c] = std::ranges::any_of(
            components[c].needs, [&](std::int32_t needed) { return is_put_off[needed]; });
        if (!is_put_off[c]) ready.push_back(&components[c]);
      }
      for (Task& task : solve(ready)) {
        if (task.component->is_needed && task.solution->views.size() > 1) {
          is_put_off[task.component - components.data()] = true;
          continue;
        }
        accept(task);
        if (has_failed()) return;
      }
    }
    if (std::ranges::count(is_put_off, true) == 0) return;
    const std::vector<Component> merged = merge_components(components, is_put_off);
    product_.trace.cpu_recomposition_steps += merged.size();
    std::vector<const Component*> ready;
    for (const Component& component : merged) ready.push_back(&component);
    for (Task& task : solve(ready)) {
      accept(task);
      if (has_failed()) return;
    }
  }

  void accept(Task& task) {
    const std::vector<LocalView>& views = task.solution->views;
    if (views.empty()) {
      ViewProduct::Failure& failure = product_.failure.emplace(task.atoms);
      std::ranges::copy_if(task.component->rules, std::back_inserter(failure.constraints),
                           [&](std::int32_t rule) { return program_.rules[rule].is_constraint(); });
      return;
    }
    product_.trace.accepted_world_views += views.size();
    product_.trace.final_output_rows += views.size() * task.atoms.size();
    product_.trace.final_output_payload_bytes +=
        views.size() *
        (task.atoms.size() * sizeof(Status) + views[0].probabilities.size() * sizeof(double));
    for (Atom own = 1; task.component->is_needed && own <= std::ssize(task.atoms); ++own) {
      propagator_.for_each_modal_of(task.atoms[own - 1], [&](const Modal& modal) {
        propagator_.settle(modal.atom, views[0].holds({.target = own, .is_know = modal.is_know}));
      });
    }
    product_.parts.push_back({std::move(task.atoms), &views});
  }

  /// Components that are alike but for their atoms' names, as most of a large program's are, are
  /// solved once.
  std::vector<Task> solve(const std::vector<const Component*>& components) {
    std::vector<Task> tasks;
    std::map<Job, Solution*> jobs;
    for (const Component* component : components) {
      LocalProgram local = localizer_(*component);
      if (local.program.atoms == 0 && local.program.rules.empty()) continue;
      Job job{std::move(local.program),
              {},
              component->is_needed && options_.wanted == 1 ? 2 : options_.wanted};
      for (std::size_t k = 0; k < job.local.inputs.size(); ++k) {
        if (factor_of_.contains(local.globals[k]))
          job.factors.push_back(factor_of_[local.globals[k]]);
      }
      const auto [entry, is_new] = jobs.try_emplace(std::move(job));
      if (is_new) start(entry->first, *(entry->second = &product_.solutions.emplace_back()));
      tasks.push_back({component, std::move(local.globals), entry->second});
    }
    run_batch();
    for (const Task& task : tasks) {
      ++product_.trace.component_count;
      product_.trace.gpu_runtime_component_executions +=
          task.solution->trace.gpu_runtime_component_executions;
    }
    for (const auto& [job, solution] : jobs) {
      EpistemicGpuBatchExecutionTrace once = solution->trace;
      once.gpu_runtime_component_executions = 0;
      product_.trace =
          EpistemicGpuBatchExecutionTrace::from_component_results(std::array{product_.trace, once});
    }
    return tasks;
  }

  struct Job {
    GroundProgram local;
    Factors factors;
    std::int64_t wanted;

    auto operator<=>(const Job&) const = default;
  };

  void start(const Job& job, Solution& solution) {
    const bool is_weighted = has_weights(job.factors);
    const bool skips_kernels =
        options_.force_search || (is_weighted && is_better_compiled(job.factors, is_on_gpu()));
    if (!skips_kernels && bit_solver_.add(job.local, job.factors)) {
      batch_.emplace_back(&job, &solution);
      if (bit_solver_.is_full()) run_batch();
      return;
    }
    watch_.check();
    const auto search = [&] {
      return search_views(job.local, job.factors, options_.is_founded, job.wanted, watch_);
    };
    solution = is_weighted ? weigh_views(job.local, job.factors, search, watch_) : search();
  }

  bool is_on_gpu() const { return device_.exchange() != nullptr; }

  void run_batch() {
    std::vector<Solution> solutions = bit_solver_.run(device_, [&] { watch_.check(); });
    bool has_constraints = false;
    for (std::size_t k = 0; k < solutions.size(); ++k) {
      const auto [job, solution] = batch_[k];
      *solution = std::move(solutions[k]);
      if (options_.is_founded) keep_founded(job->local, job->factors, *solution, watch_);
      has_constraints |= std::ranges::any_of(job->local.rules, &GroundRule::is_constraint);
    }
    // The verdicts are also how the host learns what the constraints did.
    if (has_constraints && is_on_gpu()) ++product_.trace.constraint_row_count_device_reads;
    batch_.clear();
  }

  const GroundProgram& program_;
  ViewOptions options_;
  Device& device_;
  const Watch& watch_;
  Propagator propagator_;
  Localizer localizer_;
  std::vector<std::vector<Atom>> ties_;
  /// By its first input.
  std::unordered_map<Atom, const Factor*> factor_of_;
  BitSolver bit_solver_;
  std::vector<std::pair<const Job*, Solution*>> batch_;
  ViewProduct product_;
};

}  // namespace

ViewProduct find_world_views(const GroundProgram& program, const std::vector<Factor>& factors,
                             const ViewOptions& options, Device& device, const Watch& watch) {
  return ViewFinder(program, factors, options, device, watch).run();
}

}  // namespace spiketrace::logic

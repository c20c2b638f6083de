// The compiler is two lists of passes.
//
// The analysis passes run once for a model. Each fills in its own part of an Analysis.
//
// The block passes run once for each task that a learner meets, such as "the loss's gradient, from
// spikes, with traces to keep". The rule turns the step into a BlockGraph, and the others lower
// that to a Program.
//
// Every pass can print what it leaves, which is what `spiketrace report --passes` shows.

#include "compiler/driver.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"
#include "compiler/analysis/diagnose.h"
#include "compiler/analysis/groups.h"
#include "compiler/listing.h"
#include "compiler/lowering/emit.h"
#include "compiler/lowering/in_place.h"
#include "compiler/lowering/lazy_products.h"
#include "compiler/lowering/legalize.h"
#include "compiler/lowering/listed_input.h"
#include "compiler/lowering/schedule.h"
#include "compiler/lowering/simplify.h"
#include "graph/delays.h"

namespace spiketrace {
namespace {

template <class State>
struct CompilerPass {
  const char* name;
  const char* purpose;
  void (*run)(State&);
  std::string (*print)(const State&);
};

/// A block on its way down to a Program.
struct Lowering {
  DType dtype;
  LegalForms forms;
  BlockGraph block;
  Timetable timetable;
  Program program;
};

void find_memory_need(Analysis& analysis);

constexpr std::array<CompilerPass<Analysis>, 5> kAnalysisPasses{{
    {"groups", "finds the hidden groups, and the sites at which parameters enter them",
     [](Analysis& analysis) {
       analysis.groups = find_groups(analysis.step);
       analysis.uses = find_uses(analysis.step);
       find_frozen_sites(analysis);
       analysis.traced_in = find_traced_weights(analysis);
       analysis.rule.adapt_to(analysis);
     },
     list_groups},
    {"diagnose", "finds where traces see less than the model suggests", diagnose, list_diagnostics},
    {"exactness", "finds what each gradient leaves out",
     [](Analysis& analysis) { analysis.rule.assess_gradients(analysis); }, list_dropped_paths},
    {"parameters", "adds the rule's own parameters, if it has any",
     [](Analysis& analysis) { analysis.rule.declare_parameters(analysis); }, list_parameters},
    {"memory", "measures what the rule holds, and limits the length of a block", find_memory_need,
     list_memory},
}};

constexpr std::array<CompilerPass<Lowering>, 5> kLoweringPasses{{
    {"simplify", "takes out of the derivatives what nobody would compute by hand",
     [](Lowering& now) { simplify_block(now.block); },
     [](const Lowering& now) { return list_block(now.block); }},
    {"legalize", "rewrites the graph in the terms that kernels have",
     [](Lowering& now) { now.block = legalize(now.block, now.forms); },
     [](const Lowering& now) { return list_block(now.block); }},
    {"schedule", "steps through time what lies on a cycle, and hoists the rest",
     [](Lowering& now) { now.timetable = schedule_block(now.block); },
     [](const Lowering& now) { return list_timetable(now.block, now.timetable); }},
    {"emit", "fuses elementwise operations into kernels, and gives values their buffers",
     [](Lowering& now) { now.program = emit_program(now.block, now.timetable, now.dtype); },
     [](const Lowering& now) { return to_string(now.program); }},
    {"in-place", "lets a recurrence overwrite its old value where nothing needs it",
     [](Lowering& now) { update_in_place(now.program); },
     [](const Lowering& now) { return to_string(now.program); }},
}};

Program run_lowering_passes(Lowering lowering) {
  for (const CompilerPass<Lowering>& pass : kLoweringPasses) pass.run(lowering);
  return std::move(lowering.program);
}

/// The block that does and holds the most: it takes traces in, and hands them on. A loss is not
/// known before its targets are, so the gradient starts from dLoss/dOutput. A modulator has no such
/// stand-in, and then the block only advances its traces.
BlockTask task_in_mid_stream(const LearningRule& rule) {
  using Goal = BlockTask::Goal;
  return {.goal = rule.follows_modulator() ? Goal::outputs : Goal::given_gradient,
          .binary_input = true,
          .binary_states = true,
          .reads_traces = true,
          .writes_traces = true};
}

/// A block passes over the past of each delay line once, so it should be several times as long.
std::int64_t default_block(const Graph& graph) {
  constexpr std::int64_t kLinesInBlock = 4;
  std::int64_t steps = kDefaultBlock;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op != Op::delay) continue;
    const Node& past = graph[graph[id].operands[delay_operand::kPast]];
    steps = std::max(steps, kLinesInBlock * past.width / graph[id].inner);
  }
  return steps;
}

/// A whole number of windows, since backpropagation cannot cross from one block to the next.
std::int64_t longest_block(const Analysis& analysis) {
  constexpr std::int64_t kMaxBlock = 1 << 30;
  const LearningRule& rule = analysis.rule;
  const std::optional<std::int64_t> block = analysis.block;
  if (block && (*block < 1 || *block > kMaxBlock))
    fail("block is {}; give from 1 to {} steps, or leave it out", *block, kMaxBlock);
  if (!rule.is_online()) return 0;
  const std::int64_t window = rule.settings().window.value_or(1);
  return std::max<std::int64_t>(block.value_or(default_block(analysis.step.graph)) / window, 1) *
         window;
}

void find_memory_need(Analysis& analysis) {
  MemoryNeed& need = analysis.memory;
  const Program program = compile_block(analysis, analysis.step, task_in_mid_stream(analysis.rule));
  for (const Buffer& buffer : program.buffers) {
    const std::int64_t bytes = row_bytes(buffer.format, analysis.dtype);
    if (buffer.port.starts_with(ports::kTracePrefix)) need.traces_per_sample += bytes;
    if (buffer.port.starts_with(ports::kStatePrefix)) need.states_per_sample += bytes;
    if (buffer.storage == Storage::block || buffer.storage == Storage::tape)
      need.tape_per_sample_step += bytes;
  }
  for (const StepParameter& parameter : analysis.step.parameters)
    need.parameters += (analysis.is_frozen(parameter) ? 1 : 2) * element_count(parameter.dims) *
                       size_of(analysis.dtype);
  need.block = longest_block(analysis);
}

Lowering apply_rule_to(const Analysis& analysis, const Step& step, const BlockTask& task) {
  return {analysis.dtype,
          {task.binary_input, task.has_window_kernels},
          analysis.rule.build_block(analysis, step, task)};
}

}  // namespace

std::shared_ptr<const TraceGraph> analyse(Step step, const Rule& rule, DType dtype,
                                          std::optional<std::int64_t> block,
                                          std::set<std::string> frozen) {
  // The step may come from an earlier analysis.
  std::erase_if(step.parameters, std::mem_fn(&StepParameter::of_rule));
  auto analysis = std::make_shared<TraceGraph>(
      TraceGraph{{std::move(step), LearningRule(rule), dtype, block, std::move(frozen)}});
  for (const CompilerPass<Analysis>& pass : kAnalysisPasses) pass.run(*analysis);
  return analysis;
}

Program compile_block(const Analysis& analysis, const Step& step, const BlockTask& task) {
  Program program = run_lowering_passes(apply_rule_to(analysis, step, task));
  if (task.is_factored) mark_lazy_products(program, plan_updates(analysis, step));
  if (task.prefers_listed_input) list_input(program);
  return program;
}

UpdatePlan plan_updates(const Analysis& analysis, const Step& step) {
  BlockTask task = task_in_mid_stream(analysis.rule);
  if (step.loss) task.goal = BlockTask::Goal::loss_gradient;
  return analysis.rule.plan_updates(analysis, step, task);
}

Program lower(BlockGraph block, DType dtype) {
  return run_lowering_passes({.dtype = dtype, .block = std::move(block)});
}

std::vector<PassListing> list_passes(const Analysis& analysis) {
  std::vector<PassListing> listings{
      {"step", "the model's step, as run once on symbolic arrays", to_string(analysis.step)}};
  for (const CompilerPass<Analysis>& pass : kAnalysisPasses)
    listings.push_back({pass.name, pass.purpose, pass.print(analysis)});

  BlockTask on_cpu = task_in_mid_stream(analysis.rule);
  on_cpu.has_window_kernels = true;
  Lowering lowering = apply_rule_to(analysis, analysis.step, on_cpu);
  listings.push_back({"rule", "extends the step to a block in mid-stream, with spikes as its input",
                      list_block(lowering.block)});
  for (const CompilerPass<Lowering>& pass : kLoweringPasses) {
    pass.run(lowering);
    listings.push_back({pass.name, pass.purpose, pass.print(lowering)});
  }
  return listings;
}

}  // namespace spiketrace

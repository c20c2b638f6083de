#include "spiketrace/compiler/report.h"

#include <algorithm>
#include <iostream>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/driver.h"
#include "compiler/parameter_table.h"

namespace spiketrace {
namespace {

using Lines = std::vector<std::string>;

std::string section(const std::string& title, const Lines& lines) {
  return lines.empty() ? "" : fmt::format("\n{}\n  {}\n", title, join(lines, "\n  "));
}

Lines texts(const std::vector<Path>& paths) {
  Lines result(paths.size());
  std::ranges::transform(paths, result.begin(), [](const Path& path) { return to_string(path); });
  return result;
}

Lines describe(const MemoryNeed& need) {
  const std::string tape = format_bytes(need.tape_per_sample_step);
  return {
      "parameters and gradients: " + format_bytes(need.parameters),
      "states: " + format_bytes(need.states_per_sample) + " a sample",
      "traces: " + format_bytes(need.traces_per_sample) + " a sample",
      need.block == 0
          ? fmt::format("tape: {} a sample for every step, so it grows with the sequence", tape)
          : fmt::format("tape: up to {} a sample ({} steps of {}), however long the sequence",
                        format_bytes(need.tape_per_sample_step * need.block), need.block, tape)};
}

}  // namespace

std::string to_string(const TraceGraph& graph) { return to_string(graph.step); }

std::string to_string(const Path& path) { return join(path, "."); }

std::string to_string(Level level) {
  if (level == Level::info) return "info";
  return level == Level::warning ? "warning" : "error";
}

std::string to_string(const std::vector<PassListing>& passes) {
  std::string text;
  for (const PassListing& pass : passes)
    text += fmt::format("\n== {}: {}\n{}", pass.name, pass.purpose, pass.text);
  return text;
}

CompilationReport::CompilationReport(std::shared_ptr<const TraceGraph> graph)
    : graph_(std::move(graph)) {
  if (!graph_) fail("a CompilationReport was given no graph; pass a learner's");
}

std::vector<HiddenGroup> CompilationReport::hidden_groups() const {
  const std::vector<StepState>& states = graph_->step.states;
  std::vector<HiddenGroup> result;
  for (const Group& group : graph_->groups) {
    result.push_back({{}, states[group.states[0]].initial.dims()});
    for (const int state : group.states)
      result.back().states.push_back(split(states[state].path, '.'));
  }
  return result;
}

std::vector<TracedWeight> CompilationReport::etrace_weights() const {
  std::vector<TracedWeight> result;
  for (std::size_t p = 0; p < graph_->traced_in.size(); ++p) {
    if (graph_->traced_in[p].empty()) continue;
    result.push_back({split(graph_->step.parameters[p].path, '.'), graph_->traced_in[p]});
  }
  return result;
}

std::vector<ExcludedWeight> CompilationReport::excluded_weights() const {
  std::vector<ExcludedWeight> result;
  for (std::size_t p = 0; p < graph_->exclusions.size(); ++p) {
    if (graph_->exclusions[p].empty()) continue;
    result.push_back({split(graph_->step.parameters[p].path, '.'), graph_->exclusions[p]});
  }
  return result;
}

std::vector<GradientPaths> CompilationReport::gradients() const {
  std::vector<GradientPaths> result(graph_->dropped.size());
  for (std::size_t p = 0; p < result.size(); ++p)
    result[p] = {split(graph_->step.parameters[p].path, '.'), graph_->dropped[p]};
  return result;
}

std::vector<StreamUpdate> CompilationReport::stream_updates() const {
  const UpdatePlan plan = plan_updates(*graph_, graph_->step);
  std::vector<StreamUpdate> result(plan.obstacles.size());
  for (std::size_t p = 0; p < result.size(); ++p)
    result[p] = {split(graph_->step.parameters[p].path, '.'), plan.obstacles[p]};
  return result;
}

std::vector<Path> CompilationReport::dynamic_states() const {
  std::vector<Path> result;
  for (const StepState& state : graph_->step.states) {
    if (!state.trace) result.push_back(split(state.path, '.'));
  }
  return result;
}

const std::vector<Diagnostic>& CompilationReport::diagnostics() const {
  return graph_->diagnostics;
}

std::map<std::string, std::int64_t> CompilationReport::counts() const {
  return {{"hidden_groups", std::ssize(graph_->groups)},
          {"etrace_weights", std::ssize(etrace_weights())},
          {"excluded_weights", std::ssize(excluded_weights())},
          {"warnings", std::ranges::count(diagnostics(), Level::warning, &Diagnostic::level)},
          {"errors", std::ranges::count(diagnostics(), Level::error, &Diagnostic::level)}};
}

MemoryNeed CompilationReport::memory() const { return graph_->memory; }

std::vector<PassListing> CompilationReport::passes() const { return list_passes(*graph_); }

std::string CompilationReport::to_str(int level) const {
  if (level < 0 || level > 2) fail("the report's level is {}; give 0, 1 or 2", level);
  auto count = counts();
  std::string text = fmt::format(
      "Rule {}. Hidden groups: {}. Traced weights: {}. Excluded weights: {}. Warnings: {}.\n",
      to_string(graph_->rule.settings()), count["hidden_groups"], count["etrace_weights"],
      count["excluded_weights"], count["warnings"]);
  if (level == 0) return text;

  Lines groups, problems;
  for (const auto& [states, dims] : hidden_groups()) {
    groups.push_back(fmt::format("{}: {} {}", groups.size(), join(texts(states)), to_string(dims)));
  }
  for (const Diagnostic& found : diagnostics()) {
    if (level < 2 || found.level == Level::info) continue;
    problems.push_back(fmt::format("{}{} [{}]: {}",
                                   found.location.known() ? found.location.str() + ": " : "",
                                   to_string(found.level), found.kind, found.message));
  }
  return text + section("Hidden groups", groups) +
         section("Dynamic states", texts(dynamic_states())) +
         section("Parameters", parameter_table(*graph_)) + section("Memory", describe(memory())) +
         section("Diagnostics", problems);
}

void CompilationReport::show(int level) const { show(level, std::cout); }

void CompilationReport::show(int level, std::ostream& file) const { file << to_str(level); }

}  // namespace spiketrace

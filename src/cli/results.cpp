#include "cli/results.h"

#include <fmt/core.h>

#include "cli/console.h"
#include "cli/json_line.h"
#include "compiler/learning_rule.h"

namespace spiketrace::cli {
namespace {

template <class T>
json or_null(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

json dotted(const std::vector<Path>& paths) {
  return list_of(paths, [](const Path& path) { return to_string(path); });
}

void add_score(json& result, const std::string& prefix, const std::optional<Score>& score) {
  result[prefix + "accuracy"] = score ? or_null(score->accuracy()) : json();
  result[prefix + "loss"] = score ? json(score->loss()) : json();
}

void add_trace(json& result, const ExecutionTrace& trace) {
  for_each_trace_field([&](const char* name, auto field) { result["trace"][name] = trace.*field; });
}

json from_group(const HiddenGroup& group) {
  return {{"states", dotted(group.states)}, {"shape", group.dims}};
}

json from_traced(const TracedWeight& weight) {
  return {{"path", to_string(weight.path)}, {"groups", weight.groups}};
}

json from_excluded(const ExcludedWeight& weight) {
  return {{"path", to_string(weight.path)}, {"reason", weight.reason}};
}

json from_diagnostic(const Diagnostic& diagnostic) {
  return {{"level", to_string(diagnostic.level)},
          {"kind", diagnostic.kind},
          {"message", diagnostic.message},
          {"location", diagnostic.location.known() ? json(diagnostic.location.str()) : json()},
          {"weight", diagnostic.weight.empty() ? json() : json(to_string(diagnostic.weight))},
          {"states", dotted(diagnostic.states)}};
}

json from_pass(const PassListing& pass) {
  return {{"name", pass.name}, {"purpose", pass.purpose}, {"text", pass.text}};
}

json from_memory(const MemoryNeed& memory) {
  return {{"parameters", memory.parameters},
          {"states_per_sample", memory.states_per_sample},
          {"traces_per_sample", memory.traces_per_sample},
          {"tape_per_sample_step", memory.tape_per_sample_step},
          {"block", memory.block}};
}

json from_gradient(const GradientPaths& gradient) {
  return {{"path", to_string(gradient.path)},
          {"exact", gradient.exact()},
          {"dropped", gradient.dropped}};
}

json from_rule(const Rule& rule) {
  json fields = {{"name", rule.name}};
  for_each_option(rule,
                  [&](const char* name, const auto& option) { fields[name] = or_null(option); });
  return fields;
}

json from_agreement(const Agreement& agreement) {
  return {{"cosine", agreement.cosine}, {"relative_error", agreement.relative_error}};
}

json from_check(const RuleCheck& check) {
  if (!check.skipped.empty()) return {{"rule", from_rule(check.rule)}, {"skipped", check.skipped}};
  json fields = from_agreement(check.overall);
  fields.update({{"rule", from_rule(check.rule)},
                 {"seconds", check.seconds},
                 {"peak_bytes", check.peak_bytes},
                 {"parameters", json::object()}});
  for (const auto& [path, agreement] : check.parameters)
    fields["parameters"][path] = from_agreement(agreement);
  return fields;
}

json from_device(const DeviceInfo& device) {
  return {
      {"name", device.name}, {"description", device.description}, {"available", device.available}};
}

}  // namespace

void print_training(const recipe::TrainingResult& result, bool with_trace, bool as_json) {
  if (as_json) {
    json line = {{"epochs", result.epochs}, {"seconds", result.seconds}, {"model", result.model}};
    if (result.best_epoch) line["best_epoch"] = *result.best_epoch;
    add_score(line, "validation_", result.validation);
    add_score(line, "test_", result.test);
    if (with_trace) add_trace(line, result.trace);
    return print_json(line);
  }
  if (with_trace) fmt::print("{}", to_string(result.trace));
  if (result.test) fmt::print("test {}\n", recipe::describe(*result.test));
  fmt::print("saved {} after {:.1f} s\n", result.model, result.seconds);
}

void print_stream(const recipe::LiveResult& result, bool with_trace, bool as_json) {
  if (!as_json) {
    // Standard output holds the predictions.
    return say("{}saved {} after {} steps; {}", with_trace ? to_string(result.trace) : "",
               result.model, result.steps, recipe::describe(result.score));
  }
  json line = {{"steps", result.steps}, {"seconds", result.seconds}, {"model", result.model}};
  add_score(line, "", result.score);
  if (with_trace) add_trace(line, result.trace);
  print_json(line);
}

void print_evaluation(const recipe::Evaluation& result, bool with_trace, bool as_json) {
  if (!as_json) {
    return fmt::print("{}{}\n", with_trace ? to_string(result.trace) : "",
                      recipe::describe(result.score));
  }
  json line = {{"samples", result.samples}, {"seconds", result.seconds}};
  add_score(line, "", result.score);
  if (with_trace) add_trace(line, result.trace);
  print_json(line);
}

void print_report(const Learner& learner, int level, bool with_passes, bool as_json) {
  const CompilationReport report = learner.report();
  const std::vector<PassListing> passes =
      with_passes ? report.passes() : std::vector<PassListing>{};
  if (!as_json) {
    const std::string text = report.to_str(level) + to_string(passes);
    return fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  }
  json fields = {{"rule", from_rule(learner.options().rule)},
                 {"counts", report.counts()},
                 {"hidden_groups", list_of(report.hidden_groups(), from_group)},
                 {"etrace_weights", list_of(report.etrace_weights(), from_traced)},
                 {"excluded_weights", list_of(report.excluded_weights(), from_excluded)},
                 {"gradients", list_of(report.gradients(), from_gradient)},
                 {"dynamic_states", dotted(report.dynamic_states())},
                 {"diagnostics", list_of(report.diagnostics(), from_diagnostic)},
                 {"memory", from_memory(report.memory())}};
  if (with_passes) fields["passes"] = list_of(passes, from_pass);
  print_json(fields);
}

void print_checks(const std::vector<RuleCheck>& checks, bool as_json) {
  if (as_json) return print_json({{"rules", list_of(checks, from_check)}});
  fmt::print("{}", to_string(checks));
}

void print_devices(const std::vector<DeviceInfo>& devices, bool as_json) {
  if (as_json) return print_json({{"devices", list_of(devices, from_device)}});
  for (const DeviceInfo& device : devices)
    fmt::print("{:<10}{}{}\n", device.name,
               device.available ? "" : "missing: ", device.description);
}

}  // namespace spiketrace::cli

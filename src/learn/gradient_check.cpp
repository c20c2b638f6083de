#include "spiketrace/learn/gradient_check.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/driver.h"

namespace spiketrace {
namespace {

/// The sums that an Agreement is made from.
struct Moments {
  void add(const Tensor& gradient, const Tensor& reference) {
    const std::vector<double> g = gradient.to_doubles(), r = reference.to_doubles();
    for (std::size_t i = 0; i < g.size(); ++i) {
      product += g[i] * r[i];
      own += g[i] * g[i];
      exact += r[i] * r[i];
      error += (g[i] - r[i]) * (g[i] - r[i]);
    }
  }

  Agreement agreement() const {
    if (error == 0) return {1, 0};
    return {product == 0 ? 0 : product / std::sqrt(own) / std::sqrt(exact),
            std::sqrt(error / exact)};
  }

  double product = 0, own = 0, exact = 0, error = 0;
};

std::vector<Rule> usual_rules(const Rule& own) {
  std::vector<Rule> rules{{"d_rtrl"},     {"d_rtrl", 1}, {"d_rtrl", 10},     {"pp_prop"},
                          {"pp_prop", 1}, {"e_prop"},    {"ostl_recurrent"}, {"ostl_feedforward"},
                          {"snap"},       {"uoro"}};
  std::erase_if(rules, [&](const Rule& rule) { return with_defaults(rule) == own; });
  if (LearningRule(own).is_online()) rules.insert(rules.begin(), own);
  return rules;
}

class Checker {
 public:
  Checker(const Learner& learner, const Batch& batch, const std::function<void()>& poll)
      : snapshot_(learner.snapshot()),
        device_(learner.options().device),
        batch_(batch),
        options_{.keep_outputs = false, .poll = poll} {
    snapshot_.text.erase("optimizer");
  }

  /// The first rule run is the reference.
  RuleCheck run(const Rule& rule, bool is_optional) {
    if (LearningRule(rule).follows_modulator())
      fail(
          "{} follows a modulator and no loss, so there is no gradient to compare it with; leave "
          "it out",
          to_string(rule));
    try {
      Learner learner(snapshot_, device_, rule);
      learner.reset();
      const std::int64_t tape = learner.report().memory().tape_per_sample_step;
      if (!reference_) reference_tape_ = tape;
      constexpr std::int64_t kMostTapes = 64;
      if (!is_optional || tape <= kMostTapes * reference_tape_) return measure(learner);
      return {with_defaults(rule),
              fmt::format("it moves {} times as many numbers as bptt; name it to run it",
                          tape / reference_tape_)};
    } catch (const ValueError& error) {
      if (!reference_ && dynamic_cast<const DivergenceError*>(&error) != nullptr) {
        fail<DivergenceError>(
            "under bptt, the reference, {}. Exact gradients can explode over many steps, so check "
            "a shorter sequence",
            error.what());
      }
      if (!is_optional) throw;
      return {with_defaults(rule), error.what()};
    }
  }

 private:
  RuleCheck measure(Learner& learner) {
    NamedTensors grads = learner.grad(batch_, options_).grads;
    for (const StepParameter& parameter : learner.graph()->step.parameters) {
      if (parameter.momentum) grads.erase(parameter.path);
    }
    const auto start = std::chrono::steady_clock::now();
    learner.grad(batch_, options_);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    RuleCheck check{.rule = learner.options().rule,
                    .seconds = taken.count(),
                    .peak_bytes = learner.execution_trace().peak_bytes};
    if (!reference_) reference_ = grads;
    Moments all;
    for (const auto& [path, exact] : *reference_) {
      Moments one;
      one.add(grads.at(path), exact);
      all.add(grads.at(path), exact);
      check.parameters[path] = one.agreement();
    }
    check.overall = all.agreement();
    return check;
  }

  Snapshot snapshot_;
  DeviceOptions device_;
  const Batch& batch_;
  CallOptions options_;
  std::optional<NamedTensors> reference_;
  std::int64_t reference_tape_ = 0;
};

std::string agreement_row(const std::string& name, std::size_t width, const Agreement& agreement) {
  return fmt::format("{:<{}}  {:>7.4f}  {:>9.3g}", name, width, agreement.cosine,
                     agreement.relative_error);
}

}  // namespace

std::vector<RuleCheck> check_gradients(Learner& learner, const Batch& batch,
                                       const std::vector<Rule>& rules,
                                       const std::function<void()>& poll) {
  const Rule& own = learner.options().rule;
  if (LearningRule(own).follows_modulator())
    fail(
        "the learner has a modulator and no loss, so it has no exact gradient; compile it with a "
        "loss under another rule");
  learner.trace_loss(batch);
  Checker checker(learner, batch, poll);
  std::vector<RuleCheck> checks{checker.run({"bptt"}, false)};
  for (const Rule& rule : rules.empty() ? usual_rules(own) : rules) {
    if (rule != Rule{"bptt"}) checks.push_back(checker.run(rule, rules.empty() && rule != own));
  }
  return checks;
}

std::string to_string(const std::vector<RuleCheck>& checks) {
  std::size_t width = 0;
  for (const RuleCheck& check : checks) {
    width = std::max(width, to_string(check.rule).size());
    for (const auto& [path, agreement] : check.parameters) width = std::max(width, path.size() + 2);
  }
  std::string rules = fmt::format("{:<{}}  {:>7}  {:>9}  {:>10}  {:>10}\n", "Rule", width, "cosine",
                                  "error", "time", "memory");
  std::string details;
  for (const RuleCheck& check : checks) {
    const std::string name = to_string(check.rule);
    if (!check.skipped.empty()) {
      rules += fmt::format("{:<{}}  not run: {}\n", name, width, check.skipped);
      continue;
    }
    rules += fmt::format("{}  {:>7.1f} ms  {:>10}\n", agreement_row(name, width, check.overall),
                         1e3 * check.seconds, format_bytes(check.peak_bytes));
    if (!LearningRule(check.rule).is_online()) continue;
    details += fmt::format("\n{}\n", name);
    for (const auto& [path, agreement] : check.parameters)
      details += agreement_row("  " + path, width, agreement) + "\n";
  }
  return rules + details;
}

}  // namespace spiketrace

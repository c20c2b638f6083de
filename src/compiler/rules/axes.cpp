#include "compiler/rules/axes.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace {
namespace {

const std::vector<Rule>& named_rules() {
  static const std::vector<Rule> kRules{
      {.name = "d_rtrl"},
      {.name = "pp_prop", .factorization = "io_factorized"},
      {.name = "e_prop"},
      {.name = "ostl_recurrent", .scope = "coupled"},
      {.name = "ostl_feedforward", .decay = 1e-6, .factorization = "io_factorized"},
      {.name = "snap", .scope = "sparse_n"},
      {.name = "uoro", .factorization = "random_projection", .scope = "coupled"},
      {.name = "three_factor", .signal = "modulatory"},
      {.name = "dni", .signal = "bootstrapped"},
      {.name = "bptt"}};
  return kRules;
}

template <class Axis>
Axis pick(const char* axis, const std::optional<std::string>& given,
          const std::optional<std::string>& named, const std::vector<std::string>& values) {
  const std::string value = given.value_or(named.value_or(values.front()));
  const auto found = std::ranges::find(values, value);
  if (found == values.end()) fail("unknown {} '{}'; {}", axis, value, suggest(value, values));
  return static_cast<Axis>(found - values.begin());
}

void check_ranges(const Rule& rule) {
  constexpr std::int64_t kMaxWindow = 1 << 30;
  if (rule.window && (*rule.window < 1 || *rule.window > kMaxWindow)) {
    fail("window is {}; give from 1 to {} steps, or leave it out", *rule.window, kMaxWindow);
  }
  if (rule.order.value_or(1) < 1) fail("order is {}; give 1 or more", *rule.order);
  for (const auto& [name, value] :
       {std::pair{"decay", rule.decay}, {"kappa", rule.kappa}, {"input_decay", rule.input_decay}}) {
    if (value && !(*value >= 0 && *value < 1))
      fail("{} is {}; give a number from 0 up to, but not including, 1", name, *value);
  }
}

void check_combination(const Rule& rule, const RuleAxes& axes) {
  using Axes = RuleAxes;
  const auto refuse_if = [&](bool meaningless, const char* reason) {
    if (meaningless) fail("the rule {} has no meaning: {}", to_string(rule), reason);
  };
  const bool per_param = axes.factorization == Axes::Factorization::per_param;
  const bool jacobian = axes.recursion == Axes::Recursion::jacobian;
  const bool diagonal = axes.scope == Axes::Scope::diagonal;
  refuse_if(
      axes.is_bptt && rule != Rule{rule.name},
      "bptt spans the whole sequence and has no traces; leave its options out, or choose d_rtrl");
  refuse_if(rule.decay && !axes.takes_decay() && (rule.name != "e_prop" || rule.kappa),
            "nothing in it decays; leave decay out, or choose pp_prop");
  refuse_if(rule.input_decay && axes.factorization != Axes::Factorization::io_factorized,
            "only io_factorized has input traces; leave input_decay out");
  refuse_if(rule.order && axes.scope != Axes::Scope::sparse_n,
            "only sparse_n has an order; leave it out, or choose snap");
  refuse_if(rule.feedback_seed && axes.signal != Axes::Signal::random_feedback,
            "only random_feedback has a seed; leave it out");
  refuse_if(
      !diagonal && !jacobian,
      "a scope is a part of the Jacobian, which this recursion does not use; make it diagonal");
  refuse_if(axes.scope == Axes::Scope::sparse_n && !per_param,
            "sparse_n widens each parameter's own trace; use per_param");
  refuse_if(axes.factorization == Axes::Factorization::random_projection &&
                axes.scope != Axes::Scope::coupled,
            "random_projection estimates the whole Jacobian's effect; use the scope coupled");
  refuse_if(axes.filters && !(per_param && jacobian && diagonal),
            "kappa filters each synapse's diagonal trace; use per_param, jacobian and diagonal");
  refuse_if(axes.filters && axes.window,
            "a window and kappa would both count the readout's memory; leave the window out");
  refuse_if(axes.signal == Axes::Signal::modulatory && (axes.window || axes.filters),
            "a modulator cannot be backpropagated; leave out the window and kappa");
}

}  // namespace

std::vector<std::string> rule_names() {
  std::vector<std::string> names(named_rules().size());
  std::ranges::transform(named_rules(), names.begin(), &Rule::name);
  return names;
}

RuleAxes::RuleAxes(const Rule& rule) {
  constexpr double kDefaultDecay = 0.9;
  const auto named = std::ranges::find(named_rules(), rule.name, &Rule::name);
  if (named == named_rules().end())
    fail("unknown rule '{}'; {}", rule.name, suggest(rule.name, rule_names()));
  check_ranges(rule);
  is_bptt = rule.name == "bptt";
  factorization = pick<Factorization>("factorization", rule.factorization, named->factorization,
                                      {"per_param", "io_factorized", "random_projection"});
  recursion = pick<Recursion>("recursion", rule.recursion, named->recursion,
                              {"jacobian", "scalar_leak", "none"});
  scope = pick<Scope>("scope", rule.scope, named->scope, {"diagonal", "coupled", "sparse_n"});
  signal = pick<Signal>("signal", rule.signal, named->signal,
                        {"symmetric", "random_feedback", "modulatory", "bootstrapped"});
  filters = rule.name == "e_prop" || rule.kappa;
  kappa = rule.name == "e_prop" && !rule.kappa ? rule.decay : rule.kappa;
  window = signal == Signal::bootstrapped ? rule.window.value_or(1) : rule.window;
  decay = takes_decay() ? rule.decay.value_or(named->decay.value_or(kDefaultDecay)) : 0;
  input_decay = rule.input_decay.value_or(decay);
  order = rule.order.value_or(order);
  feedback_seed = rule.feedback_seed.value_or(0);
  check_combination(rule, *this);
  takes_order = scope == Scope::sparse_n;
  if (takes_order && order == 1) scope = Scope::coupled;
}

std::string to_string(const Rule& rule) {
  std::string text = rule.name;
  for_each_option(rule, [&](const char* name, const auto& option) {
    if (option) text += fmt::format(", {} {}", name, *option);
  });
  return text;
}

}  // namespace spiketrace

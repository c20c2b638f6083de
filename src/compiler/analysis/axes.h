#pragma once

#include <string>
#include <vector>

#include "spiketrace/compiler/rule.h"

namespace spiketrace {

/// A rule with its name resolved, its defaults filled in and its combination checked.
struct RuleAxes {
  enum class Factorization : std::uint8_t { per_param, io_factorized, random_projection };
  enum class Recursion : std::uint8_t { jacobian, scalar_leak, none };
  enum class Scope : std::uint8_t { diagonal, coupled, sparse_n };
  enum class Signal : std::uint8_t { symmetric, random_feedback, modulatory, bootstrapped };

  explicit RuleAxes(const Rule& rule);

  bool takes_window() const { return !is_bptt && !filters && signal != Signal::modulatory; }
  bool takes_decay() const {
    return factorization == Factorization::io_factorized ? recursion != Recursion::none
                                                         : recursion == Recursion::scalar_leak;
  }

  bool is_bptt = false;
  Factorization factorization = Factorization::per_param;
  Recursion recursion = Recursion::jacobian;
  Scope scope = Scope::diagonal;
  Signal signal = Signal::symmetric;
  bool filters = false;
  /// Empty until it has been read off the model.
  std::optional<double> kappa;
  std::optional<std::int64_t> window;
  double decay = 0, input_decay = 0;
  std::int64_t order = 2;
  std::int64_t feedback_seed = 0;
};

std::vector<std::string> rule_names();

/// Calls `visit(name, field)` for each of a rule's options.
void for_each_option(auto& rule, auto&& visit) {
  visit("window", rule.window);
  visit("decay", rule.decay);
  visit("factorization", rule.factorization);
  visit("recursion", rule.recursion);
  visit("scope", rule.scope);
  visit("signal", rule.signal);
  visit("kappa", rule.kappa);
  visit("order", rule.order);
  visit("input_decay", rule.input_decay);
  visit("feedback_seed", rule.feedback_seed);
}

/// `rule`, with the defaults that a checkpoint must not lose.
Rule with_defaults(Rule rule);

}  // namespace spiketrace

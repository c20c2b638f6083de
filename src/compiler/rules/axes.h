#pragma once

#include "compiler/learning_rule.h"

namespace spiketrace {

/// A rule with its name resolved, its defaults filled in and its combination checked. Each axis is
/// one choice that rules differ in; docs/learning-rules.md describes them. Only this folder reads
/// them.
struct RuleAxes {
  enum class Factorization : std::uint8_t { per_param, io_factorized, random_projection };
  enum class Recursion : std::uint8_t { jacobian, scalar_leak, none };
  enum class Scope : std::uint8_t { diagonal, coupled, sparse_n };
  enum class Signal : std::uint8_t { symmetric, random_feedback, modulatory, bootstrapped };

  explicit RuleAxes(const Rule& rule);

  bool takes_decay() const {
    return factorization == Factorization::io_factorized ? recursion != Recursion::none
                                                         : recursion == Recursion::scalar_leak;
  }

  bool is_bptt = false;
  Factorization factorization = Factorization::per_param;
  Recursion recursion = Recursion::jacobian;
  Scope scope = Scope::diagonal;
  Signal signal = Signal::symmetric;
  /// Whether it leaks the traces of spikes by kappa, as e-prop does.
  bool filters = false;
  /// Empty until it has been read off the model.
  std::optional<double> kappa;
  std::optional<std::int64_t> window;
  double decay = 0, input_decay = 0;
  /// True even where an order of 1 has turned the scope from sparse_n into coupled.
  bool takes_order = false;
  std::int64_t order = 2;
  std::int64_t feedback_seed = 0;
};

}  // namespace spiketrace

#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace spiketrace {

/// Which gradient a learner computes. A name stands for one choice of the options below, and any of
/// those can be changed. A combination with no meaning is refused, with the reason.
struct Rule {
  /// "d_rtrl", "pp_prop", "e_prop", "ostl_recurrent", "ostl_feedforward", "snap", "uoro",
  /// "three_factor", "dni" or "bptt".
  std::string name = "d_rtrl";
  /// Backpropagates exactly inside each run of this many steps, and uses traces across them.
  std::optional<std::int64_t> window;
  /// In [0, 1): how slowly factorized or scalar_leak traces forget. Under e_prop it means `kappa`.
  std::optional<double> decay;

  /// "per_param", "io_factorized" or "random_projection".
  std::optional<std::string> factorization;
  /// What carries a trace to the next step: "jacobian", "scalar_leak" or "none".
  std::optional<std::string> recursion;
  /// How much of the Jacobian: "diagonal", "coupled" or "sparse_n".
  std::optional<std::string> scope;
  /// "symmetric", "random_feedback", "modulatory" or "bootstrapped". Under "modulatory", the
  /// learner's loss is the modulator, and may have any shape that broadcasts to each hidden group.
  std::optional<std::string> signal;
  /// In [0, 1): filters the traces of spikes. Under e_prop it is the readouts' leak when not given.
  std::optional<double> kappa;
  /// Under sparse_n, a trace reaches this many hops, less one. It is 2 when not given.
  std::optional<std::int64_t> order;
  /// The decay of io_factorized's input traces, where it differs.
  std::optional<double> input_decay;
  /// Draws the matrices of random_feedback.
  std::optional<std::int64_t> feedback_seed;

  bool operator==(const Rule&) const = default;
};

/// Such as "pp_prop, window 1, decay 0.9".
std::string to_string(const Rule& rule);

}  // namespace spiketrace

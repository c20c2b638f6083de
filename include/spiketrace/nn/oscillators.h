#pragma once

#include <cstdint>
#include <optional>

#include "spiketrace/base/random.h"
#include "spiketrace/base/snapshot.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/graph/spike.h"

// Two oscillating neurons, with the equations and defaults of their papers. Inputs, outputs, primes
// and `arrays` are as in neurons.h. Recurrent weights start as a random orthogonal matrix, times
// `recurrent_scale`, and add z' recurrent_weight to x.
namespace spiketrace::nn {

struct SeAdLifOptions {
  /// In steps. Each neuron starts uniform in these ranges, and learns its place within them.
  double min_tau = 5, max_tau = 25;
  double min_tau_adaptation = 60, max_tau_adaptation = 300;
  double adaptation_gain = 120;
  double threshold = 1;
  bool recurrent = true;
  double recurrent_scale = 1;
  Surrogate surrogate = spiketrace::surrogate("exponential");
  /// Multiplies the surrogate.
  double surrogate_scale = 0.5;
  NamedTensors arrays;
};

/// The adaptive LIF in its symplectic Euler form (Baronig et al. 2025). With alpha = exp(-1 / tau)
/// and beta = exp(-1 / tau_adaptation):
///
///   v = alpha u' + (1 - alpha) (x - w')      z = spike(v - threshold)      u = v (1 - detach(z))
///   w = beta w' + (1 - beta) adaptation_gain (a u + b z)
///
/// It learns a within [0, 1], b within [0, 2], and the places of its time constants within [0, 1].
class SeAdLif : public Module {
 public:
  SeAdLif(std::int64_t size, Random random, SeAdLifOptions options = {},
          SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;
  Value fire() const;

  SeAdLifOptions options_;
  State v_, w_;
  Param tau_place_, tau_adaptation_place_, a_, b_;
  std::optional<Param> recurrent_weight_;
};

struct BalancedResonatorOptions {
  /// The parameters `omega` and `damping` start uniform in these ranges.
  double min_omega = 15, max_omega = 50;
  double min_damping = 0.1, max_damping = 1;
  double threshold = 1;
  double refractory_leak = 0.9;
  /// The length of a step, in the unit that omega is for.
  double dt = 0.01;
  bool recurrent = true;
  double recurrent_scale = 1;
  Surrogate surrogate = spiketrace::surrogate("double_gaussian");
  /// Multiplies the surrogate. The default is the height of the paper's.
  double surrogate_scale = 0.438837;
  NamedTensors arrays;
};

/// Balanced resonate-and-fire (Higuchi et al. 2024), which cannot diverge, and whose spikes damp it
/// in place of a reset:
///
///   b = (sqrt(1 - (dt omega)^2) - 1) / dt - |damping| - q'
///   u = u' + dt (b u' - omega v' + x)        v = v' + dt (omega u' + b v')
///   z = spike(u - threshold - q')            q = refractory_leak q' + z
///
/// omega learns within [0, 0.99 / dt]. The state `q` holds q', from which z can be found again.
class BalancedResonator : public Module {
 public:
  BalancedResonator(std::int64_t size, Random random, BalancedResonatorOptions options = {},
                    SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;
  Value fire() const;

  BalancedResonatorOptions options_;
  State u_, v_, q_;
  Param omega_, damping_;
  std::optional<Param> recurrent_weight_;
};

}  // namespace spiketrace::nn

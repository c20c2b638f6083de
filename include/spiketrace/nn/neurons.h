#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "spiketrace/base/random.h"
#include "spiketrace/base/snapshot.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/graph/spike.h"
#include "spiketrace/nn/leak.h"

// Each neuron takes an input current x and returns its spikes z. A prime marks the previous step.
// x may have any shape with `size` entries, such as that of a convolution's output, and z has the
// same.
//
// The `arrays` in a struct of options hold a value for each neuron, in place of that struct's
// number of the same name: {.arrays = {{"threshold", thresholds}}}.
namespace spiketrace::nn {

/// The neurons here subtract after their leak, under either name. NIR's tell the two apart.
enum class Reset { subtract, zero, subtract_after_leak };

/// Takes the last step's spikes, and gives 0 for `steps` steps from each, and otherwise 1.
class Refractory : public Module {
 public:
  Refractory(std::int64_t size, std::int64_t steps,
             SourceLocation where = std::source_location::current());
  /// With a number of steps for each neuron.
  explicit Refractory(const TensorView& steps,
                      SourceLocation where = std::source_location::current());

  /// Inside a step: what it last gave.
  Value ready() const;

 private:
  Value step(const Value& last_spikes) override;

  Tensor steps_;
  State left_;
};

/// Spikes at random, with a probability for each step that broadcasts to [size]. It ignores its
/// input.
class Poisson : public Module {
 public:
  Poisson(std::int64_t size, const TensorView& probability,
          SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  std::int64_t size_;
  Tensor probability_;
};

struct LifOptions {
  TimeConstant tau{20};
  double threshold = 1;
  Reset reset = Reset::subtract;
  bool detach_reset = true;
  Surrogate surrogate = spiketrace::surrogate();
  /// Adds z' recurrent_weight to the input current.
  bool recurrent = false;
  /// Recurrent weights start normal, with standard deviation recurrent_scale / sqrt(size).
  double recurrent_scale = 0.25;
  /// For this many steps after a spike, v stays as the reset left it and the neuron is silent.
  std::int64_t refractory = 0;
  NamedTensors arrays;
};

/// Leaky integrate-and-fire:  v = leak v' + x - threshold z'     z = spike(v - threshold)
///
/// With Reset::zero,  v = leak v' (1 - z') + x.
class Lif : public Module {
 public:
  Lif(std::int64_t size, Random random, LifOptions options = {},
      SourceLocation where = std::source_location::current());

 protected:
  /// Moves the states one step on.
  virtual void advance(const Value& current, const Value& last_spikes) const;
  /// The spikes of the states as they stand.
  virtual Value fire() const;
  /// What is left of v' after one step with no input.
  virtual Value decayed() const;
  Value spike_if_ready(const Value& u) const;
  Value own_threshold() const;

  LifOptions options_;
  State v_;
  std::shared_ptr<Leak> leak_;

 private:
  Value step(const Value& x) final;

  std::shared_ptr<Refractory> refractory_;
  std::optional<Param> recurrent_weight_;
};

struct AdaptiveLifOptions {
  LifOptions lif;
  TimeConstant tau_adaptation{100};
  /// How far one spike raises the threshold.
  double adaptation = 0.1;
  NamedTensors arrays;
};

/// A LIF whose threshold rises with each spike:
/// a = adaptation_leak a' + z'     z = spike(v - threshold - adaptation a)
class AdaptiveLif : public Lif {
 public:
  AdaptiveLif(std::int64_t size, Random random, const AdaptiveLifOptions& options = {},
              const SourceLocation& where = std::source_location::current());

 private:
  void advance(const Value& current, const Value& last_spikes) const override;
  Value fire() const override;

  Tensor adaptation_;
  std::shared_ptr<Leak> adaptation_leak_;
  State a_;
};

struct CurrentLifOptions {
  LifOptions lif;
  TimeConstant tau_synapse{5};
};

/// A LIF driven by a filtered current:  i = synapse_leak i' + (1 - synapse_leak) x, then v as in
/// Lif with i for x.
class CurrentLif : public Lif {
 public:
  CurrentLif(std::int64_t size, Random random, const CurrentLifOptions& options = {},
             const SourceLocation& where = std::source_location::current());

 private:
  void advance(const Value& current, const Value& last_spikes) const override;

  std::shared_ptr<Leak> synapse_leak_;
  State i_;
};

/// A Lif with no leak, which takes no notice of `tau`:  v = v' + x - threshold z'
class IntegrateAndFire : public Lif {
 public:
  IntegrateAndFire(std::int64_t size, Random random, const LifOptions& options = {},
                   const SourceLocation& where = std::source_location::current());

 private:
  Value decayed() const override;
};

struct ResonatorOptions {
  LifOptions lif;
  /// Of the oscillation.
  TimeConstant period{20, 3};
};

/// Resonate-and-fire (Izhikevich 2001). With the angle a = 2 pi / period, and then as in Lif:
/// v = leak (v' cos a - w' sin a) + x - threshold z'     w = leak (v' sin a + w' cos a)
class Resonator : public Lif {
 public:
  Resonator(std::int64_t size, Random random, const ResonatorOptions& options = {},
            const SourceLocation& where = std::source_location::current());

 private:
  void advance(const Value& current, const Value& last_spikes) const override;
  Value decayed() const override;
  Value angle() const;

  std::shared_ptr<Leak> period_;
  State w_;
};

struct SecondOrderLifOptions {
  LifOptions lif;
  TimeConstant tau_adaptation{100};
  /// The means of the parameters of these names, which start uniform from 0. An array gives
  /// their starting values themselves.
  double coupling = 10;
  double jump = 10;
  NamedTensors arrays;
};

/// A Lif with an adaptation current, which makes it oscillate. w takes the new v, which keeps the
/// oscillation stable (Baronig et al. 2025):
/// v = leak v' - (1 - leak) w' + x - threshold z'
/// w = adaptation_leak w' + (1 - adaptation_leak) (|coupling| v + |jump| z')
class SecondOrderLif : public Lif {
 public:
  SecondOrderLif(std::int64_t size, Random random, const SecondOrderLifOptions& options = {},
                 const SourceLocation& where = std::source_location::current());

 private:
  void advance(const Value& current, const Value& last_spikes) const override;

  std::shared_ptr<Leak> adaptation_leak_;
  Param coupling_, jump_;
  State w_;
};

/// In mV and ms. The defaults are those of a regular-spiking cell.
struct IzhikevichOptions {
  double a = 0.02, b = 0.2, c = -65, d = 8;
  double dt = 0.5;
  Surrogate surrogate = spiketrace::surrogate();
  NamedTensors arrays;
};

/// Izhikevich 2003, by Euler's method, from v = c and u = b c. A spike z' first sets v' to c and
/// adds d to u', with no gradient through z'. Then
/// v = v' + dt (0.04 v'^2 + 5 v' + 140 - u' + x)     u = u' + dt a (b v' - u')
/// z = spike((v - 30) / 100)
class Izhikevich : public Module {
 public:
  explicit Izhikevich(std::int64_t size, IzhikevichOptions options = {},
                      SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;
  Value fire() const;

  IzhikevichOptions options_;
  State v_, u_;
};

}  // namespace spiketrace::nn

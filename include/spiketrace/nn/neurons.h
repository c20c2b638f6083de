#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "spiketrace/base/random.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/graph/spike.h"
#include "spiketrace/nn/leak.h"

// Each neuron takes an input current x and returns its spikes z. A prime marks the previous step.
namespace spiketrace::nn {

enum class Reset { subtract, zero };

/// Takes the last step's spikes, and gives 0 for `steps` steps from each, and otherwise 1.
class Refractory : public Module {
 public:
  Refractory(std::int64_t size, std::int64_t steps,
             SourceLocation where = std::source_location::current());

  /// Inside a step: what it last gave.
  Value ready() const;

 private:
  Value step(const Value& last_spikes) override;

  std::int64_t steps_;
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
};

/// Leaky integrate-and-fire:  v = leak v' + x - threshold z'     z = spike(v - threshold)
///
/// With Reset::zero,  v = leak v' (1 - z') + x.
class Lif : public Module {
 public:
  Lif(std::int64_t size, Random random, LifOptions options = {},
      SourceLocation where = std::source_location::current());

 protected:
  Value step(const Value& x) override;
  /// The spikes of the states as they stand.
  virtual Value fire() const;
  Value spike_if_ready(const Value& u) const;
  Value with_recurrence(const Value& x, const Value& last_spikes) const;
  void integrate(const Value& current, const Value& last_spikes) const;

  LifOptions options_;
  State v_;

 private:
  std::shared_ptr<Leak> leak_;
  std::shared_ptr<Refractory> refractory_;
  std::optional<Param> recurrent_weight_;
};

struct AdaptiveLifOptions {
  LifOptions lif;
  TimeConstant tau_adaptation{100};
  /// How far one spike raises the threshold.
  double adaptation = 0.1;
};

/// A LIF whose threshold rises with each spike:
/// a = adaptation_leak a' + z'     z = spike(v - threshold - adaptation a)
class AdaptiveLif : public Lif {
 public:
  AdaptiveLif(std::int64_t size, Random random, const AdaptiveLifOptions& options = {},
              const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
  Value fire() const override;

  double adaptation_;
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
  Value step(const Value& x) override;

  std::shared_ptr<Leak> synapse_leak_;
  State i_;
};

}  // namespace spiketrace::nn

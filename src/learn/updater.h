#pragma once

#include "graph/step.h"
#include "learn/port_set.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace {

/// An optimiser at work: its moments, the gradient gathered since its last update, and the programs
/// that apply it on the device.
class Updater {
 public:
  /// `parameters` holds their ports. It and `step` must outlive the updater.
  Updater(const Optimizer& settings, const Step& step, PortSet& parameters, Device& device);

  const Optimizer& settings() const { return settings_; }
  /// Takes over the moments and the gathered gradient of an optimiser of the same name.
  void continue_from(const Updater& earlier);

  /// Where blocks add their gradients.
  PortSet& gradients() { return gradients_; }
  std::int64_t steps_gathered() const { return steps_gathered_; }
  /// Whether the next update would only subtract the learning rate times the next gradient.
  bool is_plain_descent() const;
  /// Notes a block that has added its gradient, with the sum of its mask.
  void gather(std::int64_t steps, double weight);
  /// Adds what the other processes have gathered.
  void join(const SumAcross& sum_across);
  /// Applies what has been gathered, unless all of it was masked. Refuses a gradient that is not
  /// finite, and then changes no parameter.
  void update(Reduction reduction, double rate_scale);
  void discard();

  /// Under names that begin with "optimizer".
  void save(NamedTensors& arrays) const;
  void restore(const NamedTensors& arrays);
  /// The same, with zeros for what `arrays` lacks.
  void restore_known(NamedTensors arrays);

 private:
  double gradient_norm();

  Optimizer settings_;
  PortSet& parameters_;
  PortSet gradients_, moments_, numbers_;
  const Step& step_;
  LoadedProgram norm_, update_;
  std::int64_t updates_ = 0;
  std::int64_t steps_gathered_ = 0;
  double weight_gathered_ = 0;
};

}  // namespace spiketrace

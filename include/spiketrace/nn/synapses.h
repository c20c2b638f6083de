#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "spiketrace/events/connectivity.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/nn/leak.h"

// What lies between spikes and the neurons that they reach. A prime marks the previous step.
namespace spiketrace::nn {

/// What a delay carries. Spikes are kept as one bit each, so they must provably be 0 or 1, as the
/// results of spike, binarize and comparisons are.
enum class Signal { spikes, numbers };

/// Gives [batch, steps + 1, size], whose entry d is its input of d steps ago, or 0 before the
/// start.
class History : public Module {
 public:
  History(std::int64_t size, std::int64_t steps, Signal signal = Signal::spikes,
          SourceLocation where = std::source_location::current());

 protected:
  Value step(const Value& x) override;

 private:
  State past_;
};

/// Gives its input of `steps` steps ago.
class Delay : public History {
 public:
  Delay(std::int64_t size, std::int64_t steps, Signal signal = Signal::spikes,
        SourceLocation where = std::source_location::current())
      : History(size, steps, signal, std::move(where)) {}

 private:
  Value step(const Value& x) override;
};

struct ProjectionOptions {
  /// In steps: one number for all, or one for each synapse.
  Tensor delays = Tensor::full({}, 0, DType::int64);
  Signal signal = Signal::spikes;
  /// Trains the matrix's weights, as the parameter `weight`.
  bool learn = false;
};

/// y[j] = the sum, over synapses (i, j), of the weight times x[i] as it was that synapse's delay
/// ago.
class Projection : public Module {
 public:
  explicit Projection(const Connectivity& matrix, const ProjectionOptions& options = {},
                      SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Connectivity matrix_;
  std::shared_ptr<Module> delay_;
  std::optional<Param> weight_;
};

/// g = leak g' + x
class ExponentialSynapse : public Module {
 public:
  ExponentialSynapse(std::int64_t size, const TimeConstant& tau, Random random = Random(),
                     SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  std::shared_ptr<Leak> leak_;
  State g_;
};

/// An exponential synapse whose g is a conductance.
class ConductanceSynapse : public ExponentialSynapse {
 public:
  ConductanceSynapse(std::int64_t size, const TimeConstant& tau, double reversal,
                     Random random = Random(),
                     SourceLocation where = std::source_location::current())
      : ExponentialSynapse(size, tau, random, std::move(where)), reversal_(reversal) {}

  /// Advances it by one step, and gives g (reversal - v).
  Value current(const Operand& x, const Operand& v);

 private:
  double reversal_;
};

}  // namespace spiketrace::nn

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/base/tensor.h"

namespace spiketrace {

namespace sum_product {
struct Circuit;
}

/// How a program's `nn(...)` atoms meet a model's outputs. A *reading* is one guess by the model:
/// the softmax of its outputs, averaged over some steps with the mask's weights. The rules speak of
/// a *group* of consecutive readings, as X = 0, 1, ...
struct ProgramLossOptions {
  /// The readings in a group.
  std::int64_t group = 1;
  /// The atoms that targets are about, each with at most one variable, such as "sum(0, 1, _)". A
  /// target is that variable's value; for names, its index among the outcomes; for a ground atom, 1
  /// or 0. The target -1 says nothing.
  std::vector<std::string> observed;
  /// What a reading is: "samples" of the batch, with targets [groups, observed]; or along each
  /// sample's time, "utterances", which are runs of unmasked steps, or single "steps". Those two
  /// read targets [time, batch, observed] at a group's last step.
  std::string across = "samples";
  /// Where rules read `previous`: so many groups wait for one another's evidence. 8 by default.
  std::optional<std::int64_t> smoothing;
  /// While a learner trains, divides each label's probability by its running mean, so that no label
  /// dies out. The gradient is then not the exact one.
  bool balance = false;

  bool operator==(const ProgramLossOptions&) const = default;
};

/// Minus the log of the probability that a logic program's constraints hold, and that it derives
/// what was observed. logic::compile_loss makes one. Copies share it, and threads may too.
class ProgramLoss {
 public:
  struct Evaluation {
    /// The mean over the groups.
    double loss = 0;
    /// Like the outputs, in float64: dLoss/dOutput, and at each step of a reading, the probability
    /// of each label given the rules and the targets.
    Tensor grads, posteriors;
  };

  explicit ProgramLoss(std::shared_ptr<const sum_product::Circuit> circuit);

  /// `outputs` is [time, batch, outputs], or [batch, outputs] for a single step. `mask` is
  /// [time, batch]. With one observed atom, the targets need no axis for it.
  Evaluation evaluate(const TensorView& outputs, const std::optional<TensorView>& targets,
                      const std::optional<TensorView>& mask = std::nullopt) const;

  const ProgramLossOptions& options() const;
  /// What a model must have: one for each label of each network, in the order of their
  /// declarations.
  std::int64_t outputs() const;
  /// For each observed atom, the values that it can have, in order.
  std::vector<std::vector<std::string>> outcomes() const;
  /// The products that one group takes.
  std::int64_t size() const;

  const sum_product::Circuit& circuit() const { return *circuit_; }

 private:
  std::shared_ptr<const sum_product::Circuit> circuit_;
};

}  // namespace spiketrace

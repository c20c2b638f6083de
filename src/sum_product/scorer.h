#pragma once

#include <functional>
#include <memory>

#include "sum_product/inference.h"

namespace spiketrace::sum_product {

/// What one call gives a program loss, besides the outputs.
struct Call {
  std::int64_t steps = 0;
  std::int64_t samples = 0;
  std::optional<TensorView> targets;
  std::optional<TensorView> mask;
  /// [samples, states]: the log of each state's probability. Empty is state 0.
  std::vector<double> log_beliefs;
  /// To balance the labels: the running mean of each one's probability.
  std::vector<double> label_means;
  /// If it is empty, the host infers.
  Infer infer;
};

/// Turns a model's outputs, block by block, into the loss and its derivatives. A step is *settled*
/// once all the evidence that bears on it has been seen.
class Scorer {
 public:
  /// Checks the targets and the mask. `circuit` and the call's arrays must outlive it.
  static std::unique_ptr<Scorer> make(const Circuit& circuit, Call call);
  virtual ~Scorer() = default;

  /// Takes the next steps' outputs, [steps, samples, outputs].
  void see(const TensorView& outputs);
  /// All the steps before this one.
  virtual std::int64_t settled() const = 0;
  /// Writes the next steps, which are settled, into arrays [steps, samples, outputs] of zeros: the
  /// derivative of `scale` times the summed loss, and if there is room for them the posteriors.
  virtual void take(double scale, std::span<double> grads, std::span<double> posteriors) = 0;
  /// In place of `take`, if only the loss is wanted.
  virtual void forget_settled() {}

  std::int64_t groups() const { return groups_; }
  /// Summed over the groups so far.
  double loss() const { return loss_; }
  const std::vector<double>& log_beliefs() const { return call_.log_beliefs; }
  /// By output, its softmax summed over those groups' readings. Only if the labels are balanced.
  const std::vector<double>& label_sums() const { return label_sums_; }

 protected:
  Scorer(const Circuit& circuit, Call call);

  virtual void see_step(std::int64_t step, const double* outputs) = 0;
  /// Called after each block of those, so that a device gets many groups at once.
  virtual void score_seen() = 0;

  double weight_at(std::int64_t step, std::int64_t sample) const;
  /// The targets must have these leading axes.
  void require_targets(const Dims& leading, const char* meaning);
  /// `place` indexes those axes.
  double target_at(std::initializer_list<std::int64_t> place, std::size_t observation) const;
  void read_cases(std::initializer_list<std::int64_t> place, std::int32_t* cases) const;
  /// Infers, adds to the loss, and leaves the plain softmax in `groups.probabilities`.
  /// `name_group` says where one is, for an error.
  void score(Groups& groups, Chains& chains,
             const std::function<std::string(std::int64_t)>& name_group);

  const Circuit& circuit_;
  Call call_;
  std::int64_t outputs_;
  std::int64_t groups_ = 0;
  /// Steps that `see` has had, and that `take` has given.
  std::int64_t seen_ = 0, taken_ = 0;

 private:
  double loss_ = 0;
  std::vector<double> label_sums_;
};

std::unique_ptr<Scorer> make_sample_scorer(const Circuit& circuit, Call call);
std::unique_ptr<Scorer> make_stream_scorer(const Circuit& circuit, Call call);

}  // namespace spiketrace::sum_product

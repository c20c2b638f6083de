#pragma once

#include "learn/factored/held_matrix.h"

// A stream that updates its weights every few steps would spend nearly all its time on passes over
// them: to advance their traces, store the gradient, take its norm, and apply it. Here the block
// hands over the gradient's factors instead (compiler/factors.h), and the learner does the rest:
//
//   block_factors.h   finds the factors
//   gram.h            gives the gradient's norm from them
//   row_optimizer.h   turns that into a rate for each neuron, or takes moments through one pass
//   history.h         lets the rows of silent inputs wait for their updates
//   held_matrix.h     puts those together for one matrix
//
// Parameters that have no factors are left to the Updater.
namespace spiketrace::factored {

/// Whether a block of this size is cheaper to apply from its factors.
bool is_worth_factoring(const UpdatePlan& plan, std::int64_t samples, std::int64_t steps);

/// The matrices of a plan, while one stream updates them from their factors.
class Updates {
 public:
  Updates(std::vector<FactoredMatrix> matrices, const Holder& holder);
  Updates(const Updates&) = delete;
  Updates& operator=(const Updates&) = delete;

  const std::vector<FactoredMatrix>& matrices() const { return matrices_; }
  Array& weights(std::int32_t matrix) { return held_[matrix]->weights(); }
  /// For a launch. Null if no matrix is lazy.
  const CatchUp* catch_up() const { return catch_up_ ? &catch_up_ : nullptr; }

  /// A block that is one whole update.
  struct Block {
    std::int64_t steps = 1;
    /// The sum of its mask.
    double weight = 0;
    Reduction reduction = Reduction::mean;
    double rate_scale = 1;
  };
  enum class Outcome : std::uint8_t {
    applied,
    must_end,  ///< applied, and only `publish` may follow
    stored,    ///< likewise, but the updater has the whole gradient, and has yet to apply it
  };
  /// `has_values` says for each matrix whether its input had others than zeros and ones.
  Outcome update(const Block& block, const std::vector<bool>& has_values);

  /// Writes the present weights and traces to the learner's arrays, and says if they had changed.
  bool publish();
  void save(NamedTensors& arrays) const;
  /// See HeldMatrix.
  bool restore(const NamedTensors& arrays);

 private:
  std::vector<FactoredMatrix> matrices_;
  std::vector<std::string> paths_;
  Updater& updater_;
  Device& device_;
  std::vector<std::unique_ptr<HeldMatrix>> held_;
  CatchUp catch_up_;
  std::int64_t parts_ = 1;
  bool is_published_ = true;
};

}  // namespace spiketrace::factored

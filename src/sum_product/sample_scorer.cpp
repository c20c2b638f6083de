// Each sample is a reading, so nothing that is scored is settled before the last step.

#include <algorithm>

#include "base/fail.h"
#include "sum_product/scorer.h"

namespace spiketrace::sum_product {
namespace {

class SampleScorer : public Scorer {
 public:
  SampleScorer(const Circuit& circuit, Call call)
      : Scorer(circuit, std::move(call)),
        totals_(call_.samples),
        first_scored_(call_.steps),
        scored_(circuit, 0) {
    const std::int64_t size = circuit.options.group;
    if (call_.samples % size != 0)
      fail("the batch has {} samples, and the loss takes groups of {}; give whole groups",
           call_.samples, size);
    require_targets({call_.samples / size}, "a row for each group of samples");
    for (std::int64_t step = call_.steps - 1; step >= 0; --step) {
      for (std::int64_t sample = 0; sample < call_.samples; ++sample) {
        const double weight = weight_at(step, sample);
        totals_[sample] += weight;
        if (weight > 0) first_scored_ = step;
      }
    }
    for (std::int64_t first = 0; first < call_.samples; first += size) {
      const std::int64_t unscored = std::ranges::count(std::span(totals_).subspan(first, size), 0);
      if (unscored == 0) starts_.push_back(first);
      if (unscored > 0 && unscored < size)
        fail(
            "the mask leaves out every step of some samples from {} to {}, which are one group; "
            "score all of them, or none",
            first, first + size - 1);
    }
    groups_ = std::ssize(starts_);
    scored_ = Groups(circuit, groups_);
    for (std::size_t group = 0; group < starts_.size(); ++group)
      read_cases({starts_[group] / size},
                 scored_.cases.data() + group * circuit.observations.size());
  }

  std::int64_t settled() const override {
    return seen_ == call_.steps ? seen_ : std::min(seen_, first_scored_);
  }

  void take(double scale, std::span<double> grads, std::span<double> posteriors) override {
    for (std::size_t row = 0; row < grads.size(); row += call_.samples * outputs_) {
      for_each_share(taken_++, [&](std::int64_t from, std::int64_t to, double share) {
        for (std::int64_t k = 0; k < outputs_; ++k)
          grads[row + from + k] =
              scale * share * (scored_.probabilities[to + k] - scored_.posteriors[to + k]);
        if (!posteriors.empty())
          std::copy_n(&scored_.posteriors[to], outputs_, &posteriors[row + from]);
      });
    }
  }

 private:
  /// For each sample that is scored at this step: its place among the step's outputs and among the
  /// logits, and the step's share of its reading.
  void for_each_share(std::int64_t step, auto&& visit) const {
    std::int64_t logit = 0;
    for (const std::int64_t first : starts_) {
      for (std::int64_t sample = first; sample < first + circuit_.options.group; ++sample) {
        const double weight = weight_at(step, sample);
        if (weight > 0) visit(sample * outputs_, logit, weight / totals_[sample]);
        logit += outputs_;
      }
    }
  }

  void see_step(std::int64_t step, const double* outputs) override {
    for_each_share(step, [&](std::int64_t from, std::int64_t to, double share) {
      for (std::int64_t k = 0; k < outputs_; ++k)
        scored_.logits[to + k] += share * outputs[from + k];
    });
  }

  void score_seen() override {
    if (seen_ < call_.steps) return;
    const auto name = [&](std::int64_t group) {
      return fmt::format("group {}", starts_[group] / circuit_.options.group);
    };
    Chains chains = Chains::apart(groups_);
    score(scored_, chains, name);
  }

  /// By sample, the sum of its mask.
  std::vector<double> totals_;
  std::int64_t first_scored_;
  /// The first sample of each group that is scored.
  std::vector<std::int64_t> starts_;
  Groups scored_;
};

}  // namespace

std::unique_ptr<Scorer> make_sample_scorer(const Circuit& circuit, Call call) {
  return std::make_unique<SampleScorer>(circuit, std::move(call));
}

}  // namespace spiketrace::sum_product

#include "learn/factored/updates.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/flush_subnormals.h"
#include "learn/factored/kernels.h"

namespace spiketrace::factored {

bool is_worth_factoring(const UpdatePlan& plan, std::int64_t samples, std::int64_t steps) {
  // The Gram matrix grows with the square of the terms, and each sample has its own history.
  constexpr std::int64_t kMostSamples = 8;
  const auto has_few_terms = [&](const FactoredMatrix& matrix) {
    std::int64_t terms = steps;
    for (const FactoredTrace& trace : matrix.traces) terms += trace.states;
    return samples * terms <= kMostTerms;
  };
  return samples <= kMostSamples && !plan.matrices.empty() &&
         std::ranges::all_of(plan.matrices, has_few_terms);
}

Updates::Updates(std::vector<FactoredMatrix> matrices, const Holder& holder)
    : matrices_(std::move(matrices)), updater_(holder.updater), device_(holder.stream.device()) {
  const FlushSubnormals flush;
  std::int64_t weights = 0;
  for (const FactoredMatrix& matrix : matrices_) {
    paths_.push_back(matrix.path);
    weights += held_.emplace_back(HeldMatrix::make(matrix, holder))->weights_to_visit();
  }
  constexpr std::int64_t kWeightsInPart = 1 << 15;
  parts_ = std::clamp<std::int64_t>(weights / kWeightsInPart, 1, HeldMatrix::kMostParts);
  if (std::ranges::any_of(held_, &HeldMatrix::is_lazy))
    catch_up_ = [this](std::int32_t matrix, const Word* rows) { held_[matrix]->catch_up(rows); };
}

Updates::Outcome Updates::update(const Block& block, const std::vector<bool>& has_values) {
  const FlushSubnormals flush;
  is_published_ = false;
  const bool learns = block.weight > 0;
  double squares = 0;
  for (std::size_t k = 0; k < held_.size(); ++k)
    squares += held_[k]->measure(block.steps, learns, has_values[k]);

  std::optional<UpdateNumbers> numbers;
  if (learns) {
    numbers =
        updater_.update_beside(paths_, squares, block.weight, block.reduction, block.rate_scale);
  }
  if (!std::isfinite(squares) || (learns && !numbers)) {
    for (const auto& matrix : held_) matrix->store_gradient();
    if (learns) {
      updater_.gather(block.steps, block.weight);
    } else {
      updater_.discard();
    }
    return Outcome::stored;
  }
  bool can_go_on = true;
  for (const auto& matrix : held_) can_go_on &= matrix->begin_update(numbers ? &*numbers : nullptr);
  device_.share(parts_, [this](std::int64_t part) {
    const FlushSubnormals flush_in_thread;
    for (const auto& matrix : held_) matrix->update_part(part, parts_);
  });
  return can_go_on ? Outcome::applied : Outcome::must_end;
}

bool Updates::publish() {
  if (std::exchange(is_published_, true)) return false;
  const FlushSubnormals flush;
  for (const auto& matrix : held_) matrix->publish();
  return true;
}

void Updates::save(NamedTensors& arrays) const {
  for (const auto& matrix : held_) matrix->save(arrays);
}

bool Updates::restore(const NamedTensors& arrays) {
  const FlushSubnormals flush;
  return std::ranges::all_of(held_, [&](const auto& matrix) { return matrix->restore(arrays); });
}

}  // namespace spiketrace::factored

#include "learn/lookahead.h"

#include <utility>

namespace spiketrace {

std::shared_ptr<Lookahead::Held> Lookahead::pull() {
  std::optional<Batch> batch = source_.next();
  if (!batch) return nullptr;
  auto held = std::make_shared<Held>(std::move(*batch));
  if (!looks_ahead_) return held;
  const auto keep = [&](TensorView& view) { view = held->arrays.emplace_back(view).view(); };
  if (auto* array = std::get_if<TensorView>(&held->batch.inputs)) keep(*array);
  if (held->batch.targets) keep(*held->batch.targets);
  if (held->batch.mask) keep(*held->batch.mask);
  if (auto* events = std::get_if<EventInput>(&held->batch.inputs)) {
    for (std::span<const Event>& sample : events->samples)
      sample = held->events.emplace_back(sample.begin(), sample.end());
  }
  return held;
}

const Batch* Lookahead::next() {
  current_ = ahead_ ? *std::exchange(ahead_, std::nullopt) : pull();
  if (!current_) return nullptr;
  // An input on the device has not been copied, and its source may reuse its memory.
  if (looks_ahead_ && !std::holds_alternative<DeviceTensor>(current_->batch.inputs))
    ahead_ = pull();
  return &current_->batch;
}

std::shared_ptr<const Input> Lookahead::upcoming() const {
  if (!ahead_ || !*ahead_) return nullptr;
  return {*ahead_, &(*ahead_)->batch.inputs};
}

}  // namespace spiketrace

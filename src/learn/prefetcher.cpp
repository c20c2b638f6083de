#include "learn/prefetcher.h"

#include <utility>

#include "compiler/block_task.h"

namespace spiketrace {

void Prefetcher::prefetch(const InputFeed& feed, StepRange range,
                          std::shared_ptr<const Input> keeper) {
  input_ = nullptr;
  if (std::holds_alternative<DeviceTensor>(feed.input()) || range.count == 0) return;
  try {
    is_binary_ = feed.stage(range, spare_);
  } catch (const ValueError&) {
    return;
  }
  input_ = &feed.input();
  keeper_ = std::move(keeper);
  range_ = range;
}

bool Prefetcher::stage(const InputFeed& feed, StepRange range, PortSet& ports) {
  const bool is_ready = std::exchange(input_, nullptr) == &feed.input() && range == range_;
  keeper_.reset();
  if (!is_ready) return feed.stage(range, ports);
  ports.swap(is_binary_ ? ports::kInputBits : ports::kInput, spare_);
  return is_binary_;
}

}  // namespace spiketrace

#include "backends/gpu/tally.h"

#include <cstring>
#include <utility>

namespace spiketrace::gpu {

std::int64_t Tally::take(Counter counter) {
  if (is_stale_) {
    const Staged copy = queue_.download(memory_.use(), 0, sizeof latest_, Queue::Cargo::metadata);
    std::memcpy(latest_.data(), copy.data.get(), sizeof latest_);
    is_stale_ = false;
  }
  return latest_[counter] - std::exchange(taken_[counter], latest_[counter]);
}

}  // namespace spiketrace::gpu

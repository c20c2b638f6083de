#pragma once

#include <memory>

#include "learn/input_feed.h"

namespace spiketrace {

/// Packs and uploads one block of input while a GPU computes the one before.
class Prefetcher {
 public:
  Prefetcher(Device& device, DType dtype) : spare_(device, dtype) {}

  /// `keeper` owns the input, if that is another call's, so that no other can take its address.
  /// What would be refused is left for `stage` to refuse.
  void prefetch(const InputFeed& feed, StepRange range, std::shared_ptr<const Input> keeper = {});
  /// As InputFeed::stage, but at once if these steps were the last prefetched.
  bool stage(const InputFeed& feed, StepRange range, PortSet& ports);

 private:
  PortSet spare_;
  const Input* input_ = nullptr;
  std::shared_ptr<const Input> keeper_;
  StepRange range_;
  bool is_binary_ = false;
};

}  // namespace spiketrace

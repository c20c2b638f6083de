#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "spiketrace/learn/fit.h"

namespace spiketrace::recipe {

/// How one epoch went.
struct EpochResult {
  /// From 1.
  std::int64_t number = 0;
  Score training;
  std::optional<Score> validation;
  /// Since the run began, or was resumed.
  double seconds = 0;
};

/// How a front hears of a run, and stops it. This module prints nothing, and handles no signal.
class Observer {
 public:
  virtual ~Observer() = default;

  /// What was found or done, such as the size of the data.
  virtual void note(const std::string& /*message*/) {}
  /// Something that the user gave has no effect.
  virtual void unused(const std::string& /*message*/) {}
  virtual void warn(const std::string& /*message*/) {}

  /// An epoch has `batches` in all.
  virtual void on_batch(const Progress& /*progress*/, std::int64_t /*batches*/) {}
  /// The epoch is saved by then.
  virtual void on_epoch(const EpochResult& /*epoch*/) {}
  /// Called wherever a run can stop and lose nothing. It throws to stop it.
  virtual void poll() {}
};

/// Such as "loss 0.4312, accuracy 91.3%".
std::string describe(const Score& score);

}  // namespace spiketrace::recipe

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/binning.h"
#include "data/recordings/decoder.h"
#include "data/recordings/frame.h"
#include "data/recordings/summary.h"
#include "data/step_clock.h"

namespace spiketrace::data {

/// A recording as steps. It holds back only the events that a later one may still precede.
class BinnedStream {
 public:
  BinnedStream(const std::filesystem::path& path, const RecordingOptions& options,
               const Summary& summary, Frame frame);

  std::int64_t steps() const { return steps_; }
  std::int64_t start() const { return clock_.start(); }
  /// The events of the next `count` steps, which are numbered from 0.
  std::vector<Event> take(std::int64_t count);

  /// Events that came after the last step, and that lay outside the crop.
  std::int64_t cut = 0, cropped = 0;
  /// Set if most steps pass before the first event, and no start was asked for.
  std::optional<std::string> late_start_warning;

 private:
  bool read_more();

  std::string file_;
  EventReader recording_;
  Frame frame_;
  StepClock clock_;
  std::int64_t disorder_, latest_, steps_, taken_ = 0;
  /// In order of step, from `first_pending_` on.
  std::vector<Place> pending_;
  std::size_t first_pending_ = 0;
};

}  // namespace spiketrace::data

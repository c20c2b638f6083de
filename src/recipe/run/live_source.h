#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "data/encoder.h"
#include "data/recordings/binned_stream.h"
#include "data/tables/event_columns.h"
#include "data/tables/series.h"
#include "recipe/observer.h"
#include "recipe/run/live_position.h"

namespace spiketrace::recipe {

/// The labelled steps of a stream of text. It polls the observer wherever the stream can stop
/// and be resumed, and while it waits.
class LiveSource {
 public:
  /// Fills some of `room`, and returns how much: 0 at the end, and nothing if a short wait brought
  /// no text.
  using Read = std::function<std::optional<std::size_t>(std::span<char> room)>;

  struct Visitor {
    /// The number that a label stands for, if any.
    std::function<std::optional<double>(const std::string& label)> target_of;
    std::function<void(std::span<const double> input, std::optional<double> target)> on_step;
    /// Called at each poll, when the position agrees with the steps so far.
    std::function<void()> on_pause;
  };

  /// Waits for the first row. It adds to `options` what it takes from there.
  LiveSource(DatasetOptions& options, Read read, Observer& observer);
  LiveSource(const LiveSource&) = delete;
  LiveSource& operator=(const LiveSource&) = delete;

  const Dims& dims() const { return dims_; }
  /// Goes on from `position`, which it keeps up to date, until the input ends. That may leave a
  /// step open.
  void for_each(LivePosition& position, Visitor visitor);
  std::string place() const { return rows_->place(); }

 private:
  std::size_t pull(std::span<char> room) const;
  void pause() const;
  std::optional<double> row_target();
  void read_series(LivePosition& position);
  void read_events(std::optional<OpenStep>& open);
  data::StepClock start_clock(std::optional<OpenStep>& open, const data::StoredTime& time);
  void end_step(OpenStep& open) const;

  Read read_;
  Observer& observer_;
  Visitor visitor_;
  /// Opening them already calls `pull`, which uses the members above.
  std::unique_ptr<data::Rows> rows_;
  DatasetOptions options_;
  Dims dims_;
  std::size_t label_ = 0;
  /// The latest row's label, and what it stands for.
  std::string label_text_;
  std::optional<double> target_;
  std::optional<data::SeriesColumns> series_;
  std::optional<data::EventColumns> events_;
  std::optional<data::Frame> frame_;
};

}  // namespace spiketrace::recipe

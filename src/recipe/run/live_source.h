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

/// Which columns of a stream are not its input.
struct TargetColumns {
  /// How many of the last columns they are, where there is no header. With 0, none are read.
  std::size_t count = 1;
  /// Whether a header may name several, as for targets that are values.
  bool may_be_several = false;
};

/// The steps of a stream of text. It polls the observer wherever the stream can stop
/// and be resumed, and while it waits.
class LiveSource {
 public:
  /// Fills some of `room`, and returns how much: 0 at the end, and nothing if a short wait brought
  /// no text.
  using Read = std::function<std::optional<std::size_t>(std::span<char> room)>;

  struct Visitor {
    /// The numbers that a row's labels or targets stand for. Empty for none.
    std::function<std::vector<double>(const std::vector<std::string>& cells)> target_of;
    std::function<void(std::span<const double> input, std::span<const double> target)> on_step;
    /// Called at each poll, when the position agrees with the steps so far.
    std::function<void()> on_pause;
  };

  /// Waits for the first row. It adds to `options` what it takes from there.
  LiveSource(DatasetOptions& options, const TargetColumns& targets, Read read, Observer& observer);
  LiveSource(const LiveSource&) = delete;
  LiveSource& operator=(const LiveSource&) = delete;

  const Dims& dims() const { return dims_; }
  /// Refuses a model whose input has another size.
  void require_dims(const Dims& inputs) const;
  std::size_t target_count() const { return labels_.size(); }
  /// Goes on from `position`, which it keeps up to date, until the input ends. That may leave a
  /// step open.
  void for_each(LivePosition& position, Visitor visitor);
  std::string place() const { return rows_->place(); }

 private:
  std::size_t pull(std::span<char> room) const;
  void pause() const;
  void report_unused_options(const DatasetOptions& options) const;
  void find_labels(const TargetColumns& targets);
  const std::vector<double>& row_target();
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
  std::vector<std::size_t> labels_;
  /// The latest row's cells in those columns, and what they stand for.
  std::vector<std::string> label_cells_;
  std::vector<double> target_;
  std::optional<data::SeriesColumns> series_;
  std::optional<data::EventColumns> events_;
  std::optional<data::Frame> frame_;
};

}  // namespace spiketrace::recipe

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

namespace spiketrace::recipe {

/// The labelled steps of a stream of text. It polls the observer before each step, and while it
/// waits.
class LiveSource {
 public:
  /// Fills some of `room`, and returns how much: 0 at the end, and nothing if a short wait brought
  /// no text.
  using Read = std::function<std::optional<std::size_t>(std::span<char> room)>;

  /// Waits for the first row. It adds to `options` what it takes from there.
  LiveSource(DatasetOptions& options, Read read, Observer& observer);
  LiveSource(const LiveSource&) = delete;
  LiveSource& operator=(const LiveSource&) = delete;

  const Dims& dims() const { return dims_; }
  /// Passes each step to `visit`, until the input ends. `idle` is called while it waits.
  void for_each(
      const std::function<void(std::span<const double> input, const std::string& label)>& visit,
      const std::function<void()>& idle);
  std::string place() const { return rows_->place(); }

 private:
  using Visit = std::function<void(std::span<const double>, const std::string&)>;
  std::size_t pull(std::span<char> room) const;
  void read_series(const Visit& visit);
  void read_events(const Visit& visit);

  Read read_;
  Observer& observer_;
  std::function<void()> idle_;
  std::unique_ptr<data::Rows> rows_;
  DatasetOptions options_;
  Dims dims_;
  std::size_t label_ = 0;
  std::optional<data::SeriesColumns> series_;
  std::optional<data::EventColumns> events_;
  std::optional<data::Frame> frame_;
};

}  // namespace spiketrace::recipe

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

namespace spiketrace::cli {

/// Thrown out of a wait for input, once a signal has asked the process to end.
struct StopRequested {};

/// The labelled steps on standard input. While it lives, SIGINT, SIGTERM and SIGPIPE only end it.
class LiveSource {
 public:
  /// Waits for the first row. It adds to `options` what it takes from there.
  explicit LiveSource(DatasetOptions& options);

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

  std::shared_ptr<void> handlers_;
  std::function<void()> idle_;
  std::unique_ptr<formats::Rows> rows_;
  DatasetOptions options_;
  Dims dims_;
  std::size_t label_ = 0;
  std::optional<data::SeriesColumns> series_;
  std::optional<data::EventColumns> events_;
  std::optional<data::Frame> frame_;
};

}  // namespace spiketrace::cli

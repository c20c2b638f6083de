#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "data/sample.h"
#include "data/share.h"
#include "spiketrace/io/dataset.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace::data {

inline std::vector<std::string> encoding_names() { return {"delta", "rate", "latency"}; }

/// Turns the rows of one time series into events.
class Encoder {
 public:
  /// `encoding` must have its range, if it has a name.
  Encoder(const Encoding& encoding, std::int64_t channels);

  std::int64_t outputs() const { return kind_ == Kind::delta ? 2 * channels_ : channels_; }
  std::int64_t steps_in_row() const { return steps_; }
  /// Appends a row's events, in order.
  void add(std::span<const double> row, std::int64_t first_step, std::vector<Event>& events);

  /// What it carries from row to row, for a series that is read in parts.
  const std::vector<double>& memory() const { return memory_; }
  void set_memory(std::vector<double> memory) { memory_ = std::move(memory); }

 private:
  enum class Kind { none, delta, rate, latency };
  /// From 0 at the bottom of the range to 1 at its top.
  double scaled(std::span<const double> row, std::int64_t channel) const;
  double spikes(double level, std::int64_t output, std::int64_t step);

  Encoding encoding_;
  Kind kind_ = Kind::none;
  std::int64_t channels_, steps_ = 1;
  /// For delta, the level of the last spike; for rate, the charge since.
  std::vector<double> memory_;
};

/// Whether it has a name, and takes an end of its range from the data.
bool needs_range(const Encoding& encoding);

/// The lowest and highest value of each channel, over the rows that it is shown.
class ValueRange {
 public:
  explicit ValueRange(std::int64_t channels);

  /// `rows` is [time, channels].
  void add(std::span<const double> rows);
  /// Takes in what the other processes were shown.
  void pool(const Share& share);
  /// Gives `encoding` any end that it lacks.
  void complete(Encoding& encoding) const;

 private:
  std::vector<double> low_, high_;
};

/// `rows` is [time, channels], and `encoding` has its range.
Sample encode_rows(std::span<const double> rows, std::int64_t channels, const Encoding& encoding);

}  // namespace spiketrace::data

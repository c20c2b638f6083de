#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/base/tensor.h"
#include "spiketrace/io/recording.h"

namespace spiketrace {

/// How event times become steps: step k holds the events with k dt <= t - start < (k + 1) dt.
struct Binning {
  /// In seconds. Event times cannot be read without it.
  std::optional<double> dt;
  /// Pads or cuts every recording to this length. Otherwise each ends at its last event.
  std::optional<std::int64_t> steps;
  /// A channel that fired in a step gives 1, and not its number of events.
  bool binary = false;
  /// "zero", or "first" for the step that holds the first event. By default that is for a camera's
  /// clock, and for times that begin below 0 or after an hour.
  std::optional<std::string> start;

  /// Width and height. By default the model's, or the file's, or else what the events reach.
  std::optional<Dims> sensor;
  /// Left, top, width and height.
  std::optional<Dims> crop;
  /// Joins squares of this many pixels a side.
  std::int64_t downsample = 1;
  /// A step's axes: "yxp", "pyx", or "yx" to add the polarities up.
  std::optional<std::string> layout;

  bool operator==(const Binning&) const = default;
};

/// How a time series becomes spikes.
struct Encoding {
  /// "delta", "rate" or "latency". Without one, values are used as they are.
  std::optional<std::string> name;
  /// The range of all channels, or of each. By default that of the data.
  std::vector<double> low, high;
  /// For delta: the share of the range that makes one spike.
  double threshold = 0.05;
  /// For rate and latency: the steps that each row lasts.
  std::int64_t steps = 8;

  bool operator==(const Encoding&) const = default;
};

struct DatasetOptions {
  std::optional<std::filesystem::path> labels;
  Binning binning;
  Encoding encoding;
  RecordingOptions recording;
  /// The shape that a model takes at each step, if one is known.
  std::optional<Dims> inputs;
  /// The names that labels stand for. By default, those found, sorted.
  std::vector<std::string> classes;
  /// The columns of a time series that are its values, in the order wanted. By default, those that
  /// the header names, but for labels, times and indices.
  std::vector<std::string> input_names;
};

/// What a table's column was taken for.
struct ColumnRole {
  /// As in the header, or else such as "column 3".
  std::string name;
  /// "value", "time", "index", "label" or "left out"; for events also "x", "y", "polarity" or
  /// "channel".
  std::string role;
};

struct Dataset {
  /// [time, samples, ...], padded with zeros.
  Tensor inputs;
  /// [samples, ...] or [time, samples, ...]. Nothing for data without labels.
  std::optional<Tensor> targets;
  std::vector<std::int64_t> lengths;
  /// The options, with all that was taken from the data. They read a test set alike.
  DatasetOptions options;
  std::vector<std::string> warnings;
  /// For tables: the columns of the first file.
  std::vector<ColumnRole> roles;
};

/// Reads whatever `spiketrace train` does.
Dataset load_dataset(const std::filesystem::path& path, const DatasetOptions& options = {});

/// Turns a series [time, channels] into counts of spikes [steps, outputs].
Tensor encode(const TensorView& series, const Encoding& encoding);

}  // namespace spiketrace

#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "spiketrace/io/dataset.h"

namespace spiketrace::data {

/// The inputs of a data set, with any labels that came with them.
struct LabelledSequences {
  Sequences inputs;
  std::optional<Tensor> labels;
};

/// Whether the file holds many samples: HDF5, or an array [samples, time, channels].
bool holds_samples(const std::filesystem::path& path);
/// Whether the file has a row of values for each step, and is no recording of events.
bool holds_series(const std::filesystem::path& path, const DatasetOptions& options);

// Each adds to `options` what it takes from the data.

/// A sample for each series, which is [time, channels].
Sequences encode_series(const std::vector<std::vector<double>>& series, std::int64_t channels,
                        Encoding& encoding);
LabelledSequences read_samples(const std::filesystem::path& path, DatasetOptions& options);
/// Gives `inputs` the roles of the recording's columns, if it is a table.
void show_event_columns(const std::filesystem::path& path, const RecordingOptions& options,
                        Sequences& inputs);
/// A sample for each file.
Sequences read_recordings(const std::vector<std::filesystem::path>& files, DatasetOptions& options);
/// The same. One series that has a label in each row is cut into samples.
LabelledSequences read_series(const std::vector<std::filesystem::path>& files,
                              DatasetOptions& options, bool cuts, std::optional<TargetKind> kind);

}  // namespace spiketrace::data

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Neurodata Without Borders, version 2: HDF5 in which a table is a group with an array for each
// column. `open_decoder` reads the table of units, and this header gives the table of trials.
namespace spiketrace::data {

struct NwbTrials {
  /// In seconds, on the clock of the spike times. Each is finite, and no stop precedes its start.
  std::vector<double> start_times, stop_times;
  /// The column that the labels come from.
  std::string label_column;
  /// One for each trial. Numbers are written out, as in "3" or "0.25", and so are "true" and
  /// "false".
  std::vector<std::string> labels;
};

bool is_nwb(const std::filesystem::path& path);
bool has_nwb_trials(const std::filesystem::path& path);

/// Without `label_column`, the labels are those of the only column that could hold classes. If
/// there are none or several, the refusal lists the columns, and says to choose with `flag`.
NwbTrials read_nwb_trials(const std::filesystem::path& path,
                          const std::optional<std::string>& label_column, const std::string& flag);

}  // namespace spiketrace::data

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Neurodata Without Borders, version 2: HDF5 in which a table is a group with an array for each
// column. `open_decoder` reads the table of units, and this header gives the table of trials.
namespace spiketrace::data {

/// In seconds, on the clock of the spike times. Each is finite, and no stop precedes its start.
struct TrialTimes {
  std::vector<double> starts, stops;
};

struct TrialLabels {
  std::string column;
  /// One for each trial. Numbers are written out, as in "3" or "0.25", and so are "true" and
  /// "false".
  std::vector<std::string> labels;
};

bool is_nwb(const std::filesystem::path& path);
bool has_nwb_trials(const std::filesystem::path& path);

TrialTimes read_trial_times(const std::filesystem::path& path);
/// Unless a column is `wanted`, they are those of the only one that could hold classes. If there
/// are none or several, the refusal lists the columns.
TrialLabels read_trial_labels(const std::filesystem::path& path, std::int64_t trials,
                              const std::optional<std::string>& wanted);

}  // namespace spiketrace::data

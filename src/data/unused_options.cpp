#include "data/unused_options.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "data/recordings/decoder.h"

namespace spiketrace::data {

bool is_for_events(const Binning& binning) {
  return binning.binary || binning.start || binning.sensor || binning.crop ||
         binning.downsample > 1;
}

void warn_of_unused_options(const DatasetOptions& options, bool is_file_of_samples,
                            InputFacts& facts) {
  const RecordingOptions& recording = options.recording;
  const auto warn = [&](fmt::format_string<const std::string&> message) {
    facts.warnings.push_back(fmt::format(message, std::as_const(facts.file)));
  };
  if (recording.cochlea && (is_file_of_samples || !facts.binned))
    warn("the cochlea's settings apply only to sounds, so {} is used as it is");
  if (is_file_of_samples && (recording.columns || recording.index_base))
    warn("{} is no table, so --columns and --index-base have no effect on it");
  if (facts.binned) {
    if (options.encoding.name)
      warn("an encoding applies only to time series, so {} is binned without it");
    return;
  }
  require_no_variable(facts.file, recording);
  if (recording.time_unit) warn("{} has no event times, so --time-unit has no effect on it");
  if (!is_file_of_samples && recording.sample != 0)
    warn("{} is one series, so --sample has no effect on it");
  if (is_for_events(options.binning))
    warn("{}: [binning] applies only to spike times, so this array is used as it is");
}

}  // namespace spiketrace::data

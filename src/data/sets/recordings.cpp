#include "data/sets/recordings.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.h"
#include "data/recordings/binned_stream.h"
#include "data/tables/event_columns.h"

namespace spiketrace::data {
namespace {

/// A warning that points to a setting is about the whole set, so one file's is enough. This gives
/// the words that point to it, or nothing for a warning about one file.
std::string_view setting_in(const std::string& warning) {
  for (const std::string_view setting : {"--time-unit", "set binning.start", "the cochlea's"}) {
    if (warning.find(setting) != std::string::npos) return setting;
  }
  return {};
}

class RecordingSource final : public SampleSource {
 public:
  /// The frame must hold every file's events, so this reads them all once.
  RecordingSource(std::vector<RecordingFile> files, const DatasetOptions& options,
                  const Share& share)
      : files_(std::move(files)), options_(options.recording), summaries_(files_.size()) {
    for (const RecordingFile& file : files_)
      firsts_.push_back(firsts_.back() + std::max<std::int64_t>(std::ssize(file.intervals), 1));
    const bool has_one_axis = summary_of(0).info.has_one_axis;
    share.divide(parts(), [&](std::int64_t part) {
      if (summary_of(part).info.has_one_axis != has_one_axis)
        fail("only one of {} and {} has a y; give recordings of one kind", files_[0].path.string(),
             files_[part].path.string());
    });
    std::array<double, 2> sides{};
    for (const std::optional<Summary>& summary : summaries_) {
      if (!summary) continue;
      sides[0] = std::max<double>(sides[0], summary->sensor().width);
      sides[1] = std::max<double>(sides[1], summary->sensor().height);
    }
    share.take_greatest(sides);
    const Sensor found{static_cast<std::int64_t>(sides[0]), static_cast<std::int64_t>(sides[1])};
    frame_.emplace(options.binning, found, has_one_axis, options.inputs);
  }

  const Frame& frame() const { return *frame_; }
  std::int64_t parts() const override { return std::ssize(files_); }
  std::int64_t samples_before(std::int64_t part) const override { return firsts_[part]; }

  std::vector<std::string> read(std::int64_t part, const Take& take) override {
    const RecordingFile& file = files_[part];
    const Summary& summary = summary_of(part);
    const auto take_own = [&](std::int64_t index, const Sample& sample) {
      take(firsts_[part] + index, sample);
    };
    std::vector<std::string> warnings =
        file.intervals.empty()
            ? read_whole(file.path, summary, take_own)
            : cut_intervals(file.path, options_, summary, *frame_, file.intervals, take_own);
    // Every process knows the first file's, and need not tell the others of their like.
    const std::vector<std::string>& first = summaries_[0]->info.warnings;
    for (const std::string& warning : summary.info.warnings) {
      const std::string_view setting = setting_in(warning);
      if (part == 0 || setting.empty() || std::ranges::count(first, setting, setting_in) == 0)
        warnings.push_back(warning);
    }
    return warnings;
  }

  void drop_repeats(std::vector<std::string>& warnings) const override {
    std::set<std::string_view> settings;
    std::erase_if(warnings, [&](const std::string& warning) {
      const std::string_view setting = setting_in(warning);
      return !setting.empty() && !settings.insert(setting).second;
    });
  }

 private:
  const Summary& summary_of(std::int64_t part) {
    if (!summaries_[part]) {
      summaries_[part].emplace(files_[part].path, options_);
      summaries_[part]->info.has_camera_clock |= files_[part].has_camera_clock;
    }
    return *summaries_[part];
  }

  std::vector<std::string> read_whole(const std::filesystem::path& path, const Summary& summary,
                                      const Take& take) {
    BinnedStream stream(path, options_, summary, *frame_);
    if (stream.steps() > kMaxSteps)
      fail("{} would have {} steps, and the limit is {}; check --dt and --time-unit", path.string(),
           stream.steps(), kMaxSteps);
    Sample sample{.steps = stream.steps(), .events = stream.take(stream.steps())};
    sample.cut = stream.cut;
    sample.cropped = stream.cropped;
    take(0, sample);
    if (!stream.late_start_warning) return {};
    return {*stream.late_start_warning};
  }

  std::vector<RecordingFile> files_;
  RecordingOptions options_;
  /// The index of each file's first sample, and last their number.
  std::vector<std::int64_t> firsts_{0};
  std::vector<std::optional<Summary>> summaries_;
  std::optional<Frame> frame_;
};

}  // namespace

OpenSamples open_recordings(std::vector<RecordingFile> files, DatasetOptions& options,
                            const Share& share) {
  const std::filesystem::path first = files[0].path;
  auto source = std::make_unique<RecordingSource>(std::move(files), options, share);
  const Frame& frame = source->frame();
  options.binning = frame.binning();
  InputFacts facts{.file = first.string(), .channels = element_count(frame.dims()), .binned = true};
  if (frame.dims().size() > 1) facts.frame = frame.dims();
  show_event_columns(first, options.recording, facts);
  return {std::move(facts), std::move(source)};
}

void show_event_columns(const std::filesystem::path& path, const RecordingOptions& options,
                        InputFacts& facts) {
  if (!is_table(formats::InputFile(path))) return;
  const std::unique_ptr<Rows> rows = open_rows(path);
  const TableRoles table(*rows, EventColumns::inferred(*rows, options).roles(*rows), "event");
  facts.roles = table.columns;
  facts.notes.push_back(table.note);
}

}  // namespace spiketrace::data

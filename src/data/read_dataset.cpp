#include "data/read_dataset.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "data/recordings/decoder.h"
#include "data/recordings/nwb.h"
#include "data/sets/arrays.h"
#include "data/sets/folders.h"
#include "data/sets/intervals_file.h"
#include "data/sets/series.h"
#include "data/sets/shd.h"
#include "data/tables/labels.h"
#include "data/tables/labels_file.h"
#include "data/unused_options.h"
#include "formats/hdf5_file.h"
#include "formats/idx.h"
#include "formats/unpack.h"

namespace spiketrace::data {
namespace {

/// Reads one data set. Its labels come with the inputs, unless a file of labels is named.
class SetReader {
 public:
  SetReader(DatasetOptions& options, std::optional<TargetKind> kind, Share share)
      : options_(options), kind_(kind), share_(std::move(share)), labels_file_(options.labels) {}

  LabelledSequences read(const std::filesystem::path& path) {
    const formats::Unpacked unpacked(path);
    // Every process has had to unpack all of it, and the unpacked file does not last.
    if (unpacked.was_packed()) share_ = share_.alone();
    name_ = path;
    LabelledSequences result = unpacked.read([&](const auto& file) { return read_inputs(file); });
    result.inputs.file = path.string();
    unpacked.rename_in(result.inputs.warnings);
    unpacked.rename_in(result.inputs.notes);
    warn_of_unused_options(options_, has_read_samples_, result.inputs);
    if (labels_file_) result.labels = read_labels(*labels_file_, result.inputs);
    return result;
  }

 private:
  LabelledSequences read_inputs(const std::filesystem::path& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored))
      return read_listed(list_folder(path, options_.recording));
    if (holds_samples(path, options_.recording)) return read_samples(path);
    if (auto trials = list_trials(path)) return read_listed(std::move(*trials));
    std::optional<IntervalTable> intervals = read_labelled_intervals();
    if (holds_series(path, options_)) {
      if (!intervals) return read_one_series(path);
      fail(
          "{} is a time series, and intervals cut only recordings of events; give it a column "
          "'label'",
          path.string());
    }
    if (intervals) {
      labels_file_.reset();
      return read_cut(path, std::move(*intervals));
    }
    if (has_nwb_trials(path)) return read_cut(path, read_trials_of(path));
    return {Sequences(open_recordings({{path}}, options_, share_.alone()), share_.alone())};
  }

  LabelledSequences read_cut(const std::filesystem::path& path, IntervalTable intervals) {
    Listing listing;
    listing.add(path, std::move(intervals));
    return read_listed(std::move(listing));
  }

  LabelledSequences read_listed(Listing listing) {
    const RecordingFile& first = listing.files[0];
    std::vector<std::filesystem::path> series;
    if (first.intervals.empty() && holds_series(first.path, options_))
      std::ranges::transform(listing.files, std::back_inserter(series), &RecordingFile::path);
    OpenSamples samples = series.empty()
                              ? open_recordings(std::move(listing.files), options_, share_)
                              : open_series(series, options_, share_);
    samples.facts.file = name_.string();
    std::ranges::copy(listing.notes, std::back_inserter(samples.facts.notes));
    samples.facts.warnings = listing.warnings;
    Sequences inputs(std::move(samples), share_);
    const std::vector<double> labels = number_labels(listing.labels, options_.classes, inputs.file);
    return {std::move(inputs), Tensor::from({std::ssize(labels)}, labels)};
  }

  LabelledSequences read_samples(const std::filesystem::path& path) {
    const formats::InputFile file(path);
    has_read_samples_ = true;
    Sequences inputs(open_samples(path, options_, share_), share_);
    if (!labels_file_ && formats::is_idx(file)) labels_file_ = labels_beside_images();
    if (labels_file_) return {std::move(inputs)};
    return {std::move(inputs),
            formats::is_hdf5(file) ? read_shd_labels(path) : read_array_labels(path)};
  }

  /// MNIST and its kin have train-labels-idx1-ubyte beside train-images-idx3-ubyte.
  std::optional<std::filesystem::path> labels_beside_images() const {
    std::string name = name_.filename().string();
    for (const char* gap : {"-", "."}) {
      const std::string images = fmt::format("images{}idx3", gap);
      const std::size_t at = name.find(images);
      if (at == std::string::npos) continue;
      std::filesystem::path labels =
          name_.parent_path() / name.replace(at, images.size(), fmt::format("labels{}idx1", gap));
      if (std::filesystem::exists(labels)) return labels;
    }
    return std::nullopt;
  }

  LabelledSequences read_one_series(const std::filesystem::path& path) {
    if (auto cut = labels_file_ ? std::nullopt : cut_series(path, options_, kind_, share_))
      return std::move(*cut);
    return {Sequences(open_series({path}, options_, share_.alone()), share_.alone())};
  }

  /// Nothing unless the file of labels lists intervals.
  std::optional<IntervalTable> read_labelled_intervals() const {
    if (!labels_file_) return std::nullopt;
    const formats::Unpacked unpacked(*labels_file_);
    if (!unpacked.read(lists_intervals)) return std::nullopt;
    IntervalTable table = unpacked.read(read_intervals);
    unpacked.rename_in(table.warnings);
    return table;
  }

  /// Their labels are in the file of labels, or else in a column, which --columns may name.
  IntervalTable read_trials_of(const std::filesystem::path& path) {
    if (labels_file_) return read_unlabelled_trials(path);
    return read_trials(path, std::exchange(options_.recording.columns, {}),
                       kind_ == TargetKind::values ? nullptr : &options_.classes);
  }

  Tensor read_labels(const std::filesystem::path& path, Sequences& inputs) {
    const formats::Unpacked unpacked(path);
    Tensor labels = unpacked.read([&](const std::filesystem::path& file) {
      return formats::is_idx(formats::InputFile(file))
                 ? formats::IdxFile(file).read()
                 : read_labels_file(file, inputs, options_.classes, kind_);
    });
    unpacked.rename_in(inputs.warnings);
    unpacked.rename_in(inputs.notes);
    return labels;
  }

  DatasetOptions& options_;
  std::optional<TargetKind> kind_;
  Share share_;
  /// As the user gave it.
  std::filesystem::path name_;
  /// Until it has been read.
  std::optional<std::filesystem::path> labels_file_;
  /// From one file of them, and so not through the readers of recordings.
  bool has_read_samples_ = false;
};

}  // namespace

bool holds_samples(const std::filesystem::path& path, const RecordingOptions& options) {
  if (options.variable) return false;
  return formats::is_hdf5(formats::InputFile(path)) ? !is_hdf5_recording(path) : holds_array(path);
}

OpenSamples open_samples(const std::filesystem::path& path, DatasetOptions& options,
                         const Share& share) {
  return formats::is_hdf5(formats::InputFile(path)) ? open_shd(path, options, share)
                                                    : open_array(path, options, share);
}

LabelledSequences read_labelled(const std::filesystem::path& path, DatasetOptions& options,
                                std::optional<TargetKind> kind, const Share& share) {
  const bool knows_classes = !options.classes.empty();
  // What a layout says of its own files does not hold for a test set in another.
  const RecordingOptions given = options.recording;
  LabelledSequences result = SetReader(options, kind, share).read(path);
  options.recording = given;
  if (!knows_classes)
    std::ranges::copy(doubt_classes(options.classes, options.labels.value_or(path).string()),
                      std::back_inserter(result.inputs.warnings));
  return result;
}

Dataset read_dataset(const std::filesystem::path& path, DatasetOptions& options,
                     std::optional<TargetKind> kind, const Share& share) {
  auto [inputs, labels] = read_labelled(path, options, kind, share);
  if (!labels && inputs.size() == 1)
    fail(
        "{} is one sample, and has no labels; give an array [samples, time, channels] with "
        "--labels, a column 'label', or a folder for each class",
        inputs.file);
  if (!labels)
    fail("{} holds no labels; name their file with --labels, or for --test with --test-labels",
         inputs.file);
  Targets targets = Targets::from(options.labels.value_or(path).string(), *labels, inputs.size(),
                                  inputs.longest(), kind);
  return {std::move(inputs), std::move(targets)};
}

}  // namespace spiketrace::data

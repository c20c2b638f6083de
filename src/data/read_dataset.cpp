#include "data/read_dataset.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/encoder.h"
#include "data/read_sequences.h"
#include "data/tables/labels.h"
#include "data/tables/labels_file.h"

namespace spiketrace {

namespace data {
namespace {

namespace fs = std::filesystem;

/// Sorted, and without what editors and archivers leave behind.
std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = lower_case(entry.path().filename().string());
    // A class may well be called "licence plate" or "__background__".
    const bool is_note = name.starts_with("__") || name.starts_with("readme") ||
                         name.starts_with("licen") || name == "thumbs.db" || name == "desktop.ini";
    const bool is_litter_folder = name == "__macosx" || name == "__pycache__" || name == "licenses";
    const bool is_litter =
        name.starts_with('.') || (entry.is_directory() ? is_litter_folder : is_note);
    if (!is_litter) entries.push_back(entry.path());
  }
  if (error) fail<FileError>("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

LabelledSequences read_files(const std::vector<fs::path>& files, DatasetOptions& options, bool cuts,
                             std::optional<TargetKind> kind = {}) {
  if (holds_series(files[0], options)) return read_series(files, options, cuts, kind);
  return {read_recordings(files, options)};
}

LabelledSequences read_class_folders(const fs::path& folder, DatasetOptions& options) {
  std::vector<fs::path> files;
  std::vector<std::string> labels;
  for (const fs::path& entry : list_folder(folder)) {
    if (!fs::is_directory(entry)) continue;
    for (const fs::path& file : list_folder(entry)) {
      if (fs::is_directory(file))
        fail<FileError>(
            "{} is a folder inside a class's; name the folder that holds one for each class, such "
            "as {}",
            file.string(), entry.string());
      files.push_back(file);
      labels.push_back(entry.filename().string());
    }
  }
  if (files.empty())
    fail<FileError>("{} has no folder with files; give one folder of recordings for each class",
                    folder.string());
  LabelledSequences result = read_files(files, options, false);
  result.labels =
      Tensor::from({std::ssize(labels)}, number_labels(labels, options.classes, folder.string()));
  return result;
}

LabelledSequences read_labelled(const fs::path& path, DatasetOptions& options,
                                std::optional<TargetKind> kind = {}) {
  const bool knows_classes = !options.classes.empty();
  std::error_code ignored;
  LabelledSequences result = fs::is_directory(path, ignored) ? read_class_folders(path, options)
                             : holds_samples(path)
                                 ? read_samples(path, options)
                                 : read_files({path}, options, !options.labels, kind);
  result.inputs.file = path.string();
  if (options.labels)
    result.labels = read_labels_file(*options.labels, result.inputs, options.classes, kind);
  if (!knows_classes)
    std::ranges::copy(doubt_classes(options.classes, options.labels.value_or(path).string()),
                      std::back_inserter(result.inputs.warnings));
  return result;
}

Tensor with_time_first(const Tensor& array) {
  TensorView view = array.view();
  std::swap(view.dims[0], view.dims[1]);
  std::swap(view.strides[0], view.strides[1]);
  return Tensor(view);
}

Tensor to_array(const Sequences& inputs, const Dims& dims) {
  Dims shape{inputs.longest(), inputs.size()};
  shape.insert(shape.end(), dims.begin(), dims.end());
  if (inputs.dense) return with_time_first(*inputs.dense).reshaped(shape);
  Tensor array(DType::float32, shape);
  const std::span<float> values = array.values<float>();
  const std::int64_t channels = element_count(dims);
  for (std::int64_t sample = 0; sample < inputs.size(); ++sample) {
    for (const auto& [step, channel, value] : inputs.events[sample])
      values[(step * inputs.size() + sample) * channels + channel] = value;
  }
  return array;
}

}  // namespace

Dataset read_dataset(const fs::path& path, DatasetOptions& options,
                     std::optional<TargetKind> kind) {
  auto [inputs, labels] = read_labelled(path, options, kind);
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

Sequences read_inputs(const fs::path& path, DatasetOptions& options) {
  return read_labelled(path, options).inputs;
}

}  // namespace data

Dataset load_dataset(const std::filesystem::path& path, const DatasetOptions& options) {
  if (!(options.binning.dt.value_or(1) > 0) || options.binning.steps.value_or(1) < 1)
    fail("dt is {} and steps {}; give positive numbers", options.binning.dt.value_or(1),
         options.binning.steps.value_or(1));
  Dataset arrays{.options = options};
  const auto [inputs, labels] = data::read_labelled(path, arrays.options);
  arrays.options.labels.reset();
  arrays.options.inputs = options.inputs.value_or(inputs.dims());
  inputs.require_model(*arrays.options.inputs);
  arrays.inputs = data::to_array(inputs, *arrays.options.inputs);
  arrays.lengths = inputs.lengths;
  arrays.warnings = inputs.all_warnings();
  arrays.roles = inputs.roles;
  if (!labels) return arrays;
  const data::Targets targets = data::Targets::from(options.labels.value_or(path).string(), *labels,
                                                    inputs.size(), inputs.longest(), std::nullopt);
  Tensor array = targets.per_step ? data::with_time_first(targets.array) : targets.array;
  if (targets.kind == data::TargetKind::labels)
    array = array.reshaped(targets.per_step ? Dims{inputs.longest(), inputs.size()}
                                            : Dims{inputs.size()});
  arrays.targets = array;
  return arrays;
}

Tensor encode(const TensorView& series, const Encoding& encoding) {
  if (series.dims.size() != 2 || element_count(series.dims) == 0)
    fail("the series has shape {}; give [time, channels]", to_string(series.dims));
  Encoding own = encoding;
  const data::Sequences inputs =
      data::encode_series({Tensor(series).to_doubles()}, series.dims[1], own);
  return data::to_array(inputs, inputs.dims()).reshaped({inputs.longest(), inputs.channels});
}

}  // namespace spiketrace

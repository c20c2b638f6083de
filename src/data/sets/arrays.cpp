#include "data/sets/arrays.h"

#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/binning.h"
#include "data/encoder.h"
#include "data/tables/column_names.h"
#include "formats/idx.h"
#include "formats/npy.h"

namespace spiketrace::data {
namespace {

/// Past this share of non-zero entries, events take about as much room as a float32 array.
constexpr double kMaxEventDensity = 0.25;

struct ArrayFile {
  std::int64_t channels() const { return element_count(dims) / dims[0] / dims[1]; }

  std::string name;
  Dims dims;
  std::function<Tensor(std::int64_t)> read_row;
  bool is_compressed = false;
  std::vector<std::string> notes;
};

/// The first of a .npz file's arrays that `fits`, or "".
std::string find_array(
    const formats::NpzFile& archive,
    const std::function<bool(const std::string&, const formats::NpyFile&)>& fits) {
  for (const std::string& name : archive.names()) {
    if (fits(name, formats::NpyFile(archive, name))) return name;
  }
  return "";
}

bool names_labels(const std::string& name) {
  const std::string word = words_of(lower_case(name))[0];
  return word == "y" || is_label_name(word);
}

bool is_input_array(const std::string& name, const formats::NpyFile& array) {
  return array.dims().size() > 2 && !names_labels(name);
}

/// The name of a .npz file's array of labels, or "".
std::string find_labels(const formats::NpzFile& archive) {
  return find_array(
      archive, [](const std::string& name, const formats::NpyFile&) { return names_labels(name); });
}

std::shared_ptr<formats::NpyFile> open_inputs_in(const std::filesystem::path& path) {
  const formats::NpzFile archive(path);
  const std::string inputs = find_array(archive, is_input_array);
  const std::string labels = find_labels(archive);
  const auto is_another = [&](const std::string& name, const formats::NpyFile& array) {
    return name != inputs && name != labels && (is_input_array(name, array) || names_labels(name));
  };
  if (!find_array(archive, is_another).empty())
    fail("{} has the arrays {}, and it is unclear which to use; save one set to a file, as x and y",
         path.string(), join(archive.names()));
  return std::make_shared<formats::NpyFile>(archive, inputs);
}

ArrayFile open_numpy_array(const std::filesystem::path& path) {
  const bool is_archive = formats::is_npz(formats::InputFile(path));
  const auto file = is_archive ? open_inputs_in(path) : std::make_shared<formats::NpyFile>(path);
  file->require_whole();
  return {path.string(), file->dims(), [file](std::int64_t row) { return file->read_row(row); },
          is_archive};
}

/// An image has no time. Its pixels are dealt out in reading order, as many to a step as the model
/// takes, and by default a row.
ArrayFile open_images(const std::filesystem::path& path, const DatasetOptions& options) {
  const auto file = std::make_shared<formats::IdxFile>(path);
  const Dims& dims = file->dims();
  if (dims.size() < 2 || element_count(dims) == 0)
    fail("{} has the shape {}, and so holds no images; if those are labels, name the images' file",
         path.string(), to_string(dims));
  const std::int64_t pixels = element_count(dims) / dims[0];
  const std::int64_t outputs_for_pixel = options.encoding.name == "delta" ? 2 : 1;
  const std::int64_t channels =
      options.inputs ? element_count(*options.inputs) / outputs_for_pixel : dims.back();
  if (channels == 0 || pixels % channels != 0)
    fail(
        "{} has images of {} pixels, and the model takes {} at a step; give it a whole part of one",
        path.string(), pixels, channels);
  const Dims steps{pixels / channels, channels};
  return {
      .name = path.string(),
      .dims = {dims[0], steps[0], steps[1]},
      .read_row = [file, steps](std::int64_t row) { return file->read_row(row).reshaped(steps); },
      .notes = {fmt::format("an image's {} pixels come {} at a step; model.inputs says how many",
                            pixels, channels)}};
}

void check_shape(const ArrayFile& array) {
  const Dims& dims = array.dims;
  if (dims.size() < 3 || element_count(dims) == 0) {
    fail("{} has the shape {}; inputs are [samples, time, channels], with at least one of each",
         array.name, to_string(dims));
  }
  if (dims[0] > kMaxSamples || dims[1] > kMaxSteps || array.channels() > kMaxChannels) {
    fail("{} has the shape {}, past the limits of {} samples, {} steps and {} channels; split it",
         array.name, to_string(dims), kMaxSamples, kMaxSteps, kMaxChannels);
  }
}

bool fits_event(double value) {
  return std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
}

/// Checks every value, and gives `encoding` its range. True if events hold the array exactly, and
/// in less room.
bool survey_values(const ArrayFile& array, Encoding& encoding, const Share& share) {
  const std::int64_t channels = array.channels();
  ValueRange range(needs_range(encoding) ? channels : 0);
  double non_zero = 0;
  double misfits = 0;
  share.divide(array.dims[0], [&](std::int64_t sample) {
    const std::vector<double> values = array.read_row(sample).to_doubles();
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] == 0) continue;
      if (!std::isfinite(values[i])) {
        fail("{}: sample {}, step {}, channel {} is {}; replace it with a finite number",
             array.name, sample, i / channels, i % channels, values[i]);
      }
      ++non_zero;
      misfits += fits_event(values[i]) ? 0 : 1;
    }
    if (needs_range(encoding)) range.add(values);
  });
  share.add_up({&non_zero, 1});
  share.add_up({&misfits, 1});
  range.pool(share);
  range.complete(encoding);
  return misfits == 0 && non_zero <= kMaxEventDensity * element_count(array.dims);
}

class ArraySource final : public SampleSource {
 public:
  ArraySource(ArrayFile array, Encoding encoding, bool is_dense)
      : array_(std::move(array)), encoding_(std::move(encoding)), is_dense_(is_dense) {}

  std::int64_t parts() const override { return array_.dims[0]; }

  std::vector<std::string> read(std::int64_t part, const Take& take) override {
    const Tensor row = array_.read_row(part);
    if (is_dense_) {
      take(part, {.steps = array_.dims[1], .values = row});
    } else {
      take(part, encode_rows(row.to_doubles(), array_.channels(), encoding_));
    }
    return {};
  }

  Access access() const override {
    if (array_.is_compressed) return Access::in_order;
    return is_dense_ ? Access::direct : Access::concurrent;
  }

 private:
  ArrayFile array_;
  Encoding encoding_;
  bool is_dense_;
};

}  // namespace

bool holds_array(const std::filesystem::path& path) {
  const formats::InputFile file(path);
  if (formats::is_npz(file)) return !find_array(formats::NpzFile(path), is_input_array).empty();
  return formats::is_idx(file) ||
         (formats::is_npy(file) && formats::NpyFile(path).dims().size() > 2);
}

OpenSamples open_array(const std::filesystem::path& path, DatasetOptions& options,
                       const Share& share) {
  ArrayFile array = formats::is_idx(formats::InputFile(path)) ? open_images(path, options)
                                                              : open_numpy_array(path);
  check_shape(array);
  const bool is_sparse = survey_values(
      array, options.encoding, (array.is_compressed ? share.alone() : share).on_one_thread());
  InputFacts facts{.file = array.name,
                   .channels = Encoder(options.encoding, array.channels()).outputs(),
                   .notes = array.notes};
  // An array in Fortran order is loaded by its first reading, which threads must not race for.
  const DType dtype = array.read_row(0).dtype();
  if (!is_sparse && !options.encoding.name)
    facts.dense = {dtype, Dims(array.dims.begin() + 1, array.dims.end())};
  const bool is_dense = facts.dense.has_value();
  return {std::move(facts),
          std::make_unique<ArraySource>(std::move(array), options.encoding, is_dense)};
}

std::optional<Tensor> read_array_labels(const std::filesystem::path& path) {
  if (!formats::is_npz(formats::InputFile(path))) return std::nullopt;
  const formats::NpzFile archive(path);
  const std::string labels = find_labels(archive);
  if (labels.empty()) return std::nullopt;
  return formats::NpyFile(archive, labels).read();
}

}  // namespace spiketrace::data

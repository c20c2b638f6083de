#include "io/read_dataset.h"

#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.h"
#include "io/npy.h"
#include "io/shd.h"

namespace spiketrace::io {
namespace {

/// Past this share of non-zero entries, events take about as much room as a float32 array.
constexpr double kMaxEventDensity = 0.25;

bool fits_event(double value) {
  return std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
}

Sequences read_array(const std::filesystem::path& path) {
  NpyFile file(path);
  const Dims& dims = file.dims();
  if (dims.size() < 3 || element_count(dims) == 0) {
    fail("{} has the shape {}; inputs are [samples, time, channels], with at least one of each",
         path.string(), to_string(dims));
  }
  const std::int64_t channels = element_count(dims) / dims[0] / dims[1];
  if (dims[0] > kMaxSamples || dims[1] > kMaxSteps || channels > kMaxChannels) {
    fail("{} has the shape {}, past the limits of {} samples, {} steps and {} channels; split it",
         path.string(), to_string(dims), kMaxSamples, kMaxSteps, kMaxChannels);
  }
  Sequences inputs{.file = path.string(), .channels = channels};
  inputs.lengths.assign(dims[0], dims[1]);

  auto room = static_cast<std::int64_t>(kMaxEventDensity * element_count(dims));
  bool sparse = true;
  for (std::int64_t sample = 0; sample < dims[0]; ++sample) {
    const std::vector<double> values = file.read_row(sample).to_doubles();
    std::vector<Event> events;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] == 0) continue;
      if (!std::isfinite(values[i])) {
        fail("{}: sample {}, step {}, channel {} is {}; replace it with a finite number",
             inputs.file, sample, i / channels, i % channels, values[i]);
      }
      sparse = sparse && fits_event(values[i]) && --room >= 0;
      if (!sparse) continue;
      events.push_back({static_cast<std::int32_t>(i / channels),
                        static_cast<std::int32_t>(i % channels), static_cast<float>(values[i])});
    }
    if (sparse) inputs.events.emplace_back(events.begin(), events.end());
  }
  if (!sparse) {
    inputs.events.clear();
    inputs.dense = file.read();
  }
  return inputs;
}

Sequences read_inputs(const std::filesystem::path& path, const Binning& binning) {
  const InputFile file(path);
  if (is_npy(file)) return read_array(path);
  if (is_hdf5(file)) return read_shd_spikes(path, binning);
  if (file.size() == 0) fail<FileError>("{} is empty; copy or write it again", file.name());
  if (file.head(2) == "PK" || file.head(2) == "\x1f\x8b") {
    fail<FileError>("{} is a zip, .npz or gzip archive; unpack it, and name a file from inside",
                    file.name());
  }
  fail<FileError>("{} is neither an HDF5 nor a .npy file; convert it to one of them", file.name());
}

}  // namespace

Dataset read_dataset(const std::filesystem::path& inputs,
                     const std::optional<std::filesystem::path>& labels, const Binning& binning,
                     std::optional<TargetKind> kind) {
  Sequences sequences = read_inputs(inputs, binning);
  if (!labels && !sequences.binned) {
    fail("{} holds no labels; name their .npy file with --labels, or for --test with --test-labels",
         sequences.file);
  }
  Targets targets = Targets::from(labels.value_or(inputs).string(),
                                  labels ? NpyFile(*labels).read() : read_shd_labels(inputs),
                                  sequences.size(), sequences.longest(), kind);
  return {std::move(sequences), std::move(targets)};
}

}  // namespace spiketrace::io

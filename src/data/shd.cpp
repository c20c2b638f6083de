#include "data/shd.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "data/recordings/decoder.h"
#include "formats/hdf5_file.h"

namespace spiketrace::data {
namespace {

/// Only this many recordings are held unbinned at once.
constexpr std::int64_t kSamplesPerRead = 256;

formats::Hdf5Array open_array(const formats::Hdf5File& file, const std::string& name) {
  if (!file.has(name)) {
    fail<FileError>("{} has no '{}'; a data set needs spikes/times, spikes/units and labels",
                    file.name(), name);
  }
  formats::Hdf5Array array(file, name);
  const Dims& dims = array.dims();
  if (dims.empty() || dims[0] < 1 || dims[0] > kMaxSamples) {
    fail<FileError>("{}: '{}' has the shape {}; it needs a row for each of 1 to {} samples",
                    file.name(), name, to_string(dims), kMaxSamples);
  }
  return array;
}

}  // namespace

Sequences read_shd_spikes(const std::filesystem::path& path, const Binning& binning) {
  const formats::Hdf5File file(path);
  const formats::Hdf5Array times = open_array(file, "spikes/times");
  const formats::Hdf5Array units = open_array(file, "spikes/units");
  if (times.dims() != units.dims()) {
    fail<FileError>("{}: spikes/times has the shape {} and spikes/units {}; make them equal",
                    file.name(), to_string(times.dims()), to_string(units.dims()));
  }
  if (!binning.dt) {
    fail("{} holds spike times, and the model has no binning; give a step's seconds with --dt",
         file.name());
  }
  Sequences inputs{.file = file.name(), .channels = 1, .binned = true};
  while (inputs.size() < times.dims()[0]) {
    const std::int64_t count = std::min(kSamplesPerRead, times.dims()[0] - inputs.size());
    const auto time_rows = times.read_rows(inputs.size(), count);
    const auto unit_rows = units.read_rows(inputs.size(), count);
    for (std::int64_t row = 0; row < count; ++row) {
      try {
        BinnedRecording recording = bin(time_rows[row], unit_rows[row], binning);
        inputs.channels = std::max(inputs.channels, recording.channels);
        inputs.cut += recording.cut;
        inputs.events.push_back(std::move(recording.events));
        inputs.lengths.push_back(recording.steps);
      } catch (const ValueError& error) {
        fail("{}: sample {}: {}", file.name(), inputs.size(), error.what());
      }
    }
  }
  return inputs;
}

Tensor read_shd_labels(const std::filesystem::path& path) {
  const formats::Hdf5File file(path);
  return open_array(file, "labels").read();
}

namespace {

class ShdDecoder final : public Decoder {
 public:
  ShdDecoder(const std::filesystem::path& path, std::int64_t sample) {
    const formats::Hdf5File file(path);
    const formats::Hdf5Array times = open_array(file, "spikes/times"),
                             units = open_array(file, "spikes/units");
    const std::int64_t samples = std::min(times.dims()[0], units.dims()[0]);
    if (sample < 0 || sample >= samples)
      fail("{} has no sample {}; give --sample from 0 to {}", file.name(), sample, samples - 1);
    times_ = times.read_rows(sample, 1)[0];
    units_ = units.read_rows(sample, 1)[0];
    try {
      bin(times_, units_, {.dt = 1});
    } catch (const ValueError& error) {
      fail("{}: sample {}: {}", file.name(), sample, error.what());
    }
    info = {.format = fmt::format("HDF5, sample {} of {}", sample, samples), .has_one_axis = true};
  }

  SensorEvent* decode(SensorEvent* out) override {
    if (next_ == times_.size()) return nullptr;
    for (const std::size_t end = std::min(next_ + kEventsAtOnce, times_.size()); next_ < end;
         ++next_)
      *out++ = {std::llround(times_[next_] * 1e6), static_cast<std::int32_t>(units_[next_]), 0, 1};
    return out;
  }

 private:
  std::vector<double> times_, units_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_shd_sample(const std::filesystem::path& path, std::int64_t sample) {
  return std::make_unique<ShdDecoder>(path, sample);
}

}  // namespace spiketrace::data

#include "data/shd.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "data/recordings/decoder.h"
#include "data/tables/column_names.h"
#include "formats/hdf5_file.h"

namespace spiketrace::data {
namespace {

/// Only this many recordings are held unbinned at once.
constexpr std::int64_t kSamplesPerRead = 256;

formats::Hdf5Array open_array(const formats::Hdf5File& file, const std::string& name) {
  if (!file.has("spikes") && (file.has("events") || file.has("CD"))) {
    fail<FileError>(
        "{} is a camera's recording in HDF5, which is not read; save its t, x, y and p as .npz, or "
        "convert it to EVT 3.0",
        file.name());
  }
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

/// With the unit and the precision that every time has.
StoredTime time_type(const formats::Hdf5Array& times, const RecordingOptions& options) {
  const std::optional<double> unit = microseconds_in(options.time_unit.value_or("s"));
  if (!unit) fail("the time unit is '{}'; give s, ms, us or ns", *options.time_unit);
  return {.unit = *unit, .precision = times.row_precision()};
}

}  // namespace

Sequences read_shd_spikes(const std::filesystem::path& path, const Binning& binning,
                          const RecordingOptions& options) {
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
  const StoredTime type = time_type(times, options);
  Sequences inputs{.file = file.name(), .channels = 1, .binned = true};
  while (inputs.size() < times.dims()[0]) {
    const std::int64_t count = std::min(kSamplesPerRead, times.dims()[0] - inputs.size());
    const auto time_rows = times.read_rows(inputs.size(), count);
    const auto unit_rows = units.read_rows(inputs.size(), count);
    for (std::int64_t row = 0; row < count; ++row) {
      try {
        BinnedRecording recording = bin(time_rows[row], unit_rows[row], binning, type);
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
  ShdDecoder(const std::filesystem::path& path, const RecordingOptions& options) {
    const std::int64_t sample = options.sample;
    const formats::Hdf5File file(path);
    const formats::Hdf5Array time_rows = open_array(file, "spikes/times");
    const formats::Hdf5Array unit_rows = open_array(file, "spikes/units");
    const std::int64_t samples = std::min(time_rows.dims()[0], unit_rows.dims()[0]);
    if (sample < 0 || sample >= samples)
      fail("{} has no sample {}; give --sample from 0 to {}", file.name(), sample, samples - 1);
    times_ = time_rows.read_rows(sample, 1)[0];
    units_ = unit_rows.read_rows(sample, 1)[0];
    type_ = time_type(time_rows, options);
    try {
      check_spikes(times_, units_, true);
      for (const double time : times_) {
        if (std::abs(time) * type_.unit > 0x1p61)
          fail("the time {} is out of range; check --time-unit", time);
      }
    } catch (const ValueError& error) {
      fail("{}: sample {}: {}", file.name(), sample, error.what());
    }
    info = {.format = fmt::format("HDF5, sample {} of {}", sample, samples), .has_one_axis = true};
  }

  SensorEvent* decode(SensorEvent* out) override {
    if (next_ == times_.size()) return nullptr;
    for (const std::size_t end = std::min(next_ + kEventsAtOnce, times_.size()); next_ < end;
         ++next_) {
      *out++ = {std::llround(times_[next_] * type_.unit), static_cast<std::int32_t>(units_[next_]),
                0, 1};
      if (keeps_times) times.push_back({times_[next_], type_.unit, type_.precision});
    }
    return out;
  }

 private:
  std::vector<double> times_, units_;
  StoredTime type_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_shd_sample(const std::filesystem::path& path,
                                         const RecordingOptions& options) {
  return std::make_unique<ShdDecoder>(path, options);
}

}  // namespace spiketrace::data

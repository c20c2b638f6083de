#include "data/sets/shd.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "data/binning.h"
#include "data/recordings/decoder.h"
#include "data/tables/column_names.h"
#include "formats/hdf5_file.h"

namespace spiketrace::data {
namespace {

formats::Hdf5Array open_column(const formats::Hdf5File& file, const std::string& name) {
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
  return {.unit = microseconds_in_option(options.time_unit.value_or("s")),
          .precision = times.row_precision()};
}

class ShdSource final : public SampleSource {
 public:
  ShdSource(const std::filesystem::path& path, const DatasetOptions& options, const Share& share)
      : file_(path),
        times_(open_column(file_, "spikes/times")),
        units_(open_column(file_, "spikes/units")),
        binning_(options.binning) {
    if (times_.dims() != units_.dims()) {
      fail<FileError>("{}: spikes/times has the shape {} and spikes/units {}; make them equal",
                      file_.name(), to_string(times_.dims()), to_string(units_.dims()));
    }
    if (!binning_.dt) {
      fail("{} holds spike times, and the model has no binning; give a step's seconds with --dt",
           file_.name());
    }
    type_ = time_type(times_, options.recording);
    // Each call of the library has its price, so rows are read several at once. But a process that
    // takes a share of each batch wants just those samples.
    constexpr std::int64_t kMostRows = 64, kEnoughSpikes = 1 << 17;
    std::vector<double> first_row;
    times_.read_rows(0, 1).widen(0, first_row);
    const std::int64_t spikes = std::ssize(first_row);
    if (share.processes == 1) rows_in_part_ = std::min(kEnoughSpikes / (spikes + 1) + 1, kMostRows);
  }

  std::int64_t parts() const override { return (times_.dims()[0] - 1) / rows_in_part_ + 1; }
  std::int64_t samples_before(std::int64_t part) const override {
    return std::min(part * rows_in_part_, times_.dims()[0]);
  }

  std::vector<std::string> read(std::int64_t part, const Take& take) override {
    const std::int64_t first = samples_before(part);
    const std::int64_t count = samples_before(part + 1) - first;
    const formats::Hdf5Rows time_rows = times_.read_rows(first, count);
    const formats::Hdf5Rows unit_rows = units_.read_rows(first, count);
    std::vector<double> times, units;
    for (std::int64_t row = 0; row < count; ++row) {
      time_rows.widen(row, times);
      unit_rows.widen(row, units);
      take(first + row, bin_sample(first + row, times, units));
    }
    return {};
  }

 private:
  Sample bin_sample(std::int64_t index, std::span<const double> times,
                    std::span<const double> units) const {
    try {
      return bin(times, units, binning_, type_);
    } catch (const ValueError& error) {
      fail("{}: sample {}: {}", file_.name(), index, error.what());
    }
  }

  formats::Hdf5File file_;
  formats::Hdf5Array times_, units_;
  Binning binning_;
  StoredTime type_;
  std::int64_t rows_in_part_ = 1;
};

}  // namespace

OpenSamples open_shd(const std::filesystem::path& path, const DatasetOptions& options,
                     const Share& share) {
  if (options.binning.crop || options.binning.downsample > 1)
    fail("{} has channels and no sensor; leave --crop and --downsample out", path.string());
  auto source = std::make_unique<ShdSource>(path, options, share);
  return {{.file = path.string(), .channels = 1, .binned = true}, std::move(source)};
}

Tensor read_shd_labels(const std::filesystem::path& path) {
  const formats::Hdf5File file(path);
  return open_column(file, "labels").read();
}

namespace {

class ShdDecoder final : public Decoder {
 public:
  ShdDecoder(const std::filesystem::path& path, const RecordingOptions& options) {
    const std::int64_t sample = options.sample;
    const formats::Hdf5File file(path);
    const formats::Hdf5Array time_rows = open_column(file, "spikes/times");
    const formats::Hdf5Array unit_rows = open_column(file, "spikes/units");
    const std::int64_t samples = std::min(time_rows.dims()[0], unit_rows.dims()[0]);
    if (sample < 0 || sample >= samples)
      fail("{} has no sample {}; give --sample from 0 to {}", file.name(), sample, samples - 1);
    time_rows.read_rows(sample, 1).widen(0, times_);
    unit_rows.read_rows(sample, 1).widen(0, units_);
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
      *out++ = {to_microseconds(times_[next_], type_.unit),
                static_cast<std::int32_t>(units_[next_]), 0, 1};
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

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/step_clock.h"
#include "formats/byte_stream.h"
#include "formats/hdf5_file.h"
#include "spiketrace/io/recording.h"

namespace spiketrace::data {

class Rows;
struct EventColumns;

/// The room that a decoder is given.
inline constexpr std::size_t kEventsAtOnce = 1 << 14;

/// One format of recording.
class Decoder {
 public:
  virtual ~Decoder() = default;
  /// Writes some events, perhaps none, and returns their end. Null at the end of the file.
  virtual SensorEvent* decode(SensorEvent* out) = 0;

  RecordingInfo info;
  /// If `keeps_times`, a format that has other times than whole microseconds adds each event's
  /// here.
  std::vector<StoredTime> times;
  bool keeps_times = false;
};

/// Tells the format from the file's content.
std::unique_ptr<Decoder> open_decoder(const std::filesystem::path& path,
                                      const RecordingOptions& options);

/// Whether the file is HDF5 that holds one recording, and not a data set: a camera's, NWB, or a
/// .mat file of version 7.3.
bool is_hdf5_recording(const std::filesystem::path& path);

/// A Recording that can also give its times unrounded, as binning needs them.
class EventReader {
 public:
  EventReader(const std::filesystem::path& path, const RecordingOptions& options, bool keeps_times)
      : decoder_(open_decoder(path, options)) {
    decoder_->keeps_times = keeps_times;
  }

  std::span<const SensorEvent> next();
  /// Of the events that `next` gave last. Empty where their own microseconds are exact.
  std::span<const StoredTime> times() const { return decoder_->times; }
  const RecordingInfo& info() const { return decoder_->info; }

 private:
  std::unique_ptr<Decoder> decoder_;
  std::vector<SensorEvent> room_ = std::vector<SensorEvent>(kEventsAtOnce);
  bool has_ended_ = false;
};

class BinaryDecoder : public Decoder {
 protected:
  explicit BinaryDecoder(const std::filesystem::path& path) : bytes_(path) {}

  /// Up to `most` whole records. None at the end of the file.
  std::string_view take_records(std::uint64_t record_bytes, std::uint64_t most = kEventsAtOnce);
  /// Warns, and ends the file.
  void break_off(std::uint64_t offset);
  void set_sensor(std::int64_t width, std::int64_t height);

  formats::ByteStream bytes_;
};

/// Continues a counter of `bits` bits past the points where it wraps around.
class Unwrapper {
 public:
  /// `offset` is added to every count.
  explicit Unwrapper(int bits, std::int64_t offset = 0)
      : period_(std::int64_t{1} << bits), wrapped_(offset), limit_(offset + kFarthest) {}
  std::int64_t operator()(std::int64_t count) {
    if (last_ - count >= period_ / 2 && wrapped_ < limit_) wrapped_ += period_;
    last_ = count;
    return wrapped_ + count;
  }

 private:
  static constexpr std::int64_t kFarthest = std::int64_t{1} << 48;
  std::int64_t period_, wrapped_, limit_, last_ = -kFarthest;
};

constexpr std::uint32_t bit_field(std::uint32_t word, int first, int count) {
  return word >> first & ((1U << count) - 1);
}

/// Of one of iniVation's chips or devices, by its name in lower case. 0 by 0 if that does not tell.
Sensor sensor_named(std::string_view name);

/// Nothing unless both sides are positive. Refuses a size that no sensor has.
std::optional<Sensor> checked_sensor(std::int64_t width, std::int64_t height,
                                     const std::string& file);

/// What is known of a table of events, once its columns are.
RecordingInfo describe_table(const Rows& rows, const EventColumns& columns);
/// For times that are whole numbers and have no unit.
std::string assumed_unit_warning(const std::string& file);

/// The unit that a format fixes, or else the user's. It refuses one that contradicts the format.
std::optional<std::string> time_unit_of(const std::string& file,
                                        const std::optional<std::string>& fixed,
                                        const RecordingOptions& options);

/// For a file in which --variable has nothing to choose.
void require_no_variable(const std::string& file, const RecordingOptions& options);

/// The first whole number after `key`, or 0.
std::int64_t number_after(std::string_view text, std::string_view key);

std::unique_ptr<Decoder> open_aedat2(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_aedat3(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_aedat4(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_prophesee(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_event_stream(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_sound(const std::filesystem::path& path, const Cochlea& cochlea);
std::unique_ptr<Decoder> open_mat(const std::filesystem::path& path,
                                  const RecordingOptions& options);
std::unique_ptr<Decoder> open_nwb(const std::filesystem::path& path,
                                  const RecordingOptions& options);
/// Whether it has columns of events, as a camera's recording does.
bool has_hdf5_events(const formats::Hdf5File& file);
std::unique_ptr<Decoder> open_hdf5_events(const formats::Hdf5File& file,
                                          const RecordingOptions& options);
/// Null unless the content looks like N-MNIST's, which has no header.
std::unique_ptr<Decoder> open_nmnist(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_shd_sample(const std::filesystem::path& path,
                                         const RecordingOptions& options);
std::unique_ptr<Decoder> open_event_table(const std::filesystem::path& path,
                                          const RecordingOptions& options);

}  // namespace spiketrace::data

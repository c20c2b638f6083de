#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "formats/byte_stream.h"
#include "spiketrace/io/recording.h"

namespace spiketrace::data {

/// The room that a decoder is given.
inline constexpr std::size_t kEventsAtOnce = 1 << 14;

/// One format of recording.
class Decoder {
 public:
  virtual ~Decoder() = default;
  /// Writes some events, perhaps none, and returns their end. Null at the end of the file.
  virtual SensorEvent* decode(SensorEvent* out) = 0;

  RecordingInfo info;
};

class BinaryDecoder : public Decoder {
 protected:
  explicit BinaryDecoder(const std::filesystem::path& path) : bytes_(path) {}

  /// Up to `most` whole records. None at the end of the file.
  std::string_view take_records(std::uint64_t record_bytes, std::uint64_t most = kEventsAtOnce);
  /// Warns, and ends the file.
  void break_off(std::uint64_t offset);
  /// Refuses a size that no sensor has.
  void set_sensor(std::int64_t width, std::int64_t height);

  formats::ByteStream bytes_;
};

/// Continues a counter of `bits` bits past the points where it wraps around.
class Unwrapper {
 public:
  explicit Unwrapper(int bits) : period_(std::int64_t{1} << bits) {}
  std::int64_t operator()(std::int64_t count) {
    if (last_ - count > period_ / 2 && wrapped_ < kFarthest) wrapped_ += period_;
    last_ = count;
    return wrapped_ + count;
  }

 private:
  static constexpr std::int64_t kFarthest = std::int64_t{1} << 48;
  std::int64_t period_, wrapped_ = 0, last_ = -kFarthest;
};

/// The first whole number after `key`, or 0.
std::int64_t number_after(std::string_view text, std::string_view key);

std::unique_ptr<Decoder> open_aedat(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_aedat4(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_prophesee(const std::filesystem::path& path);
/// Null unless the content looks like N-MNIST's, which has no header.
std::unique_ptr<Decoder> open_nmnist(const std::filesystem::path& path);
std::unique_ptr<Decoder> open_shd_sample(const std::filesystem::path& path, std::int64_t sample);
std::unique_ptr<Decoder> open_event_table(const std::filesystem::path& path,
                                          const RecordingOptions& options);

}  // namespace spiketrace::data

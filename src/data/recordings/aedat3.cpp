#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/decoder.h"

namespace spiketrace::data {
namespace {

constexpr std::size_t kAedatRecord = 8;

class Aedat3Decoder final : public BinaryDecoder {
 public:
  explicit Aedat3Decoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    info.format = "AEDAT 3.1";
    info.has_camera_clock = true;
    for (std::string line; line != "#!end-header";) {
      const std::optional<std::string> found = bytes_.take_header_line("#", 1);
      if (!found)
        fail<FileError>(
            "{} is truncated or damaged: its header stops at byte {}, with no #!END-HEADER; copy "
            "it again",
            bytes_.name(), bytes_.offset());
      line = lower_case(*found);
      if (line.starts_with("#format:") && !line.ends_with("raw"))
        fail<FileError>("{} has '{}', and only RAW is read; save it uncompressed", bytes_.name(),
                        found->substr(0, 60));
      const Sensor sensor = sensor_named(line.substr(line.find(':') + 1));
      if (line.starts_with("#source") && !info.sensor) set_sensor(sensor.width, sensor.height);
    }
  }

  SensorEvent* decode(SensorEvent* out) override {
    if (events_left_ == 0) return start_packet() ? out : nullptr;
    if (bytes_.left() < kAedatRecord) {
      break_off(bytes_.offset());
      return nullptr;
    }
    const std::string_view records =
        take_records(kAedatRecord, std::min(events_left_, kEventsAtOnce));
    events_left_ -= records.size() / kAedatRecord;
    for (std::size_t at = 0; at < records.size(); at += kAedatRecord) {
      const auto word = formats::load_bytes<std::uint32_t>(&records[at]);
      *out = {overflow_ | formats::load_bytes<std::int32_t>(&records[at + 4]),
              static_cast<std::int32_t>(word >> 17), static_cast<std::uint16_t>(word >> 2 & 0x7fff),
              static_cast<std::uint16_t>(word >> 1 & 1)};
      out += word & 1;
    }
    return out;
  }

 private:
  struct PacketHead {
    std::int16_t type, source;
    std::int32_t event_bytes, time_offset, overflow, capacity, events, valid;
  };

  bool start_packet() {
    constexpr std::int16_t kPolarity = 1;
    constexpr std::int64_t kLargestPacket = std::int64_t{1} << 30;
    if (unused_bytes_ > bytes_.left()) {
      break_off(bytes_.offset());
      return false;
    }
    bytes_.skip(unused_bytes_);
    const std::string_view bytes = take_records(sizeof(PacketHead), 1);
    if (bytes.empty()) return false;
    const auto head = formats::load_bytes<PacketHead>(bytes);
    const std::int64_t size = std::int64_t{head.capacity} * head.event_bytes;
    if (head.type < 0 || head.event_bytes <= 0 || head.events < 0 || head.events > head.capacity ||
        size > kLargestPacket || (head.type == kPolarity && head.event_bytes != kAedatRecord))
      fail<FileError>(
          "{} is damaged: the packet at byte {} claims {} of {} events of {} bytes; use another "
          "copy",
          bytes_.name(), bytes_.offset() - sizeof head, head.events, head.capacity,
          head.event_bytes);
    if (head.type == kPolarity && !source_) source_ = head.source;
    if (head.type == kPolarity && head.source != source_ && info.warnings.empty())
      info.warnings.push_back(
          fmt::format("{} has events from several sources, and only source {} is read",
                      bytes_.name(), *source_));
    events_left_ = head.type == kPolarity && head.source == source_ ? head.events : 0;
    unused_bytes_ = size - events_left_ * kAedatRecord;
    overflow_ = std::int64_t{head.overflow} << 31;
    return true;
  }

  std::optional<std::int16_t> source_;
  std::uint64_t events_left_ = 0, unused_bytes_ = 0;
  std::int64_t overflow_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_aedat3(const std::filesystem::path& path) {
  return std::make_unique<Aedat3Decoder>(path);
}

}  // namespace spiketrace::data

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/decoder.h"

namespace spiketrace::data {

// iniVation's AEDAT 2.0 and 3.1.
namespace {

constexpr std::size_t kAedatRecord = 8;

/// Of a chip or device, by its name in lower case.
Sensor sensor_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Sensor>, 5> kSensors{{{"128", {128, 128}},
                                                                         {"208", {208, 192}},
                                                                         {"240", {240, 180}},
                                                                         {"346", {346, 260}},
                                                                         {"640", {640, 480}}}};
  for (const auto& [number, sensor] : kSensors) {
    if (name.find(number) != std::string_view::npos) return sensor;
  }
  return {};
}

class Aedat2Decoder final : public BinaryDecoder {
 public:
  explicit Aedat2Decoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    std::string chip;
    while (const std::optional<std::string> found = bytes_.take_header_line("#", kAedatRecord)) {
      const std::string line = lower_case(*found);
      if (line.starts_with("# aechip:")) chip = line.substr(line.find_last_of(". :") + 1);
      if (line.starts_with("#end of ascii header")) break;
    }
    if (chip.empty()) chip = chip_by_addresses();
    is_davis_ = chip.find("davis") != std::string::npos || chip.starts_with("sbret");
    if (!is_davis_ && chip.find("dvs128") == std::string::npos && chip != "tmpdiff128")
      fail<FileError>(
          "{} is from the chip '{}', and the addresses of DVS128 and DAVIS are read; export it as "
          "text",
          bytes_.name(), chip.substr(0, 40));
    info.format = "AEDAT 2.0";
    info.has_camera_clock = true;
    set_sensor(sensor_named(chip).width, sensor_named(chip).height);
  }

  SensorEvent* decode(SensorEvent* out) override {
    const std::string_view records = take_records(kAedatRecord);
    if (records.empty()) return nullptr;
    const std::uint32_t not_polarity = is_davis_ ? 0x80000400 : 0x8000;
    for (std::size_t at = 0; at < records.size(); at += kAedatRecord) {
      const std::uint64_t record =
          __builtin_bswap64(formats::load_bytes<std::uint64_t>(&records[at]));
      const std::uint32_t address = record >> 32;
      if ((address & not_polarity) != 0) continue;
      out->t = unwrap_(static_cast<std::int32_t>(record));
      out->x = is_davis_ ? address >> 12 & 0x3ff : address >> 1 & 0x7f;
      out->y = is_davis_ ? address >> 22 & 0x1ff : address >> 8 & 0x7f;
      out++->p = is_davis_ ? address >> 11 & 1 : address & 1;
    }
    return out;
  }

 private:
  /// Only DAVIS uses an address's upper half.
  std::string chip_by_addresses() {
    const std::string_view head = bytes_.peek(4096 * kAedatRecord);
    bool is_wide = false;
    for (std::size_t at = 0; at + kAedatRecord <= head.size(); at += kAedatRecord)
      is_wide |= formats::load_bytes<std::uint16_t>(&head[at]) != 0;
    info.warnings.push_back(
        fmt::format("{} has no '# AEChip:' line; its addresses are those of a {}", bytes_.name(),
                    is_wide ? "DAVIS" : "DVS128"));
    return is_wide ? "davis" : "dvs128";
  }

  bool is_davis_ = false;
  Unwrapper unwrap_{32};
};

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
    if (bytes_.left() < kAedatRecord) return break_off(bytes_.offset()), nullptr;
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
    if (unused_bytes_ > bytes_.left()) return break_off(bytes_.offset()), false;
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

std::unique_ptr<Decoder> open_aedat(const std::filesystem::path& path) {
  const std::string start = formats::InputFile(path).head(12);
  if (start.ends_with("2.0")) return std::make_unique<Aedat2Decoder>(path);
  if (start.ends_with("3.1")) return std::make_unique<Aedat3Decoder>(path);
  if (start.ends_with("4.0")) return open_aedat4(path);
  fail<FileError>(
      "{} begins with '{}', and AEDAT 2.0, 3.1 and 4.0 are read; convert it to one of them",
      path.string(), start);
}

}  // namespace spiketrace::data

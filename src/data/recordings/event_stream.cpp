// Event Stream 2.0, the .es files of Sepia and faery. An event is a byte, with the time since the
// last event above one or two flags, and then x and y in 16 bits each. A byte whose time has every
// bit set stands alone, and moves the clock on by that time for each count in its flags.
//
//   DVS     7 bits of time, polarity; alone, 0xff adds 127 and 0xfe nothing
//   ATIS    6 bits of time, polarity, "is an exposure"; alone, 0xfc to 0xff add 0 to 3 times 63

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "data/recordings/decoder.h"

namespace spiketrace::data {
namespace {

class EventStreamDecoder final : public BinaryDecoder {
 public:
  explicit EventStreamDecoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    constexpr std::size_t kMagicBytes = 12;
    bytes_.skip(kMagicBytes);
    const std::string_view version_and_type = take_header(4);
    const auto byte = [&](int at) { return static_cast<std::uint8_t>(version_and_type[at]); };
    if (byte(0) != 2)
      fail<FileError>("{} is an Event Stream file of version {}.{}; convert it to version 2",
                      bytes_.name(), byte(0), byte(1));
    const int type = byte(3);
    if (type != 1 && type != 2)
      fail<FileError>("{} is an Event Stream file of {}; name one of DVS or ATIS events",
                      bytes_.name(), describe_type(type));
    is_atis_ = type == 2;
    info.format = is_atis_ ? "Event Stream, ATIS" : "Event Stream, DVS";
    const auto size = formats::load_bytes<std::uint32_t>(take_header(4));
    sensor_ = {size & 0xffff, size >> 16};
    set_sensor(sensor_.width, sensor_.height);
  }

  SensorEvent* decode(SensorEvent* out) override {
    constexpr std::size_t kEventBytes = 5;
    const std::string_view bytes = bytes_.peek(kEventBytes * kEventsAtOnce);
    if (bytes.empty()) return nullptr;
    const int flag_bits = is_atis_ ? 2 : 1;
    const unsigned overflow = 0xffU >> flag_bits;
    std::size_t at = 0;
    while (at < bytes.size()) {
      const auto head = static_cast<std::uint8_t>(bytes[at]);
      const unsigned elapsed = head >> flag_bits;
      const unsigned flags = bit_field(head, 0, flag_bits);
      if (elapsed == overflow) {
        time_ += std::int64_t{overflow} * flags;
        ++at;
        continue;
      }
      if (at + kEventBytes > bytes.size()) break;
      time_ += elapsed;
      *out = {time_, formats::load_bytes<std::uint16_t>(&bytes[at + 1]),
              formats::load_bytes<std::uint16_t>(&bytes[at + 3]),
              static_cast<std::uint16_t>(flags >> (flag_bits - 1))};
      if (out->x >= sensor_.width || out->y >= sensor_.height) refuse_event(*out, at);
      const bool is_exposure = is_atis_ && (flags & 1) != 0;
      out += is_exposure ? 0 : 1;
      at += kEventBytes;
    }
    bytes_.skip(at);
    if (at == 0) break_off(bytes_.offset());
    return out;
  }

 private:
  static std::string describe_type(int type) {
    if (type == 0) return "generic events";
    if (type == 3) return "display events";
    return type == 4 ? "colour events" : fmt::format("the unknown type {}", type);
  }

  std::string_view take_header(std::size_t count) {
    if (bytes_.left() < count)
      fail<FileError>("{} is truncated within its Event Stream header; copy it again",
                      bytes_.name());
    return bytes_.take(count);
  }

  /// Events have no mark at their start, so nothing after such a one can be trusted.
  [[noreturn]] void refuse_event(const SensorEvent& event, std::size_t at) const {
    fail<FileError>(
        "{} is damaged: the event at byte {} has x = {} and y = {}, on a sensor of {} x {}; use "
        "another copy",
        bytes_.name(), bytes_.offset() + at, event.x, event.y, sensor_.width, sensor_.height);
  }

  bool is_atis_ = false;
  Sensor sensor_;
  std::int64_t time_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_event_stream(const std::filesystem::path& path) {
  return std::make_unique<EventStreamDecoder>(path);
}

}  // namespace spiketrace::data

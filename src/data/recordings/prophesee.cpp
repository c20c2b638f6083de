#include <algorithm>
#include <bit>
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

// Prophesee's DAT, EVT 2.0 and EVT 3.0.
namespace {

class PropheseeDecoder final : public BinaryDecoder {
 public:
  explicit PropheseeDecoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    std::string encoding;
    Sensor sensor;
    while (const std::optional<std::string> found = bytes_.take_header_line("%", 2)) {
      const std::string line = lower_case(*found);
      if (line == "% end") break;
      if (line.starts_with("% evt ")) encoding = line.substr(6);
      if (line.starts_with("% format evt")) encoding = line.substr(12, line.find(';') - 12);
      if (line.starts_with("% format ") && encoding.empty()) encoding = line.substr(9, 20);
      if (line.starts_with("% geometry"))
        sensor = {number_after(line, "geometry"), number_after(line, "x")};
      if (line.starts_with("% format") || line.starts_with("% width"))
        sensor.width = std::max(sensor.width, number_after(line, "width"));
      if (line.starts_with("% format") || line.starts_with("% height"))
        sensor.height = std::max(sensor.height, number_after(line, "height"));
    }
    set_sensor(sensor.width, sensor.height);
    choose(encoding);
  }

  SensorEvent* decode(SensorEvent* out) override { return (this->*decode_)(out); }

 private:
  void choose(const std::string& encoding) {
    using namespace std::string_view_literals;
    // A DAT file may keep the header of the RAW file that it was made from.
    const std::string_view kind = bytes_.peek(2);
    const bool is_dat = kind == "\x00\x08"sv || kind == "\x0c\x08";
    if (is_dat && (encoding.empty() || lower_case(bytes_.name()).ends_with(".dat"))) {
      bytes_.skip(2);
      use("Prophesee DAT", &PropheseeDecoder::decode_dat, 32);
    } else if (encoding == "2" || encoding == "2.0") {
      use("Prophesee EVT 2.0", &PropheseeDecoder::decode_evt2, 28);
    } else if (encoding == "3" || encoding == "3.0") {
      use("Prophesee EVT 3.0", &PropheseeDecoder::decode_evt3, 12);
    } else if (encoding.empty()) {
      fail<FileError>(
          "{} has no pixel events as DAT, and its header, up to byte {}, names no encoding; for a "
          "RAW file, add the line '% evt 2.0' or '% evt 3.0'",
          bytes_.name(), bytes_.offset());
    } else {
      fail<FileError>(
          "{} has the encoding '{}', and EVT 2.0 and 3.0 are read; convert it to one of them, or "
          "to DAT",
          bytes_.name(),
          encoding == "21" || encoding == "2.1" ? "EVT 2.1" : encoding.substr(0, 20));
    }
  }

  using Method = SensorEvent* (PropheseeDecoder::*)(SensorEvent*);
  void use(const char* format, Method method, int clock_bits) {
    info.format = format;
    info.has_camera_clock = method != &PropheseeDecoder::decode_dat;
    decode_ = method;
    unwrap_ = Unwrapper(clock_bits);
  }

  SensorEvent* decode_dat(SensorEvent* out) {
    const std::string_view records = take_records(8);
    if (records.empty()) return nullptr;
    Unwrapper unwrap = unwrap_;
    for (std::size_t at = 0; at < records.size(); at += 8) {
      const auto word = formats::load_bytes<std::uint32_t>(&records[at + 4]);
      *out++ = {unwrap(formats::load_bytes<std::uint32_t>(&records[at])),
                static_cast<std::int32_t>(word & 0x3fff),
                static_cast<std::uint16_t>(word >> 14 & 0x3fff), word >> 28 != 0};
    }
    unwrap_ = unwrap;
    return out;
  }

  /// Words before the first time-high word have no time.
  template <class Word>
  std::size_t first_timed(std::string_view words) {
    std::size_t at = 0;
    while (!has_time_ && at < words.size()) {
      has_time_ = formats::load_bytes<Word>(&words[at]) >> (8 * sizeof(Word) - 4) == kTimeHigh;
      at += has_time_ ? 0 : sizeof(Word);
    }
    return at;
  }

  SensorEvent* decode_evt2(SensorEvent* out) {
    const std::string_view words = take_records(4);
    if (words.empty()) return nullptr;
    std::int64_t high = high_;
    for (std::size_t at = first_timed<std::uint32_t>(words); at < words.size(); at += 4) {
      const auto word = formats::load_bytes<std::uint32_t>(&words[at]);
      const auto type = static_cast<std::uint16_t>(word >> 28);
      if (type == kTimeHigh) high = unwrap_(word & 0xfffffff) << 6;
      *out = {high + (word >> 22 & 63), static_cast<std::int32_t>(word >> 11 & 0x7ff),
              static_cast<std::uint16_t>(word & 0x7ff), type};
      out += type <= 1 ? 1 : 0;
    }
    high_ = high;
    return out;
  }

  /// The common words come in no order that a branch predictor could learn, so none branches.
  SensorEvent* decode_evt3(SensorEvent* out) {
    enum Type : std::uint16_t {
      kRow = 0,
      kSingle = 2,
      kBase = 3,
      kVector12 = 4,
      kVector8 = 5,
      kTimeLow = 6
    };
    const std::string_view words = take_records(2, kEventsAtOnce / 12);
    if (words.empty()) return nullptr;
    auto [t, base, y, p] = vector_;
    for (std::size_t at = first_timed<std::uint16_t>(words); at < words.size(); at += 2) {
      const auto word = formats::load_bytes<std::uint16_t>(&words[at]);
      const std::uint16_t type = word >> 12, address = word & 0x7ff, polarity = word >> 11 & 1;
      y ^= (y ^ address) & -static_cast<int>(type == kRow);
      *out = {t, address, y, polarity};
      out += type == kSingle ? 1 : 0;
      if (type < kBase) continue;
      if (type == kBase) base = address, p = polarity;
      if (type == kTimeLow) t = high_ + (word & 0xfff);
      if (type == kTimeHigh) t = high_ = unwrap_(word & 0xfff) << 12;
      if (type != kVector12 && type != kVector8) continue;
      const int size = type == kVector12 ? 12 : 8;
      for (unsigned mask = word & ((1U << size) - 1); mask != 0; mask &= mask - 1)
        *out++ = {t, base + std::countr_zero(mask), y, p};
      base = (base + size) & 0xffff;
    }
    vector_ = {t, base, y, p};
    return out;
  }

  static constexpr unsigned kTimeHigh = 8;
  Method decode_ = nullptr;
  Unwrapper unwrap_{32};
  bool has_time_ = false;
  std::int64_t high_ = 0;
  /// What the first bit of the next vector word stands for.
  SensorEvent vector_;
};

}  // namespace

std::unique_ptr<Decoder> open_prophesee(const std::filesystem::path& path) {
  return std::make_unique<PropheseeDecoder>(path);
}

}  // namespace spiketrace::data

// Prophesee's DAT, and EVT 2.0, 2.1 and 3.0, as its OpenEB reads them.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/decoder.h"
#include "data/recordings/prophesee_header.h"

namespace spiketrace::data {
namespace {

class PropheseeDecoder final : public BinaryDecoder {
 public:
  explicit PropheseeDecoder(const std::filesystem::path& path)
      : BinaryDecoder(path), header_(bytes_) {
    set_sensor(header_.sensor.width, header_.sensor.height);
    if (is_dat()) {
      start_dat();
    } else {
      start_raw();
    }
  }

  SensorEvent* decode(SensorEvent* out) override { return (this->*decode_)(out); }

 private:
  using Method = SensorEvent* (PropheseeDecoder::*)(SensorEvent*);

  /// After a DAT file's header come two bytes: the type of its events, and their size.
  bool lists_pixel_events() {
    using namespace std::string_view_literals;
    return bytes_.peek(2) == "\x00\x08"sv || bytes_.peek(2) == "\x0c\x08";
  }

  /// A DAT file may keep the header of the RAW file that it was made from.
  bool is_dat() {
    const bool is_named = lower_case(bytes_.name()).ends_with(".dat");
    const bool has_version = !header_.version.empty();
    if (lists_pixel_events()) return is_named || has_version || header_.encoding.empty();
    return has_version && (is_named || header_.encoding.empty());
  }

  void start_dat() {
    if (bytes_.left() == 1) break_off(bytes_.offset());
    if (bytes_.left() > 0 && !lists_pixel_events())
      fail<FileError>(
          "{} is a DAT file whose events have the type {} and {} bytes, as triggers or boxes "
          "might; name the file of pixel events, whose type is 0 or 12 with 8 bytes",
          bytes_.name(), formats::load_bytes<std::uint8_t>(bytes_.peek(1)),
          formats::load_bytes<std::uint8_t>(bytes_.peek(2).substr(1)));
    bytes_.skip(2);
    const std::string& version = header_.version;
    if (version == "1" || version == "1.0") {
      use("Prophesee DAT, version 1", &PropheseeDecoder::decode_dat<9, 8, 1>);
    } else if (version.empty() || version == "2" || version == "2.0") {
      use("Prophesee DAT", &PropheseeDecoder::decode_dat<14, 14, 4>);
    } else {
      fail<FileError>("{} is a DAT file of version '{}'; convert it to version 1 or 2",
                      bytes_.name(), version.substr(0, 20));
    }
    unwrap_ = Unwrapper(32, header_.time_offset);
    info.has_camera_clock = header_.time_offset != 0;
  }

  void start_raw() {
    const std::string& encoding = header_.encoding;
    if (encoding == "evt2") {
      use("Prophesee EVT 2.0", &PropheseeDecoder::decode_evt2);
      unwrap_ = Unwrapper(28);
    } else if (encoding == "evt21") {
      start_evt21();
    } else if (encoding == "evt3") {
      use("Prophesee EVT 3.0", &PropheseeDecoder::decode_evt3);
      unwrap_ = Unwrapper(12);
    } else if (encoding.empty()) {
      fail<FileError>(
          "{} has no pixel events as DAT, and its header, up to byte {}, names no encoding; for a "
          "RAW file, add the line '% evt 2.0' or '% evt 3.0'",
          bytes_.name(), bytes_.offset());
    } else {
      fail<FileError>(
          "{} has the encoding '{}', and EVT 2.0, 2.1 and 3.0 are read; convert it to one of them, "
          "or to DAT",
          bytes_.name(), encoding.substr(0, 20));
    }
    info.has_camera_clock = true;
  }

  void start_evt21() {
    if (header_.endianness == "little") {
      use("Prophesee EVT 2.1", &PropheseeDecoder::decode_evt21<false>);
    } else if (header_.endianness == "legacy") {
      use("Prophesee EVT 2.1, legacy", &PropheseeDecoder::decode_evt21<true>);
    } else {
      fail<FileError>("{} has the endianness '{}'; for EVT 2.1 give little or legacy",
                      bytes_.name(), header_.endianness.substr(0, 20));
    }
    unwrap_ = Unwrapper(28);
  }

  void use(const char* format, Method method) {
    info.format = format;
    decode_ = method;
  }

  template <int XBits, int YBits, int PolarityBits>
  SensorEvent* decode_dat(SensorEvent* out) {
    const std::string_view records = take_records(8);
    if (records.empty()) return nullptr;
    Unwrapper unwrap = unwrap_;
    for (std::size_t at = 0; at < records.size(); at += 8) {
      const auto word = formats::load_bytes<std::uint32_t>(&records[at + 4]);
      *out++ = {unwrap(formats::load_bytes<std::uint32_t>(&records[at])),
                static_cast<std::int32_t>(bit_field(word, 0, XBits)),
                static_cast<std::uint16_t>(bit_field(word, XBits, YBits)),
                bit_field(word, XBits + YBits, PolarityBits) != 0};
    }
    unwrap_ = unwrap;
    return out;
  }

  /// A recording may begin anywhere in the camera's stream, and words before the first time-high
  /// word have no time.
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
      if (type == kTimeHigh) high = header_.time_offset + (unwrap_(word & 0xfffffff) << 6);
      *out = {high + (word >> 22 & 63), static_cast<std::int32_t>(word >> 11 & 0x7ff),
              static_cast<std::uint16_t>(word & 0x7ff), type};
      out += type <= 1 ? 1 : 0;
    }
    high_ = high;
    return out;
  }

  /// One half of a word is as in EVT 2.0. The other has a bit for each of 32 columns from its x on.
  template <bool IsLegacy>
  SensorEvent* decode_evt21(SensorEvent* out) {
    const std::string_view words = take_records(8, kEventsAtOnce / 32);
    if (words.empty()) return nullptr;
    for (std::size_t at = 0; at < words.size(); at += 8) {
      const auto word = formats::load_bytes<std::uint32_t>(&words[at + (IsLegacy ? 0 : 4)]);
      const auto type = static_cast<std::uint16_t>(word >> 28);
      if (type == kTimeHigh) {
        high_ = header_.time_offset + (unwrap_(word & 0xfffffff) << 6);
        has_time_ = true;
      }
      if (type > 1 || !has_time_) continue;
      const std::int64_t t = high_ + bit_field(word, 22, 6);
      const auto first_column = static_cast<std::int32_t>(bit_field(word, 11, 11));
      const auto y = static_cast<std::uint16_t>(bit_field(word, 0, 11));
      auto mask = formats::load_bytes<std::uint32_t>(&words[at + (IsLegacy ? 4 : 0)]);
      for (; mask != 0; mask &= mask - 1)
        *out++ = {t, first_column + std::countr_zero(mask), y, type};
    }
    return out;
  }

  /// Each word sets the time, the row or a vector's first column, or gives events there. The common
  /// words come in no order that a branch predictor could learn, so none of them branches.
  SensorEvent* decode_evt3(SensorEvent* out) {
    const std::string_view words = take_records(2, kEventsAtOnce / 12);
    if (words.empty()) return nullptr;
    const unsigned rows = info.sensor ? std::min<std::int64_t>(info.sensor->height, kRows) : kRows;
    auto [t, base, y, p] = vector_;
    for (std::size_t at = first_timed<std::uint16_t>(words); at < words.size(); at += 2) {
      const auto word = formats::load_bytes<std::uint16_t>(&words[at]);
      const unsigned type = word >> 12;
      const std::uint16_t address = word & 0x7ff;
      const std::uint16_t polarity = word >> 11 & 1;
      // The type's bit is kept, so that a row of grey levels lies past every sensor.
      y ^= (y ^ (word & 0x17ff)) & -static_cast<int>(type <= kGreyRow);
      if (y >= rows) [[unlikely]] {
        if (y < kRows) stray_row_ = y;
        if (type == kSingle || type == kVector12 || type == kVector8) continue;
      }
      *out = {t, address, y, polarity};
      out += type == kSingle ? 1 : 0;
      if (type < kBase) continue;
      if (type == kBase) {
        base = address;
        p = polarity;
      }
      if (type == kTimeLow) t = high_ + (word & 0xfff);
      if (type == kTimeHigh) [[unlikely]] {
        // A sensor repeats this word while the time stands still.
        const std::int64_t high = header_.time_offset + (unwrap_(word & 0xfff) << 12);
        if (high != high_) t = high;
        high_ = high;
      }
      if ((type != kVector12 && type != kVector8) || base == kNoBase) continue;
      const int size = type == kVector12 ? 12 : 8;
      for (unsigned mask = bit_field(word, 0, size); mask != 0; mask &= mask - 1)
        *out++ = {t, base + std::countr_zero(mask), y, p};
      base = (base + size) & 0xffff;
    }
    vector_ = {t, base, y, p};
    if (stray_row_ != kNoRow) warn_of_stray_row();
    return out;
  }

  void warn_of_stray_row() {
    if (std::exchange(has_warned_of_row_, true)) return;
    info.warnings.push_back(
        fmt::format("{} names row {} of a sensor with {} rows; events outside it are left out",
                    bytes_.name(), stray_row_, header_.sensor.height));
  }

  /// The types of EVT 3.0's words. EVT 2.0 and 2.1 have the same time-high.
  enum WordType : std::uint16_t {
    kRow = 0,
    kGreyRow = 1,
    kSingle = 2,
    kBase = 3,
    kVector12 = 4,
    kVector8 = 5,
    kTimeLow = 6,
    kTimeHigh = 8
  };
  static constexpr unsigned kRows = 1 << 11;
  static constexpr std::uint16_t kNoRow = 0xffff;
  static constexpr std::int32_t kNoBase = -1;

  PropheseeHeader header_;
  Method decode_ = nullptr;
  Unwrapper unwrap_{32};
  bool has_time_ = false;
  bool has_warned_of_row_ = false;
  std::uint16_t stray_row_ = kNoRow;
  std::int64_t high_ = -1;
  /// What the first bit of the next vector word stands for.
  SensorEvent vector_{.x = kNoBase, .y = kNoRow};
};

}  // namespace

std::unique_ptr<Decoder> open_prophesee(const std::filesystem::path& path) {
  return std::make_unique<PropheseeDecoder>(path);
}

}  // namespace spiketrace::data

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "base/text.h"
#include "data/recordings/decoder.h"

namespace spiketrace::data {
namespace {

constexpr std::size_t kNmnistRecord = 5;
/// A record with this y is no event: it moves later times on.
constexpr std::uint16_t kOverflowRow = 240;

SensorEvent nmnist_event(const char* record) {
  const std::uint32_t rest = __builtin_bswap32(formats::load_bytes<std::uint32_t>(record + 1));
  return {rest & 0x7fffff, static_cast<std::uint8_t>(record[0]),
          static_cast<std::uint16_t>(rest >> 24), static_cast<std::uint16_t>(rest >> 23 & 1)};
}

/// How records follow one another. In a recording the time rises, and the pixel changes. In other
/// bytes it falls as often as it rises, or jumps back, or they stay the same.
struct NmnistEvidence {
  void add(std::string_view records) {
    constexpr std::int64_t kFarBack = 1 << 16;
    for (std::size_t at = 0; at + kNmnistRecord <= records.size(); at += kNmnistRecord) {
      const SensorEvent event = nmnist_event(&records[at]);
      if (event.y == kOverflowRow) {
        last.t = 0;
        continue;
      }
      ++events;
      rises += event.t > last.t ? 1 : 0;
      falls += event.t < last.t ? 1 : 0;
      jumps_back += event.t < last.t - kFarBack ? 1 : 0;
      repeats += event == last ? 1 : 0;
      last = event;
    }
  }

  SensorEvent last{.x = -1};
  std::size_t events = 0, rises = 0, falls = 0, jumps_back = 0, repeats = 0;
};

class NmnistDecoder final : public BinaryDecoder {
 public:
  explicit NmnistDecoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    info.format = "N-MNIST";
  }

  /// Judges by three stretches of the first 64 KiB. The usual extension is evidence too.
  bool is_plausible(bool has_extension) {
    constexpr std::size_t kStretch = 70, kEnoughToTell = 20;
    constexpr std::int64_t kSecond = 1'000'000;
    const std::string_view head = bytes_.peek(1 << 16);
    const std::size_t records = head.size() / kNmnistRecord;
    const std::size_t stride = std::max(kStretch, (records - std::min(records, kStretch)) / 2);
    NmnistEvidence seen;
    for (std::size_t first = 0; first < records; first += stride)
      seen.add(head.substr(first * kNmnistRecord, kStretch * kNmnistRecord));

    // The clock has 23 bits, and so wraps around once in a long recording.
    const std::size_t wraps = seen.events > 2 * kStretch ? 1 : 0;
    if (10 * seen.falls > seen.rises || seen.jumps_back > wraps || 2 * seen.repeats >= seen.events)
      return false;
    if (seen.events >= kEnoughToTell) return has_extension || 4 * seen.rises >= seen.events;
    return has_extension && head.size() % kNmnistRecord == 0 && seen.last.t < kSecond;
  }

  SensorEvent* decode(SensorEvent* out) override {
    const std::string_view records = take_records(kNmnistRecord);
    if (records.empty()) return nullptr;
    for (std::size_t at = 0; at < records.size(); at += kNmnistRecord) {
      *out = nmnist_event(&records[at]);
      out->t += overflow_;
      if (out->y == kOverflowRow) {
        overflow_ += 1 << 13;
      } else {
        ++out;
      }
    }
    return out;
  }

 private:
  std::int64_t overflow_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_nmnist(const std::filesystem::path& path) {
  auto decoder = std::make_unique<NmnistDecoder>(path);
  if (!decoder->is_plausible(lower_case(path.extension().string()) == ".bin")) return nullptr;
  return decoder;
}

}  // namespace spiketrace::data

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

class NmnistDecoder final : public BinaryDecoder {
 public:
  explicit NmnistDecoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    info.format = "N-MNIST";
  }

  /// Whether its first times rise, as those of other bytes would not.
  bool is_plausible(std::size_t least_events) {
    const std::string_view head = bytes_.peek(200 * kNmnistRecord);
    std::size_t events = 0, falls = 0;
    for (std::int64_t last = 0; (events + 1) * kNmnistRecord <= head.size(); ++events) {
      const SensorEvent event = nmnist_event(&head[events * kNmnistRecord]);
      falls += event.t < last && event.y != kOverflowRow ? 1 : 0;
      last = event.y == kOverflowRow ? 0 : event.t;
    }
    return events >= least_events && falls <= events / 10;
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
  constexpr std::size_t kEnoughToTell = 20;
  auto decoder = std::make_unique<NmnistDecoder>(path);
  if (!decoder->is_plausible(lower_case(path.extension().string()) == ".bin" ? 0 : kEnoughToTell))
    return nullptr;
  return decoder;
}

}  // namespace spiketrace::data

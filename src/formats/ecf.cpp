// A chunk stores its events field by field, and every number in it is little-endian. It begins with
// 32 bits: the count of events, above two flags. The times follow, and then the pixels, in the one
// of three ways that the flags name:
//
//   flag 2     y, x and polarity, packed into 24 bits an event
//   flag 1     runs of equal y; then x and polarity, packed into 12 bits an event
//   neither    runs of equal y; then groups of nearby x; then runs of equal polarity
//
// A run is a value above a short count. A count with every bit set means that the true one follows,
// in 16 bits.

#include "formats/ecf.h"

#include <algorithm>
#include <array>
#include <span>

#include "formats/bytes.h"

namespace spiketrace::formats {
namespace {

class EcfChunk {
 public:
  explicit EcfChunk(std::string_view bytes) : rest_(bytes) {}

  std::optional<std::vector<EcfEvent>> decode() {
    constexpr std::uint32_t kMostEvents = 0xffff;
    const auto head = take<std::uint32_t>();
    if (head >> 2 > kMostEvents) return std::nullopt;
    events_.resize(head >> 2);
    read_times();
    if ((head & 2) != 0) {
      read_packed<std::uint32_t>();
    } else {
      read_runs<std::uint16_t, 5>(&EcfEvent::y);
      if ((head & 1) != 0) {
        read_packed<std::uint16_t>();
      } else {
        read_column_groups();
        read_runs<std::uint8_t, 7>(&EcfEvent::p);
      }
    }
    if (is_damaged_ || !rest_.empty()) return std::nullopt;
    return std::move(events_);
  }

 private:
  template <class Word>
  Word take() {
    is_damaged_ |= rest_.size() < sizeof(Word);
    if (is_damaged_) return 0;
    const auto word = load_bytes<Word>(rest_);
    rest_.remove_prefix(sizeof(Word));
    return word;
  }

  /// The events of the run that begins at `next`, which is moved past them.
  template <int CountBits>
  std::span<EcfEvent> take_run(unsigned word, std::size_t& next) {
    constexpr unsigned kLong = (1U << CountBits) - 1;
    const std::size_t count = (word & kLong) == kLong ? take<std::uint16_t>() : word & kLong;
    is_damaged_ |= count > events_.size() - next;
    if (is_damaged_) return {};
    next += count;
    return std::span(events_).subspan(next - count, count);
  }

  /// After the first time, in 64 bits, each byte is a run whose value is a step of up to 14 µs.
  /// Bytes with the value 15 spell a longer step, four bits each and the lowest first.
  void read_times() {
    auto time = take<std::uint64_t>();
    int shift = 0;
    for (std::size_t next = 0; next < events_.size() && !is_damaged_;) {
      const auto byte = take<std::uint8_t>();
      if (byte >> 4 == 15) {
        is_damaged_ |= shift == 64;
        time += std::uint64_t{byte & 15U} << shift % 64;
        shift += 4;
        continue;
      }
      shift = 0;
      time += byte >> 4;
      for (EcfEvent& event : take_run<4>(byte, next)) event.t = static_cast<std::int64_t>(time);
    }
  }

  template <class Word, int CountBits, class Field>
  void read_runs(Field EcfEvent::* field) {
    for (std::size_t next = 0; next < events_.size() && !is_damaged_;) {
      const auto word = take<Word>();
      for (EcfEvent& event : take_run<CountBits>(word, next)) event.*field = word >> CountBits;
    }
  }

  /// Each word is an x, above five bits for the five columns after it, the nearest in the highest.
  /// The last word may name events past the end.
  void read_column_groups() {
    for (std::size_t next = 0; next < events_.size() && !is_damaged_;) {
      const auto word = take<std::uint16_t>();
      const int x = word >> 5;
      events_[next++].x = x;
      for (int distance = 1; distance <= 5 && next < events_.size(); ++distance) {
        if ((word >> (5 - distance) & 1) != 0) events_[next++].x = x + distance;
      }
    }
  }

  /// Three words hold four values. Each word has the high part of one value, above the low part of
  /// the next.
  template <class Word>
  void read_packed() {
    constexpr int kQuarter = 2 * sizeof(Word);
    const auto low = [](std::uint32_t word, int quarters) {
      return word & ((1U << quarters * kQuarter) - 1);
    };
    for (std::size_t next = 0; next < events_.size() && !is_damaged_; next += 4) {
      const std::uint32_t first = take<Word>();
      const std::uint32_t second = take<Word>();
      const std::uint32_t third = take<Word>();
      const std::array values{first >> kQuarter, second >> 2 * kQuarter << kQuarter | low(first, 1),
                              third >> 3 * kQuarter << 2 * kQuarter | low(second, 2),
                              low(third, 3)};
      for (std::size_t k = 0; k < std::min(values.size(), events_.size() - next); ++k) {
        EcfEvent& event = events_[next + k];
        event.p = values[k] & 1;
        event.x = values[k] >> 1 & 0x7ff;
        if constexpr (sizeof(Word) == 4) event.y = values[k] >> 12 & 0x7ff;
      }
    }
  }

  std::string_view rest_;
  std::vector<EcfEvent> events_;
  bool is_damaged_ = false;
};

}  // namespace

std::optional<std::vector<EcfEvent>> decode_ecf(std::string_view chunk) {
  return EcfChunk(chunk).decode();
}

}  // namespace spiketrace::formats

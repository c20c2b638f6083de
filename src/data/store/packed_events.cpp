// Think of a sample as a grid of steps by channels, read row after row. Most events lie a short way
// after the one before and count a few spikes, so one word holds both: the gap in its upper 12 bits
// and the count in its lower 4. What does not fit follows the word in full: the step and channel
// after a gap of kFarGap, and then the value after a count of 0.
//
// The words begin with the number of events and the width of the grid.
#include "data/store/packed_events.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace spiketrace::data {
namespace {

constexpr int kCountBits = 4;
constexpr int kMostCount = (1 << kCountBits) - 1;
constexpr std::uint64_t kFarGap = (1 << (16 - kCountBits)) - 1;
constexpr std::size_t kHeaderWords = 6;

/// 0 unless the value is a count that fits. Comparing bits is quicker than comparing floats.
unsigned count_in(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (bits > std::bit_cast<std::uint32_t>(float{kMostCount})) return 0;
  const auto whole = static_cast<int>(value);
  return std::bit_cast<std::uint32_t>(static_cast<float>(whole)) == bits ? whole : 0;
}

template <class T>
void put_whole(std::uint16_t*& to, T value) {
  std::memcpy(to, &value, sizeof value);
  to += sizeof value / sizeof *to;
}

template <class T>
T take_whole(const std::uint16_t*& from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  from += sizeof value / sizeof *from;
  return value;
}

}  // namespace

std::vector<std::uint16_t> pack_events(std::span<const Event> events) {
  std::int32_t width = 1;
  for (const Event& event : events) width = std::max(width, event.channel + 1);
  // There is always room for a word for each event that is left.
  std::vector<std::uint16_t> words(kHeaderWords + events.size());
  std::uint16_t* out = words.data();
  put_whole(out, events.size());
  put_whole(out, width);
  std::int64_t last = 0;
  for (const Event& event : events) {
    const std::int64_t place = std::int64_t{event.step} * width + event.channel;
    const auto gap = static_cast<std::uint64_t>(place - std::exchange(last, place));
    const unsigned count = count_in(event.value);
    if (gap < kFarGap && count != 0) [[likely]] {
      *out++ = static_cast<std::uint16_t>(gap << kCountBits | count);
      continue;
    }
    const std::size_t used = out - words.data();
    words.resize(words.size() + (gap < kFarGap ? 0 : 4) + (count != 0 ? 0 : 2));
    out = &words[used];
    *out++ = static_cast<std::uint16_t>(std::min(gap, kFarGap) << kCountBits | count);
    if (gap >= kFarGap) {
      put_whole(out, event.step);
      put_whole(out, event.channel);
    }
    if (count == 0) put_whole(out, event.value);
  }
  return words;
}

std::vector<Event> unpack_events(std::span<const std::uint16_t> words) {
  const std::uint16_t* in = words.data();
  const auto size = take_whole<std::size_t>(in);
  std::vector<Event> events;
  events.reserve(size);
  const auto width = take_whole<std::int32_t>(in);
  std::int32_t step = 0;
  std::int32_t channel = 0;
  for (std::size_t k = 0; k < size; ++k) {
    const int gap = *in >> kCountBits;
    const int count = *in++ & kMostCount;
    channel += gap;
    if (gap == kFarGap) {
      step = take_whole<std::int32_t>(in);
      channel = take_whole<std::int32_t>(in);
    } else if (channel >= width) {
      step += channel / width;
      channel %= width;
    }
    events.push_back(
        {step, channel, count == 0 ? take_whole<float>(in) : static_cast<float>(count)});
  }
  return events;
}

}  // namespace spiketrace::data

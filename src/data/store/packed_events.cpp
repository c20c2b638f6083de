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

#include "data/spike_kernels.h"

namespace spiketrace::data {
namespace {

constexpr std::size_t kHeaderWords = 6;
/// SIMD loops take all the events that they can. Where one stops short, so many go singly.
constexpr std::size_t kSingly = 16;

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

/// `out` points into `words`, which grow by what the event needs beyond one.
void put_event(const Event& event, std::int64_t gap, std::vector<std::uint16_t>& words,
               std::uint16_t*& out) {
  const bool is_near = gap >= 0 && gap < kFarGap;
  const unsigned count = count_in(event.value);
  if (!is_near || count == 0) {
    const std::size_t used = out - words.data();
    words.resize(words.size() + (is_near ? 0 : 4) + (count != 0 ? 0 : 2));
    out = &words[used];
  }
  *out++ = static_cast<std::uint16_t>((is_near ? gap : kFarGap) << kCountBits | count);
  if (!is_near) {
    put_whole(out, event.step);
    put_whole(out, event.channel);
  }
  if (count == 0) put_whole(out, event.value);
}

Event take_event(const std::uint16_t*& in, std::int32_t width, const Event& before) {
  const int gap = *in >> kCountBits;
  const int count = *in++ & kMostCount;
  Event event{before.step, before.channel + gap, static_cast<float>(count)};
  if (gap == kFarGap) {
    event.step = take_whole<std::int32_t>(in);
    event.channel = take_whole<std::int32_t>(in);
  } else if (event.channel >= width) {
    event.step += event.channel / width;
    event.channel %= width;
  }
  if (count == 0) event.value = take_whole<float>(in);
  return event;
}

}  // namespace

std::vector<std::uint16_t> pack_events(std::span<const Event> events) {
  const SpikeKernels& kernels = spike_kernels();
  const std::int32_t width = kernels.highest_channel(events) + 1;
  // There is always room for a word for each event that is left.
  std::vector<std::uint16_t> words(kHeaderWords + events.size());
  std::uint16_t* out = words.data();
  put_whole(out, events.size());
  put_whole(out, width);
  const auto place_of = [&](const Event& event) {
    return std::int64_t{event.step} * width + event.channel;
  };
  for (std::size_t k = 0; k < events.size();) {
    for (const std::size_t end = std::min(k + kSingly, events.size()); k < end; ++k) {
      const std::int64_t last = k > 0 ? place_of(events[k - 1]) : 0;
      put_event(events[k], place_of(events[k]) - last, words, out);
    }
    const std::size_t packed = kernels.pack_near(events.subspan(k - 1), width, out);
    k += packed;
    out += packed;
  }
  return words;
}

std::vector<Event> unpack_events(std::span<const std::uint16_t> words) {
  const std::uint16_t* in = words.data();
  std::vector<Event> events(take_whole<std::size_t>(in));
  const auto width = take_whole<std::int32_t>(in);
  const auto unpack_near = spike_kernels().unpack_near;
  for (std::size_t k = 0; k < events.size();) {
    const auto before = [&] { return k > 0 ? events[k - 1] : Event{}; };
    const std::size_t end = std::min(k + kMostUnpacked, events.size());
    const std::size_t unpacked = unpack_near({in, end - k}, width, before(), &events[k]);
    k += unpacked;
    in += unpacked;
    for (const std::size_t last = std::min(k + kSingly, end); k < last; ++k)
      events[k] = take_event(in, width, before());
  }
  return events;
}

}  // namespace spiketrace::data

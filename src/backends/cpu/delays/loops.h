#pragma once

#include <cstdint>

#include "backends/cpu/worker.h"

// The loops of a product in which each synapse has its own lag. Neighbouring synapses then touch
// different steps, so rows of neurons no longer make vectors. There are two ways round that:
//
// Over a long block, each neuron gets a *timeline*: its values at consecutive steps, side by side.
// An event costs one addition for each synapse, which takes both taps as a pair. Neurons go by in
// *tiles*, whose timelines stay in the first cache while all the events pass.
//
// At a single step, each synapse looks up what *arrives* now, which takes as long at any lag. If
// its input has only had spikes, their history is a few words of bits, and a whole vector of
// synapses finds both of its taps with one look.
namespace spiketrace::cpu::delays {

inline constexpr std::int64_t kTile = 16;

/// The matrices [i][j] of lags and of the two taps. Only sums are limited to `rows` and `columns`.
template <class T>
struct Synapses {
  const T* lags = nullptr;
  /// Null where they are not needed.
  const T* near = nullptr;
  const T* far = nullptr;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  /// Any lag counts as at most this.
  std::int64_t longest = 0;
  Slice::Range rows{0, inputs};
  Slice::Range columns{0, outputs};
};

template <class T>
struct TimedValue {
  std::int64_t step;
  T value;
};

/// The non-zero entries of a line. Those of input i are from `begin[i]` up to `begin[i + 1]`.
template <class T>
struct LineEvents {
  const std::int64_t* begin = nullptr;
  const TimedValue<T>* events = nullptr;
  /// The earliest step among them, if that is before the block, and otherwise 0.
  std::int64_t earliest = 0;
};

/// A line at one step.
template <class T>
struct Recent {
  /// Row r is that of r steps ago, up to one more than the longest lag.
  const T* const* rows = nullptr;
  /// As much as `room_for_arrivals` says.
  T* room = nullptr;
};

/// Consecutive windows of one length.
struct Windows {
  std::int64_t length = 0;
  std::int64_t count = 0;
  bool wraps = false;
};

/// The room that the loops over a block need, in numbers, where events span so many steps.
constexpr std::int64_t room_for_timelines(std::int64_t span) { return 2 * kTile * (2 * span + 2); }
/// The same for `send_back`.
constexpr std::int64_t room_for_windows(std::int64_t inputs, std::int64_t steps) {
  return (inputs + 3 * kTile) * (steps + 4 * kTile);
}

/// A word of history begins every so many steps, and has one more, for the last lag's second tap.
inline constexpr int kStepsPerWord = 16;
constexpr std::int64_t words_of_history(std::int64_t longest) {
  return longest / kStepsPerWord + 1;
}
/// The same for the loops over one step.
constexpr std::int64_t room_for_arrivals(std::int64_t inputs, std::int64_t outputs,
                                         std::int64_t longest) {
  return (inputs + 1) * (words_of_history(longest) + 1) + 2 * outputs;
}

template <class T>
struct Loops {
  /// Lists the entries that are not 0, and returns how many.
  std::int64_t (*find_active)(const T* x, std::int64_t size, std::uint32_t* ids);
  /// kernel::Delay, for so many steps from 0.
  void (*scatter)(const Synapses<T>& synapses, const LineEvents<T>& x, Rows<T> out,
                  std::int64_t steps, T* room);
  /// sums[a][i][j] += the sum over those steps of g[j] times what arrives at the tap a.
  void (*gather)(const Synapses<T>& synapses, const LineEvents<T>& x, Rows<const T> g,
                 std::int64_t steps, T* sums, T* room);
  /// The same two, for one step. The second serves several g, each with its own sums.
  void (*receive)(const Synapses<T>& synapses, const Recent<T>& x, T* out);
  void (*correlate)(const Synapses<T>& synapses, const Recent<T>& x, std::span<const T* const> g,
                    T* sums);
  /// kernel::DelayBack, from the first step of the first window.
  void (*send_back)(const Synapses<T>& synapses, Rows<const T> g, Windows windows, Rows<T> out,
                    T* room);
};

/// For the widest instruction set that this processor has.
template <class T>
const Loops<T>& loops();

/// Safe for any number, such as one from a damaged file.
template <class T>
inline std::int32_t whole_lag(T lag, std::int64_t longest) {
  const T most = static_cast<T>(longest);
  const T above_zero = lag > 0 ? lag : 0;
  return static_cast<std::int32_t>(above_zero < most ? above_zero : most);
}

}  // namespace spiketrace::cpu::delays

#pragma once

#include <cstdint>

#include "events/kernels/kernels.h"

// A convolution is a product of *patches*: overlapping pieces of its input, one for each position
// of the result. To copy them out multiplies the input's size by the kernel's, and nearly all that
// is copied is zeros. So the work is turned round. Each event of the input looks up the patches
// that it lies in, and adds one row of the matrix to the result of each.
//
// Stores are what limits that walk. Spikes tend to come several at a place, and those add to the
// same rows of the result, so they are summed in registers first.
//
// The matrix's gradient is the same walk, with the two rows in each other's places. There it is the
// events of one channel that add to the same rows. If a place lies at most offsets of the kernel,
// as it does at a stride of 1, each channel's rows stay in registers, and an offset with no patch
// reads zeros.
namespace spiketrace::cpu::patches {

/// A place of the input, seen from one patch. Both count numbers from the start of their arrays.
struct Member {
  /// That patch's row of the result.
  std::uint32_t patch;
  /// The matrix's row for the place's first channel.
  std::uint32_t weight;
};

/// The events of one row of the input, and where they go.
template <class T>
struct Walk {
  /// The members of place p are from `begin[p]` up to `begin[p + 1]`.
  const std::uint32_t* begin = nullptr;
  const Member* members = nullptr;
  std::uint32_t channels = 1;
  /// The length of a row, in the matrix and in the result.
  std::uint32_t outputs = 0;
  /// For each event: its index in the row, and that divided by the channels.
  const std::uint32_t* ids = nullptr;
  const std::uint32_t* places = nullptr;
  std::int64_t events = 0;
  /// The whole row of the input. Null where all events are 1.
  const T* values = nullptr;
};

/// The events of one channel of one row.
template <class T>
struct ChannelWalk {
  /// By place and then offset: the patch's row of g, or a row of zeros there.
  const std::uint32_t* patches = nullptr;
  std::int64_t offsets = 0;
  /// From the matrix's row for one offset to that for the next.
  std::int64_t offset_stride = 0;
  const std::uint32_t* places = nullptr;
  std::int64_t events = 0;
  /// One for each event. Null where all are 1.
  const T* values = nullptr;
};

/// One row of kernel::PatchBack. A *line* is kPadding numbers of a row of its matrix.
template <class T>
struct BackWalk {
  /// Both by patch. Its bits begin a new word.
  const Word* bits = nullptr;
  const T* g = nullptr;
  std::int64_t patches = 0, outputs = 0;
  /// By patch and then line: where in the result that line goes.
  const std::uint32_t* targets = nullptr;
  std::int64_t lines = 0;
};

template <class T>
struct Loops {
  /// Adds to the result, in the first so many columns.
  void (*multiply)(const Walk<T>& x, const T* matrix, T* out, std::int64_t columns);
  /// Adds to the matrix's gradient, likewise.
  void (*correlate)(const Walk<T>& x, const T* g, T* sum, std::int64_t columns);
  void (*correlate_channel)(const ChannelWalk<T>& x, const T* g, T* sum, std::int64_t columns);
  /// Adds to `out`, and adds zeros to up to a line past its end.
  void (*spread)(const BackWalk<T>& x, const T* matrix, T* out);
};

/// For the widest instruction set that this processor has.
template <class T>
const Loops<T>& loops();

}  // namespace spiketrace::cpu::patches

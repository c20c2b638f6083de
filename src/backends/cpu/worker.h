#pragma once

#include <algorithm>
#include <vector>

#include "backends/cpu/memory.h"
#include "base/thread_pool.h"
#include "runtime/device.h"

namespace spiketrace::cpu {

/// Where a buffer's rows are. A stride of 0 repeats a row; a mask of 1 alternates between two.
struct BufferView {
  std::byte* data = nullptr;
  std::int64_t sample_stride = 0;
  std::int64_t step_stride = 0;
  std::int64_t step_mask = -1;
  /// For a matrix in panels: it stands for the one that it would be packed from.
  bool is_plain = false;
};

/// Evenly spaced rows: `count` steps of one sample, or one step of `count` samples.
struct RowSpan {
  RowSpan single(std::int64_t row) const {
    return {direction == 0 ? sample + row : sample, step + direction * row};
  }

  std::int64_t sample = 0;
  std::int64_t step = 0;
  std::int64_t count = 1;
  /// 1 or -1 along the steps, and 0 across the samples.
  std::int64_t direction = 0;
};

/// Repeats a RowSpan, each time moved on by some samples and steps.
struct Rounds {
  RowSpan rows_of(std::int64_t round, RowSpan first) const {
    first.sample += round * samples;
    first.step += round * steps;
    return first;
  }

  std::int64_t count = 1;
  std::int64_t samples = 0;
  std::int64_t steps = 0;
};

/// One thread's share of a kernel's result: piece `index` of `count`.
struct Slice {
  struct Range {
    std::int64_t first, count;
  };

  /// This slice's range among `size` items, cut at multiples of `unit`.
  Range of(std::int64_t size, std::int64_t unit) const {
    if (count == 1) return {0, size};
    const auto edge = [&](std::int64_t slice) {
      return std::min(size, divide_up(size, unit) * slice / count * unit);
    };
    return {edge(index), edge(index + 1) - edge(index)};
  }

  std::int64_t index = 0;
  std::int64_t count = 1;
};

/// Calls `visit` with consecutive parts of a range, each of at most `most` items.
void for_each_part(Slice::Range range, std::int64_t most, const auto& visit) {
  for (std::int64_t done = 0; done < range.count; done += most)
    visit(Slice::Range{range.first + done, std::min(most, range.count - done)});
}

template <class T>
struct Rows {
  T* operator[](std::int64_t row) const { return data + row * stride; }

  T* data = nullptr;
  std::int64_t stride = 0;
};

/// All that one thread works with.
struct alignas(kLine) Worker {
  Worker(int thread_index, MemoryUse& use)
      : thread(thread_index), tile(use), bounds(use), ids(use), values(use), panels(use) {}

  template <class T>
  T* row(Ref ref, std::int64_t sample = 0, std::int64_t step = 0) const {
    const BufferView& view = views[ref.buffer];
    return reinterpret_cast<T*>(view.data + sample * view.sample_stride +
                                ((step + ref.shift) & view.step_mask) * view.step_stride);
  }

  /// Null for no buffer.
  template <class T>
  Rows<T> rows(Ref ref, const RowSpan& span) const {
    if (!ref) return {};
    const BufferView& view = views[ref.buffer];
    const std::int64_t stride =
        span.direction == 0 ? view.sample_stride : span.direction * view.step_stride;
    return {row<T>(ref, span.sample, span.step), stride / static_cast<std::int64_t>(sizeof(T))};
  }

  int thread;
  /// Of the launch.
  std::int64_t samples = 1;
  std::int64_t steps = 1;
  /// By buffer. In a sweep, sample 0 is the first of this thread's tile.
  std::vector<BufferView> views;
  /// Set while the other threads are idle, and so free to share one kernel.
  ThreadPool* idle_pool = nullptr;
  /// Whether those that the setup would pack are plain.
  bool has_plain_matrices = false;
  const CatchUp* catch_up = nullptr;
  ExecutionTrace counters;
  /// The buffers that live no longer than a tile's sweeps.
  Memory tile;
  /// Room for products to list events in, and to lay out their operands.
  Memory bounds, ids, values, panels;
};

}  // namespace spiketrace::cpu

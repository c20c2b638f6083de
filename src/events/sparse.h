#pragma once

#include <cstdint>
#include <span>

#include "base/thread_pool.h"
#include "events/wiring.h"

// The kernels for one row of activity and a sparse matrix. Each sum has an order that depends on
// the data alone.
namespace spiketrace {

template <class T>
struct ActiveRow {
  T value(std::size_t k) const { return values == nullptr ? 1 : values[k]; }

  std::span<const std::uint32_t> ids;
  /// One for each id. Null where all are 1.
  const T* values = nullptr;
};

struct OutputRange {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

template <class T>
struct SparseKernels {
  /// The entries of `spare` that `product` needs for this many events.
  static std::int64_t spare_for(const Connection& connection, std::int64_t events);

  /// out = x matrix, within the range. `helpers`, if given, share a large product.
  static void product(const Connection& connection, ActiveRow<T> x, const T* weights,
                      OutputRange range, T* out, T* spare, ThreadPool* helpers);
  /// sum[synapse (i, j)] += x[i] g[j]
  static void outer(const Connection& connection, ActiveRow<T> x, const T* g, T* sum);
  /// weights[synapse (i, j)] += trace[j] for each active i, kept within the bounds.
  static void update(const Connection& connection, std::span<const std::uint32_t> active,
                     const T* trace, T low, T high, T* weights);
};

}  // namespace spiketrace

#include "events/sparse.h"

#include <bit>

#include "base/flush_subnormals.h"
#include "events/visit.h"

namespace spiketrace {
namespace {

/// Whether to pass over every synapse in its own order, in place of following the events.
bool gathers(const Connection& connection, std::int64_t events) {
  return connection.transposed && events > 0 &&
         (connection.wiring->generator() || 4 * events > connection.inputs());
}

/// A large product is cut into runs of events with sums of their own, so that threads can share it.
std::int64_t chunks_for(const Connection& connection, std::int64_t events) {
  constexpr double kLeastSynapses = 1 << 16, kMostChunks = 16, kCostOfDrawing = 2;
  const Wiring& wiring = *connection.wiring;
  const double synapses = wiring.size() * events / std::max<std::int64_t>(connection.inputs(), 1);
  const double worth = (wiring.generator() ? kCostOfDrawing : 1) * synapses /
                       std::max(4.0 * connection.outputs(), kLeastSynapses);
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(worth, 1.0, kMostChunks))));
}

void share(ThreadPool* helpers, std::int64_t parts, const auto& work) {
  const auto task = [&](std::int64_t part, int) {
    const FlushSubnormals flush;
    work(part);
  };
  if (helpers != nullptr && parts > 1) return helpers->run(parts, task);
  for (std::int64_t part = 0; part < parts; ++part) task(part, 0);
}

/// Spikes pick rows that no hardware prefetcher could foresee.
template <class T>
void prefetch_ahead(const Fanout& fanout, std::span<const std::uint32_t> ids, const T* weights) {
  constexpr std::size_t kRowsAhead = 3, kOffsetsAhead = 12;
  constexpr std::int64_t kPerLine = 16, kMostAhead = 8 * kPerLine;
  if (ids.size() > kOffsetsAhead) __builtin_prefetch(&fanout.offsets[ids[kOffsetsAhead]]);
  if (ids.size() <= kRowsAhead) return;
  const std::int64_t first = fanout.offsets[ids[kRowsAhead]];
  const std::int64_t last = std::min(fanout.offsets[ids[kRowsAhead] + 1], first + kMostAhead);
  for (std::int64_t e = first; e < last; e += kPerLine) {
    __builtin_prefetch(&fanout.ends[e]);
    if (weights == nullptr) continue;
    __builtin_prefetch(fanout.slots.empty() ? static_cast<const void*>(weights + e)
                                            : &fanout.slots[e]);
  }
}

template <class T>
void scatter(const Connection& connection, ActiveRow<T> x, const T* weights, T* out) {
  std::fill_n(out, connection.outputs(), 0);
  if (x.ids.empty()) return;
  if (connection.wiring->generator()) {
    const RowGenerator generator(connection);
    for (std::size_t k = 0; k < x.ids.size(); ++k) {
      generator.for_each<T>(
          x.ids[k], [out, value = x.value(k)](auto j, T weight) { out[j] += value * weight; });
    }
    return;
  }
  const Fanout& fanout = connection.by_input();
  for (std::size_t k = 0; k < x.ids.size(); ++k) {
    prefetch_ahead(fanout, x.ids.subspan(k), weights);
    const T value = x.value(k);
    if (connection.weighted) {
      for_each_stored(fanout, x.ids[k],
                      [=](auto j, auto slot) { out[j] += value * weights[slot]; });
    } else {
      for_each_stored(
          fanout, x.ids[k],
          [out, term = value * static_cast<T>(connection.base)](auto j, auto) { out[j] += term; });
    }
  }
}

template <class T>
void gather(const Connection& connection, const T* x, const T* weights, std::int64_t first,
            std::int64_t last, T* out) {
  std::optional<RowGenerator> generator;
  if (connection.wiring->generator()) generator.emplace(connection);
  const Fanout* fanout = generator ? nullptr : &connection.wiring->by_source();
  const auto base = static_cast<T>(connection.base);
  for (std::int64_t i = first; i < last; ++i) {
    T sum = 0;
    if (generator) {
      generator->for_each<T>(i, [&](auto j, T weight) { sum += x[j] * weight; });
    } else {
      for_each_stored(*fanout, i, [&](auto j, auto slot) {
        sum += x[j] * (connection.weighted ? weights[slot] : base);
      });
    }
    out[i] = sum;
  }
}

}  // namespace

template <class T>
std::int64_t SparseKernels<T>::spare_for(const Connection& connection, std::int64_t events) {
  return gathers(connection, events) ? connection.inputs()
                                     : (chunks_for(connection, events) - 1) * connection.outputs();
}

template <class T>
void SparseKernels<T>::product(const Connection& connection, ActiveRow<T> x, const T* weights,
                               T* out, T* spare, ThreadPool* helpers) {
  const std::int64_t events = std::ssize(x.ids), outputs = connection.outputs();
  if (gathers(connection, events)) {
    std::fill_n(spare, connection.inputs(), 0);
    for (std::int64_t k = 0; k < events; ++k) spare[x.ids[k]] = x.value(k);
    const std::int64_t parts = chunks_for(connection, connection.inputs());
    return share(helpers, parts, [&](std::int64_t part) {
      gather(connection, spare, weights, outputs * part / parts, outputs * (part + 1) / parts, out);
    });
  }
  const std::int64_t chunks = chunks_for(connection, events);
  share(helpers, chunks, [&](std::int64_t chunk) {
    const std::int64_t first = events * chunk / chunks, last = events * (chunk + 1) / chunks;
    scatter<T>(
        connection,
        {x.ids.subspan(first, last - first), x.values == nullptr ? nullptr : x.values + first},
        weights, chunk == 0 ? out : spare + (chunk - 1) * outputs);
  });
  for (std::int64_t chunk = 1; chunk < chunks; ++chunk)
    real_kernels<T>().add(spare + (chunk - 1) * outputs, outputs, out);
}

template <class T>
void SparseKernels<T>::outer(const Connection& connection, ActiveRow<T> x, const T* g, T* sum) {
  const Fanout& fanout = connection.by_input();
  for (std::size_t k = 0; k < x.ids.size(); ++k) {
    prefetch_ahead(fanout, x.ids.subspan(k), sum);
    for_each_stored(fanout, x.ids[k],
                    [=, value = x.value(k)](auto j, auto slot) { sum[slot] += value * g[j]; });
  }
}

template <class T>
void SparseKernels<T>::update(const Connection& connection, std::span<const std::uint32_t> active,
                              const T* trace, T low, T high, T* weights) {
  const Fanout& fanout = connection.by_input();
  for (std::size_t k = 0; k < active.size(); ++k) {
    prefetch_ahead(fanout, active.subspan(k), weights);
    for_each_stored(fanout, active[k], [=](auto j, auto slot) {
      weights[slot] = std::clamp(weights[slot] + trace[j], low, high);
    });
  }
}

template struct SparseKernels<float>;
template struct SparseKernels<double>;

}  // namespace spiketrace

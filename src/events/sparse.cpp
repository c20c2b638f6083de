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
  constexpr double kLeastSynapses = 1 << 15, kMostChunks = 16;
  const double synapses =
      connection.wiring->size() * events / std::max<std::int64_t>(connection.inputs(), 1);
  // Each further sum costs a pass over the outputs, so there are few until the synapses dwarf them.
  const double ratio = synapses / std::max(0.5 * connection.outputs(), kLeastSynapses);
  return ratio < 1 ? 1
                   : std::bit_floor(static_cast<unsigned>(std::min(2 + ratio / 16, kMostChunks)));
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
class RowPrefetcher {
 public:
  // All is inlined by force, since the compiler sees no effect in a prefetch and would drop calls.
  [[gnu::always_inline]] RowPrefetcher(const Fanout& fanout, std::span<const std::uint32_t> ids,
                                       const T* weights)
      : fanout_(fanout), ids_(ids), weights_(weights) {
    for (std::size_t k = 0; k < kOffsetsAhead; ++k) fetch_offset(k);
    for (std::size_t k = 0; k < kRowsAhead; ++k) fetch_row(k);
  }

  [[gnu::always_inline]] void look_ahead_from(std::size_t k) const {
    fetch_offset(k + kOffsetsAhead);
    fetch_row(k + kRowsAhead);
  }

 private:
  static constexpr std::size_t kRowsAhead = 4, kOffsetsAhead = 16;
  static constexpr std::int64_t kPerLine = 16, kMostSynapses = 16 * kPerLine;

  [[gnu::always_inline]] void fetch_offset(std::size_t k) const {
    if (k < ids_.size()) __builtin_prefetch(&fanout_.offsets[ids_[k]]);
  }

  [[gnu::always_inline]] void fetch_row(std::size_t k) const {
    if (k >= ids_.size()) return;
    const std::int64_t first = fanout_.offsets[ids_[k]];
    const std::int64_t last = std::min(fanout_.offsets[ids_[k] + 1], first + kMostSynapses);
    for (std::int64_t e = first; e < last; e += kPerLine) {
      __builtin_prefetch(&fanout_.ends[e]);
      if (weights_ == nullptr) continue;
      __builtin_prefetch(fanout_.slots.empty() ? static_cast<const void*>(weights_ + e)
                                               : &fanout_.slots[e]);
    }
  }

  const Fanout& fanout_;
  std::span<const std::uint32_t> ids_;
  const T* weights_;
};

/// Calls `add(output, term)` for each synapse of each event, in order.
template <class T>
void for_each_term(const Connection& connection, ActiveRow<T> x, const T* weights, const auto add) {
  if (x.ids.empty()) return;
  if (connection.wiring->generator()) {
    const RowGenerator generator(connection);
    for (std::size_t k = 0; k < x.ids.size(); ++k) {
      generator.for_each<T>(x.ids[k],
                            [=, value = x.value(k)](auto j, T weight) { add(j, value * weight); });
    }
    return;
  }
  const Fanout& fanout = connection.by_input();
  const RowPrefetcher<T> prefetcher(fanout, x.ids, connection.weighted ? weights : nullptr);
  for (std::size_t k = 0; k < x.ids.size(); ++k) {
    prefetcher.look_ahead_from(k);
    const T value = x.value(k);
    if (connection.weighted) {
      for_each_stored(fanout, x.ids[k], [=](auto j, auto slot) { add(j, value * weights[slot]); });
    } else {
      for_each_stored(
          fanout, x.ids[k],
          [=, term = value * static_cast<T>(connection.base)](auto j, auto) { add(j, term); });
    }
  }
}

template <class T>
void scatter(const Connection& connection, ActiveRow<T> x, const T* weights, OutputRange range,
             T* out) {
  std::fill_n(out + range.first, range.count, 0);
  if (range.count == connection.outputs()) {
    return for_each_term(connection, x, weights, [out](auto j, T term) { out[j] += term; });
  }
  // Terms out of range go to a bin, since no branch on them could be predicted.
  constexpr std::size_t kBins = 64;
  T bins[kBins] = {};
  for_each_term(connection, x, weights, [=, bin = &bins[0]](std::uint64_t j, T term) {
    T* const places[] = {bin + j % kBins, out + j};
    *places[j - range.first < static_cast<std::uint64_t>(range.count)] += term;
  });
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
                               OutputRange range, T* out, T* spare, ThreadPool* helpers) {
  const std::int64_t events = std::ssize(x.ids), outputs = connection.outputs();
  if (gathers(connection, events)) {
    std::fill_n(spare, connection.inputs(), 0);
    for (std::int64_t k = 0; k < events; ++k) spare[x.ids[k]] = x.value(k);
    const std::int64_t parts = chunks_for(connection, connection.inputs());
    return share(helpers, parts, [&](std::int64_t part) {
      gather(connection, spare, weights, range.first + range.count * part / parts,
             range.first + range.count * (part + 1) / parts, out);
    });
  }
  const std::int64_t chunks = chunks_for(connection, events);
  share(helpers, chunks, [&](std::int64_t chunk) {
    const std::int64_t first = events * chunk / chunks, last = events * (chunk + 1) / chunks;
    scatter<T>(
        connection,
        {x.ids.subspan(first, last - first), x.values == nullptr ? nullptr : x.values + first},
        weights, range, chunk == 0 ? out : spare + (chunk - 1) * outputs);
  });
  for (std::int64_t chunk = 1; chunk < chunks; ++chunk)
    real_kernels<T>().add(spare + (chunk - 1) * outputs + range.first, range.count,
                          out + range.first);
}

template <class T>
void SparseKernels<T>::outer(const Connection& connection, ActiveRow<T> x, const T* g, T* sum) {
  const Fanout& fanout = connection.by_input();
  const RowPrefetcher<T> prefetcher(fanout, x.ids, sum);
  for (std::size_t k = 0; k < x.ids.size(); ++k) {
    prefetcher.look_ahead_from(k);
    for_each_stored(fanout, x.ids[k],
                    [=, value = x.value(k)](auto j, auto slot) { sum[slot] += value * g[j]; });
  }
}

template <class T>
void SparseKernels<T>::update(const Connection& connection, std::span<const std::uint32_t> active,
                              const T* trace, T low, T high, T* weights) {
  const Fanout& fanout = connection.by_input();
  const RowPrefetcher<T> prefetcher(fanout, active, weights);
  for (std::size_t k = 0; k < active.size(); ++k) {
    prefetcher.look_ahead_from(k);
    for_each_stored(fanout, active[k], [=](auto j, auto slot) {
      weights[slot] = std::clamp(weights[slot] + trace[j], low, high);
    });
  }
}

template struct SparseKernels<float>;
template struct SparseKernels<double>;

}  // namespace spiketrace

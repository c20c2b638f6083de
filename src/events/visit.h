#pragma once

#include <algorithm>
#include <cmath>

#include "events/kernels/kernels.h"
#include "events/wiring.h"
#include "spiketrace/base/random.h"

// The ways to walk over synapses.
namespace spiketrace {

/// Calls `visit(end, slot)` for each synapse of a row.
template <class Visit>
void for_each_stored(const Fanout& fanout, std::int64_t row, Visit&& visit) {
  const std::uint32_t* const ends = fanout.ends.data();
  const std::uint32_t* const slots = fanout.slots.data();
  const std::int64_t last = fanout.offsets[row + 1];
  if (fanout.slots.empty()) {
#pragma GCC unroll 4
    for (std::int64_t e = fanout.offsets[row]; e < last; ++e) visit(ends[e], e);
  } else {
    for (std::int64_t e = fanout.offsets[row]; e < last; ++e) visit(ends[e], slots[e]);
  }
}

/// What turns an exponential draw into a gap between generated synapses.
inline float gap_scale(const Generator& generator) {
  return static_cast<float>(std::min(-1 / std::log1p(-generator.probability), 1e30));
}

/// Draws a source's synapses again. The gaps between them are geometric, so each exists by itself.
class RowGenerator {
 public:
  explicit RowGenerator(const Connection& connection)
      : connection_(connection),
        generator_(*connection.wiring->generator()),
        random_(generator_.key),
        scale_(gap_scale(generator_)) {}

  /// Calls `visit(target, weight)`, in rising order of target.
  template <class T, class Visit>
  void for_each(std::int64_t source, Visit&& visit) const {
    if (generator_.probability == 0) return;
    Random row = random_.fork(source);
    const std::uint64_t gap_key = row.bits(), weight_key = row.bits();
    const auto draw =
        generator_.distribution == Distribution::normal ? kernels_.normal : kernels_.uniform;
    const auto base = static_cast<T>(connection_.base), spread = static_cast<T>(connection_.spread);
    const std::int64_t targets = connection_.wiring->targets();
    std::uint32_t gaps[kDraws];
    float draws[kDraws];
    std::int64_t target = -1;
    const auto walk = [&](auto weight) {
      for (std::uint32_t k = 0; k < kDraws; ++k) {
        target += std::int64_t{gaps[k]} + 1;
        if (target >= targets) return;
        visit(target, weight(k));
      }
    };
    // NOLINTNEXTLINE(bugprone-infinite-loop): `walk` moves the target on.
    for (std::uint32_t first = 0; target < targets; first += kDraws) {
      kernels_.gaps(gap_key, first, scale_, gaps);
      if (spread == 0) {
        walk([&](std::uint32_t) { return base; });
      } else {
        draw(weight_key, first, draws);
        walk([&](std::uint32_t k) { return base + spread * draws[k]; });
      }
    }
  }

 private:
  const DrawKernels& kernels_ = draw_kernels();
  const Connection& connection_;
  const Generator& generator_;
  Random random_;
  float scale_;
};

/// Calls `visit(input, output, position, weight)` for every synapse.
template <class T, class Visit>
void for_each_synapse(const Connection& connection, const T* weights, Visit&& visit) {
  const Wiring& wiring = *connection.wiring;
  const auto oriented = [&](std::int64_t source, std::int64_t target, std::int64_t position,
                            T weight) {
    connection.transposed ? visit(target, source, position, weight)
                          : visit(source, target, position, weight);
  };
  if (wiring.generator()) {
    const RowGenerator generator(connection);
    for (std::int64_t i = 0, count = 0; i < wiring.sources(); ++i) {
      generator.for_each<T>(i, [&](auto j, T weight) { oriented(i, j, count++, weight); });
    }
    return;
  }
  for (std::int64_t i = 0; i < wiring.sources(); ++i) {
    for_each_stored(wiring.by_source(), i, [&](auto j, auto slot) {
      oriented(i, j, slot, weights[connection.weighted ? slot : 0]);
    });
  }
}

}  // namespace spiketrace

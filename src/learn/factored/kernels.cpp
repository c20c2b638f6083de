#include "learn/factored/kernels.h"

#include <algorithm>
#include <cmath>

#include "base/simd_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learn/factored/kernels.cpp"
#include "hwy/foreach_target.h"

#include "backends/cpu/rows-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::factored::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Silent rows have left the cache, so each is asked for this many rows before its turn.
constexpr std::size_t kRowsAhead = 2;

/// Calls `visit(tag, first entry)` for vectors that cover exactly `size` entries.
template <class T, class Visit>
HWY_INLINE void for_each_vector(std::int64_t size, const Visit& visit) {
  const hn::ScalableTag<T> whole;
  const hn::CappedTag<T, 4> few;
  constexpr std::int64_t kWhole = hn::MaxLanes(whole);
  constexpr std::int64_t kFew = hn::MaxLanes(few);
  std::int64_t j = 0;
  for (; j + kWhole <= size; j += kWhole) visit(whole, j);
  for (; j + kFew <= size; j += kFew) visit(few, j);
  for (; j < size; ++j) visit(hn::CappedTag<T, 1>(), j);
}

/// One vector of a row, in registers. kStates is 0 where the number varies.
template <int kStates, class D, class T = hn::TFromD<D>>
struct Synapse {
  HWY_INLINE Synapse(const TracedRows<T>& matrix, std::int64_t row, std::int64_t j)
      : states(kStates > 0 ? kStates : matrix.states),
        weight_at(matrix.weights + (row - matrix.first_row) * matrix.row_stride + j),
        traces_at(matrix.traces + row * matrix.trace_stride + j),
        state_stride(matrix.state_stride),
        weight(hn::LoadU(D(), weight_at)) {
#pragma GCC unroll 4
    for (std::int64_t c = 0; c < states; ++c) e[c] = hn::LoadU(D(), traces_at + c * state_stride);
  }

  /// The same synapse of a row that lies so many entries further on.
  HWY_INLINE void prefetch(std::int64_t distance) const {
    __builtin_prefetch(weight_at + distance);
#pragma GCC unroll 4
    for (std::int64_t c = 0; c < states; ++c)
      __builtin_prefetch(traces_at + c * state_stride + distance);
  }

  /// `entry` is at this vector's column.
  HWY_INLINE void go_through(const T* entry, std::int64_t pitch) {
    hn::Vec<D> old[kRoom];
#pragma GCC unroll 4
    for (std::int64_t c = 0; c < states; ++c) {
      old[c] = e[c];
      weight = hn::MulAdd(hn::LoadU(D(), entry + c * pitch), e[c], weight);
    }
#pragma GCC unroll 4
    for (std::int64_t a = 0; a < states; ++a) {
      const T* const decays = entry + (1 + a) * states * pitch;
      e[a] = hn::LoadU(D(), decays) * old[0];
#pragma GCC unroll 4
      for (std::int64_t c = 1; c < states; ++c)
        e[a] = hn::MulAdd(hn::LoadU(D(), decays + c * pitch), old[c], e[a]);
    }
  }

  HWY_INLINE void inject(T x, const T* to_weight, const T* const* to_traces, std::int64_t j) {
    weight = hn::MulAdd(hn::Set(D(), x), hn::LoadU(D(), to_weight + j), weight);
#pragma GCC unroll 4
    for (std::int64_t a = 0; a < states; ++a)
      e[a] = hn::MulAdd(hn::Set(D(), x), hn::LoadU(D(), to_traces[a] + j), e[a]);
  }

  HWY_INLINE void store() const {
    hn::StoreU(weight, D(), weight_at);
#pragma GCC unroll 4
    for (std::int64_t a = 0; a < states; ++a) hn::StoreU(e[a], D(), traces_at + a * state_stride);
  }

  static constexpr std::int64_t kRoom = kStates > 0 ? kStates : kMostTerms;

  std::int64_t states;
  T* weight_at;
  T* traces_at;
  std::int64_t state_stride;
  hn::Vec<D> weight;
  hn::Vec<D> e[kRoom];
};

/// to += a u + b v
template <class T>
HWY_INLINE void add_two(T* to, T a, const T* u, T b, const T* v, std::int64_t columns) {
  for_each_vector<T>(columns, [&](auto d, std::int64_t j) HWY_ATTR {
    const auto sum = hn::MulAdd(hn::Set(d, a), hn::LoadU(d, u + j), hn::LoadU(d, to + j));
    hn::StoreU(hn::MulAdd(hn::Set(d, b), hn::LoadU(d, v + j), sum), d, to + j);
  });
}

/// to += a u
template <class T>
HWY_INLINE void add_one(T* to, T a, const T* u, std::int64_t columns) {
  for_each_vector<T>(columns, [&](auto d, std::int64_t j) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, a), hn::LoadU(d, u + j), hn::LoadU(d, to + j)), d, to + j);
  });
}

// These take copies of their arguments, which the compiler then knows that no store can change.

template <int kStates, class T>
void catch_up_synapses(const TracedRows<T> matrix, std::span<const Missed> rows,
                       const Entries<T> entries) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const Missed missed = rows[k];
    const std::int64_t ahead = rows[std::min(k + kRowsAhead, rows.size() - 1)].row;
    const T* const first = entries.row(missed.first, 0);
    const T* const second = missed.second < 0 ? nullptr : entries.row(missed.second, 0);
    for_each_vector<T>(matrix.columns, [&](auto d, std::int64_t j) HWY_ATTR {
      Synapse<kStates, decltype(d)> synapse(matrix, missed.row, j);
      synapse.prefetch(matrix.row_stride * (ahead - missed.row));
      synapse.go_through(first + j, entries.pitch);
      if (second != nullptr) synapse.go_through(second + j, entries.pitch);
      synapse.store();
    });
  }
}

template <int kStates, class T>
void advance_synapses(const TracedRows<T> matrix, RowList rows, const Entries<T> entries,
                      const Injection<T> injection) {
  const T* to_traces[kStates > 0 ? kStates : kMostTerms];
  std::copy_n(injection.to_traces, kStates > 0 ? kStates : matrix.states, to_traces);
  for (const std::uint32_t i : rows) {
    const T x = injection.x[i];
    for_each_vector<T>(matrix.columns, [&](auto d, std::int64_t j) HWY_ATTR {
      Synapse<kStates, decltype(d)> synapse(matrix, i, j);
      synapse.go_through(entries.data + j, entries.pitch);
      synapse.inject(x, injection.to_weights, to_traces, j);
      synapse.store();
    });
  }
}

template <class T>
void catch_up_inputs(const TracedRows<T> matrix, std::span<const Missed> rows,
                     const Entries<T> entries) {
  for (const auto [i, first, second] : rows) {
    T* const weights = matrix.weights + (i - matrix.first_row) * matrix.row_stride;
    T& trace = matrix.traces[i * matrix.trace_stride];
    const T before = trace;
    const T between = before * *entries.row(first, 1);
    trace = second < 0 ? between : between * *entries.row(second, 1);
    if (second < 0) {
      add_one(weights, before, entries.row(first, 0), matrix.columns);
    } else {
      add_two(weights, before, entries.row(first, 0), between, entries.row(second, 0),
              matrix.columns);
    }
  }
}

template <class T>
void advance_inputs(const TracedRows<T> matrix, RowList rows, const Entries<T> entries,
                    const Injection<T> injection) {
  const T decay = *entries.row(0, 1);
  const T gain = *injection.to_traces[0];
  for (const std::uint32_t i : rows) {
    const T trace = matrix.traces[i];
    const T x = injection.x[i];
    matrix.traces[i] = decay * trace + gain * x;
    add_two(matrix.weights + (i - matrix.first_row) * matrix.row_stride, trace, entries.data, x,
            injection.to_weights, matrix.columns);
  }
}

template <class T>
void catch_up(const TracedRows<T>& matrix, std::span<const Missed> rows,
              const Entries<T>& entries) {
  if (matrix.is_per_input) return catch_up_inputs(matrix, rows, entries);
  switch (matrix.states) {
    case 1: return catch_up_synapses<1>(matrix, rows, entries);
    case 2: return catch_up_synapses<2>(matrix, rows, entries);
    case 3: return catch_up_synapses<3>(matrix, rows, entries);
    case 4: return catch_up_synapses<4>(matrix, rows, entries);
    default: return catch_up_synapses<0>(matrix, rows, entries);
  }
}

template <class T>
void advance(const TracedRows<T>& matrix, RowList rows, const Entries<T>& entries,
             const Injection<T>& injection) {
  if (matrix.is_per_input) return advance_inputs(matrix, rows, entries, injection);
  switch (matrix.states) {
    case 1: return advance_synapses<1>(matrix, rows, entries, injection);
    case 2: return advance_synapses<2>(matrix, rows, entries, injection);
    case 3: return advance_synapses<3>(matrix, rows, entries, injection);
    case 4: return advance_synapses<4>(matrix, rows, entries, injection);
    default: return advance_synapses<0>(matrix, rows, entries, injection);
  }
}

template <class T>
void add_outer(T* to, std::int64_t first_row, RowList rows, const T* x, const T* v,
               std::int64_t columns) {
  for (const std::uint32_t i : rows) add_one(to + (i - first_row) * columns, x[i], v, columns);
}

/// Sets a moment to decay moment + term, and returns it.
template <class D, class T>
HWY_INLINE hn::Vec<D> advance_moment(D d, T* moment, T decay, hn::Vec<D> term) {
  const auto next = hn::MulAdd(hn::Set(d, decay), hn::LoadU(d, moment), term);
  hn::StoreU(next, d, moment);
  return next;
}

/// `gradient(tag, j)` gives that of the weights from `first + j` on.
template <bool kDecaysOrClips, class T, class Gradient>
HWY_INLINE void optimize_weights(const OptimizerPass<T>& pass, std::int64_t first,
                                 std::int64_t count, const Gradient& gradient) {
  for_each_vector<T>(count, [&](auto d, std::int64_t j) HWY_ATTR {
    const std::int64_t k = first + j;
    auto weight = hn::LoadU(d, pass.weights + k);
    auto g = gradient(d, j);
    if (pass.leaky_sum != nullptr) g = advance_moment(d, pass.leaky_sum + k, pass.leak, g);
    if constexpr (kDecaysOrClips) {
      g = hn::MulAdd(hn::Set(d, pass.coupled_decay), weight, g);
      weight = hn::NegMulAdd(hn::Set(d, pass.shrinkage), weight, weight);
    }
    // Loaded before the mean is stored, since arrays that lie whole pages apart seem to overlap.
    auto square = pass.square != nullptr ? hn::LoadU(d, pass.square + k) : hn::Zero(d);
    auto change = g;
    if (pass.mean != nullptr)
      change = advance_moment(d, pass.mean + k, pass.mean_decay, hn::Set(d, pass.mean_gain) * g);
    if (pass.square != nullptr) {
      square =
          hn::MulAdd(hn::Set(d, pass.square_decay), square, hn::Set(d, pass.square_gain) * (g * g));
      hn::StoreU(square, d, pass.square + k);
      change = change / hn::MulAdd(hn::Set(d, pass.deviation_correction), hn::Sqrt(square),
                                   hn::Set(d, pass.epsilon));
    }
    weight = hn::NegMulAdd(hn::Set(d, pass.rate), change, weight);
    if constexpr (kDecaysOrClips) {
      // Not Min and Max, which may drop a NaN.
      weight = hn::IfThenElse(weight < hn::Set(d, pass.low), hn::Set(d, pass.low), weight);
      weight = hn::IfThenElse(weight > hn::Set(d, pass.high), hn::Set(d, pass.high), weight);
    }
    hn::StoreU(weight, d, pass.weights + k);
  });
}

template <class T, class Gradient>
HWY_INLINE void optimize_with(const OptimizerPass<T>& pass, std::int64_t first, std::int64_t count,
                              const Gradient& gradient) {
  pass.coupled_decay == 0 && pass.shrinkage == 0 && std::isinf(pass.low) && std::isinf(pass.high)
      ? optimize_weights<false>(pass, first, count, gradient)
      : optimize_weights<true>(pass, first, count, gradient);
}

template <class T>
void optimize(const OptimizerPass<T> pass, std::int64_t first, T* gradient, std::int64_t count) {
  optimize_with(pass, first, count, [&](auto d, std::int64_t j) HWY_ATTR {
    const auto g = hn::LoadU(d, gradient + j);
    hn::StoreU(hn::Zero(d), d, gradient + j);
    return g;
  });
}

template <class T>
void advance_and_optimize(const OptimizerPass<T> pass, T* traces, RowList rows,
                          std::int64_t columns, const Entries<T> entries,
                          const Injection<T> injection) {
  for (const std::uint32_t i : rows) {
    const T trace = traces[i];
    const T x = injection.x[i];
    traces[i] = *entries.row(0, 1) * trace + *injection.to_traces[0] * x;
    optimize_with(pass, i * columns, columns, [&](auto d, std::int64_t j) HWY_ATTR {
      return hn::MulAdd(hn::Set(d, x), hn::LoadU(d, injection.to_weights + j),
                        hn::Set(d, trace) * hn::LoadU(d, entries.data + j));
    });
  }
}

template <class T>
void fill(T value, std::int64_t columns, T* out) {
  const hn::ScalableTag<T> d;
  for (std::int64_t j = 0; j < columns; j += hn::MaxLanes(d))
    hn::Store(hn::Set(d, value), d, out + j);
}

template <class T>
void multiply(const T* a, const T* b, std::int64_t columns, T* out) {
  const hn::ScalableTag<T> d;
  for (std::int64_t j = 0; j < columns; j += hn::MaxLanes(d))
    hn::Store(hn::Load(d, a + j) * hn::Load(d, b + j), d, out + j);
}

template <class T>
void bilinear(Combination<T> a, const T* const* table, std::int64_t terms, Combination<T> b,
              std::int64_t columns, T* out) {
  const hn::ScalableTag<T> d;
  for (std::int64_t j = 0; j < columns; j += hn::MaxLanes(d)) {
    auto sum = hn::Zero(d);
    for (const Term<T>& left : a) {
      const T* const* const row = table + left.number * terms;
      auto inner = hn::Zero(d);
      for (const Term<T>& right : b) {
        inner = hn::MulAdd(hn::Load(d, row[right.number] + j), hn::Load(d, right.coefficients + j),
                           inner);
      }
      sum = hn::MulAdd(hn::Load(d, left.coefficients + j), inner, sum);
    }
    hn::Store(sum, d, out + j);
  }
}

template <class T>
void inverse_rms(const RmsPass<T>& pass, const T* sums, std::int64_t columns, T* out) {
  const hn::ScalableTag<T> d;
  for (std::int64_t j = 0; j < columns; j += hn::MaxLanes(d)) {
    const auto square = advance_moment(d, pass.square + j, pass.decay,
                                       hn::Set(d, pass.gain) * hn::Abs(hn::Load(d, sums + j)));
    const auto deviation =
        hn::MulAdd(hn::Set(d, pass.correction), hn::Sqrt(square), hn::Set(d, pass.epsilon));
    hn::Store(hn::Set(d, pass.scale) / deviation, d, out + j);
  }
}

template <class T>
constexpr Kernels<T> kKernels{catch_up<T>,
                              advance<T>,
                              add_outer<T>,
                              optimize<T>,
                              advance_and_optimize<T>,
                              fill<T>,
                              cpu::HWY_NAMESPACE::sum_row<T>,
                              multiply<T>,
                              bilinear<T>,
                              inverse_rms<T>};

const Kernels<float>* for_float() { return &kKernels<float>; }
const Kernels<double>* for_double() { return &kKernels<double>; }

}  // namespace spiketrace::factored::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spiketrace::factored {

SPIKETRACE_CHOOSE_SIMD_TABLE(Kernels, kernels)

}  // namespace spiketrace::factored
#endif

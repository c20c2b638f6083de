#pragma once

#include <cstdint>
#include <span>

// The SIMD loops of an update that is made from a gradient's factors.
namespace spiketrace::factored {

/// A gradient may have at most this many terms, and so a trace has fewer states.
inline constexpr std::int64_t kMostTerms = 24;

/// Rows of a matrix, in rising order. A row is the synapses of one input.
using RowList = std::span<const std::uint32_t>;

/// What one or more updates do to a silent synapse, with a row of coefficients for each of these:
///
///   weight += sum over c of signals[c] e_c     and then     e_a = sum over c of decays[a][c] e_c
///
/// An *entry* is those rows, in that order. For a trace per input, the one decay is one number.
template <class T>
struct Entries {
  T* row(std::int64_t entry, std::int64_t k) const { return data + entry * stride + k * pitch; }

  T* data = nullptr;
  /// From one row to the next, and from one entry to the next.
  std::int64_t pitch = 0;
  std::int64_t stride = 0;
};

constexpr std::int64_t rows_in_entry(std::int64_t states) { return states * (1 + states); }

/// A row, and the one or two entries that it has to go through.
struct Missed {
  std::uint32_t row = 0;
  std::int16_t first = 0;
  std::int16_t second = -1;
};

/// Dense weights, with one sample's traces in one hidden group.
template <class T>
struct TracedRows {
  /// These begin with the row `first_row`, and the traces with row 0.
  T* weights = nullptr;
  std::int64_t first_row = 0;
  T* traces = nullptr;
  bool is_per_input = false;
  std::int64_t states = 1;
  std::int64_t columns = 0;
  /// From row to row in the weights, the same in the traces, and from state to state.
  std::int64_t row_stride = 0, trace_stride = 0, state_stride = 0;
};

/// What one input adds after an entry: x[i] times these rows, to the weights and to each state.
template <class T>
struct Injection {
  const T* x = nullptr;
  const T* to_weights = nullptr;
  const T* const* to_traces = nullptr;
};

/// One term of a sum: the one with this number, times a coefficient for each column.
template <class T>
struct Term {
  std::int64_t number = 0;
  const T* coefficients = nullptr;
};

template <class T>
using Combination = std::span<const Term<T>>;

/// The formula of update_graph.cpp, for some consecutive weights. Unused moments are null.
template <class T>
struct OptimizerPass {
  T* weights = nullptr;
  T* leaky_sum = nullptr;
  T* mean = nullptr;
  T* square = nullptr;
  T leak = 0, coupled_decay = 0;
  /// The share of each weight that decoupled decay takes away.
  T shrinkage = 0;
  T mean_decay = 0, mean_gain = 0, square_decay = 0, square_gain = 0;
  T deviation_correction = 0, epsilon = 0;
  /// With the mean's correction.
  T rate = 0;
  T low = 0, high = 0;
};

/// square = decay square + gain |sums|, and out = scale / (epsilon + correction sqrt(square)).
template <class T>
struct RmsPass {
  T* square = nullptr;
  T decay = 0, gain = 0, scale = 0, epsilon = 0, correction = 0;
};

template <class T>
struct Kernels {
  void (*catch_up)(const TracedRows<T>& matrix, std::span<const Missed> rows,
                   const Entries<T>& entries);
  /// Takes the rows through entry 0, and then adds the injection.
  void (*advance)(const TracedRows<T>& matrix, RowList rows, const Entries<T>& entries,
                  const Injection<T>& injection);
  /// to[i - first_row][j] += x[i] v[j]
  void (*add_outer)(T* to, std::int64_t first_row, RowList rows, const T* x, const T* v,
                    std::int64_t columns);
  /// Applies `gradient` to the entries from `first` on, and leaves it zero.
  void (*optimize)(OptimizerPass<T> pass, std::int64_t first, T* gradient, std::int64_t count);
  /// `advance` and `optimize` at once, where one trace per input and its injection are the whole
  /// gradient of a dense matrix.
  void (*advance_and_optimize)(OptimizerPass<T> pass, T* traces, RowList rows, std::int64_t columns,
                               Entries<T> entries, Injection<T> injection);

  // These take rows that are padded to a cache line.

  void (*fill)(T value, std::int64_t columns, T* out);
  T (*sum)(const T* x, std::int64_t columns);
  /// out = a b, entry by entry.
  void (*multiply)(const T* a, const T* b, std::int64_t columns, T* out);
  /// out = the sum over k in a and l in b of a_k table[k * terms + l] b_l, entry by entry.
  void (*bilinear)(Combination<T> a, const T* const* table, std::int64_t terms, Combination<T> b,
                   std::int64_t columns, T* out);
  void (*inverse_rms)(const RmsPass<T>& pass, const T* sums, std::int64_t columns, T* out);
};

/// For the widest instruction set that this processor has.
template <class T>
const Kernels<T>& kernels();

}  // namespace spiketrace::factored

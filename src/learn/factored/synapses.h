#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "compiler/factors.h"
#include "events/kernels/kernels.h"
#include "learn/factored/kernels.h"

namespace spiketrace::factored {

/// Where the entries for some rows go.
template <class T>
struct Destination {
  T* data = nullptr;
  /// If set, `data` holds the rows from this one on, in order. Otherwise it is laid out as the
  /// weights are.
  std::optional<std::int64_t> first_row;
};

/// One sample's traces in one hidden group: an array like the weights for each state, or else a
/// number for each input.
template <class T>
struct Traces {
  const FactoredTrace* kind = nullptr;
  T* values = nullptr;
};

/// The operations of kernels.h, for a dense matrix or a sparse one.
template <class T>
class Synapses {
 public:
  explicit Synapses(const FactoredMatrix& matrix)
      : outputs_(matrix.outputs),
        size_(matrix.size()),
        fanout_(matrix.connection ? &matrix.connection.by_input() : nullptr) {}

  /// How many synapses the rows before this one have.
  std::int64_t before(std::int64_t row) const {
    return fanout_ == nullptr ? row * outputs_ : fanout_->offsets[row];
  }

  /// Calls `visit(output, where its weight is)` for each synapse of a row.
  void for_each(std::int64_t row, const auto& visit) const {
    for (std::int64_t k = before(row); k < before(row + 1); ++k)
      visit(fanout_ == nullptr ? k - row * outputs_ : fanout_->ends[k], slot_of(k));
  }

  /// Calls `visit(where a weight is, its place among those of the rows, how many are adjacent)`.
  /// The rows are consecutive.
  void for_each_run(RowList rows, const auto& visit) const {
    const std::int64_t first = before(rows.front());
    const std::int64_t count = before(rows.back() + 1) - first;
    if (fanout_ == nullptr || fanout_->slots.empty()) return visit(first, 0, count);
    for (std::int64_t place = 0; place < count; ++place) visit(slot_of(first + place), place, 1);
  }

  void catch_up(T* weights, Traces<T> traces, std::span<const Missed> rows,
                const Entries<T>& entries) const {
    if (fanout_ == nullptr) return kernels_.catch_up(dense({weights}, traces), rows, entries);
    for (const auto [i, first, second] : rows) {
      go_through({weights}, traces, i, entries, first);
      if (second >= 0) go_through({weights}, traces, i, entries, second);
    }
  }

  void advance(Destination<T> weights, Traces<T> traces, RowList rows, const Entries<T>& entries,
               const Injection<T>& injection) const {
    if (fanout_ == nullptr)
      return kernels_.advance(dense(weights, traces), rows, entries, injection);
    for (const std::uint32_t& i : rows) {
      go_through(weights, traces, i, entries, 0);
      if (injection.x[i] == 0) continue;
      add_outer(weights, {&i, 1}, injection.x, injection.to_weights);
      inject(traces, {&i, 1}, injection.x, injection.to_traces);
    }
  }

  /// to[i][j] += x[i] v[j]
  void add_outer(Destination<T> to, RowList rows, const T* x, const T* v) const {
    if (fanout_ == nullptr)
      return kernels_.add_outer(to.data, to.first_row.value_or(0), rows, x, v, outputs_);
    for (const std::uint32_t i : rows) {
      for (std::int64_t k = before(i); k < before(i + 1); ++k)
        entry_of(to, k) += x[i] * v[fanout_->ends[k]];
    }
  }

  /// Adds x[i] times a row of `injections` to each state.
  void inject(Traces<T> traces, RowList rows, const T* x, const T* const* injections) const {
    if (traces.kind->is_per_input) {
      for (const std::uint32_t i : rows) traces.values[i] += x[i] * injections[0][0];
      return;
    }
    for (std::int64_t a = 0; a < traces.kind->states; ++a)
      add_outer({traces.values + a * size_}, rows, x, injections[a]);
  }

  /// out[j] = the sum over k of x[k] matrix[rows[k]][j]. A null matrix has 1 at each synapse.
  void multiply(RowList rows, const T* x, const T* matrix, T* out) const {
    const auto count = static_cast<std::uint32_t>(rows.size());
    if (fanout_ == nullptr && matrix != nullptr) {
      const std::uint32_t begin = 0;
      return reals_.event_product({&begin, &count, rows.data(), x}, {matrix, outputs_, outputs_},
                                  {out, 1, outputs_});
    }
    if (fanout_ == nullptr) return kernels_.fill(std::reduce(x, x + count), outputs_, out);
    std::fill_n(out, outputs_, 0);
    for (std::uint32_t k = 0; k < count; ++k) {
      for_each(rows[k], [&](auto j, auto slot) {
        out[j] += matrix == nullptr ? x[k] : x[k] * matrix[slot];
      });
    }
  }

 private:
  std::int64_t slot_of(std::int64_t k) const {
    return fanout_ == nullptr || fanout_->slots.empty() ? k : fanout_->slots[k];
  }

  /// For the synapse that is number k in order of rows.
  T& entry_of(Destination<T> to, std::int64_t k) const {
    return to.data[to.first_row ? k - before(*to.first_row) : slot_of(k)];
  }

  TracedRows<T> dense(Destination<T> weights, Traces<T> traces) const {
    return {.weights = weights.data,
            .first_row = weights.first_row.value_or(0),
            .traces = traces.values,
            .is_per_input = traces.kind->is_per_input,
            .states = traces.kind->states,
            .columns = outputs_,
            .row_stride = outputs_,
            .trace_stride = traces.kind->is_per_input ? 1 : outputs_,
            .state_stride = size_};
  }

  /// Takes one sparse row through one entry.
  void go_through(Destination<T> weights, Traces<T> traces, const std::uint32_t& i,
                  const Entries<T>& entries, std::int64_t entry) const {
    if (traces.kind->is_per_input) {
      add_outer(weights, {&i, 1}, traces.values, entries.row(entry, 0));
      traces.values[i] *= *entries.row(entry, 1);
      return;
    }
    const std::int64_t states = traces.kind->states;
    std::array<T, kMostTerms> old;
    for (std::int64_t k = before(i); k < before(i + 1); ++k) {
      const auto contract = [&](std::int64_t first_row) {
        T sum = 0;
        for (std::int64_t c = 0; c < states; ++c)
          sum += entries.row(entry, first_row + c)[fanout_->ends[k]] * old[c];
        return sum;
      };
      T* const own = traces.values + slot_of(k);
      for (std::int64_t c = 0; c < states; ++c) old[c] = own[c * size_];
      entry_of(weights, k) += contract(0);
      for (std::int64_t a = 0; a < states; ++a) own[a * size_] = contract((1 + a) * states);
    }
  }

  const Kernels<T>& kernels_ = kernels<T>();
  const RealKernels<T>& reals_ = real_kernels<T>();
  std::int64_t outputs_, size_;
  /// Null for a dense matrix.
  const Fanout* fanout_;
};

}  // namespace spiketrace::factored

#include "learn/factored/gram.h"

#include <algorithm>
#include <cstring>

namespace spiketrace::factored {
namespace {

std::int64_t pairs_among(std::int64_t terms) { return terms * (terms + 1) / 2; }

}  // namespace

template <class T>
Gram<T>::Gram(const FactoredMatrix& matrix, std::span<const Traces<T>> traces, PortSet& kept)
    : matrix_(matrix),
      synapses_(matrix),
      scratch_(kept.device(), kept.dtype()),
      event_values_(matrix.inputs) {
  for (const auto& [kind, values] : traces) {
    for (std::int64_t a = 0; a < kind->states; ++a)
      traces_.push_back({values + a * matrix.size(), kind->is_per_input});
  }
  const std::int64_t rows = std::max<std::int64_t>(pairs_among(std::ssize(traces_)), 1);
  of_traces_ = *kept.obtain_reals("gram", matrix.outputs, 1, rows).on_host();
  next_ = *scratch_.obtain_reals("next", matrix.outputs, 1, rows).on_host();
  set_inputs(1);
  for (std::int64_t m = 0; m < std::ssize(traces_); ++m) {
    const auto [data, is_per_input] = traces_[m];
    const std::span<const T> all(data, is_per_input ? matrix.inputs : matrix.size());
    if (std::ranges::count(all, 0) == std::ssize(all)) continue;
    for (std::int64_t n = 0; n <= m; ++n) sum_over_rows(traces_[m], traces_[n], entry(m, n));
  }
}

template <class T>
void Gram<T>::set_inputs(std::int64_t inputs) {
  const std::int64_t traces = std::ssize(traces_);
  terms_ = traces + inputs;
  const std::int64_t kept = pairs_among(traces);
  const HostRows& others =
      *scratch_.obtain_reals("inputs", matrix_.outputs, 1, pairs_among(terms_) - kept).on_host();
  table_.resize(terms_ * terms_);
  for (std::int64_t m = 0; m < terms_; ++m) {
    for (std::int64_t n = 0; n <= m; ++n) {
      const std::int64_t pair = pairs_among(m) + n;
      T* const row = m < traces ? of_traces_.row<T>(0, pair) : others.row<T>(0, pair - kept);
      table_[m * terms_ + n] = table_[n * terms_ + m] = row;
    }
  }
}

template <class T>
void Gram<T>::sum_over_rows(Values a, Values b, T* out) const {
  for (std::int64_t i = 0; i < matrix_.inputs; ++i) {
    synapses_.for_each(i, [&](auto j, auto slot) {
      out[j] += a.data[a.is_per_input ? i : slot] * b.data[b.is_per_input ? i : slot];
    });
  }
}

template <class T>
void Gram<T>::sum_over_events(const typename BlockFactors<T>::Input& input, Values other, T* out) {
  const RowList events = input.events();
  for (std::size_t k = 0; k < events.size(); ++k)
    event_values_[k] = input.values[events[k]] * (other.is_per_input ? other.data[events[k]] : 1);
  synapses_.multiply(events, event_values_.data(), other.is_per_input ? nullptr : other.data, out);
}

template <class T>
void Gram<T>::measure(const BlockFactors<T>& factors, T* out) {
  const auto inputs = factors.inputs();
  const std::int64_t traces = std::ssize(traces_);
  if (terms_ != traces + std::ssize(inputs)) set_inputs(std::ssize(inputs));
  for (std::int64_t m = traces; m < terms_; ++m) {
    for (std::int64_t n = 0; n <= m; ++n) {
      const Values other = n < traces ? traces_[n] : Values{inputs[n - traces].values, true};
      sum_over_events(inputs[m - traces], other, entry(m, n));
    }
  }
  kernels_.bilinear(factors.gradient(), table_.data(), terms_, factors.gradient(), matrix_.outputs,
                    out);
}

template <class T>
T Gram<T>::advance(const BlockFactors<T>& factors) {
  const std::vector<std::vector<Term<T>>>& next = factors.next_traces();
  T squares = 0;
  for (std::int64_t m = 0; m < std::ssize(traces_); ++m) {
    for (std::int64_t n = 0; n <= m; ++n) {
      kernels_.bilinear(next[m], table_.data(), terms_, next[n], matrix_.outputs,
                        next_.row<T>(0, pairs_among(m) + n));
    }
    squares += kernels_.sum(next_.row<T>(0, pairs_among(m) + m), matrix_.outputs);
  }
  std::memcpy(of_traces_.data, next_.data, pairs_among(std::ssize(traces_)) * next_.step_stride);
  return squares;
}

template class Gram<float>;
template class Gram<double>;

}  // namespace spiketrace::factored

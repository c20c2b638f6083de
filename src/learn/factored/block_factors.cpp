#include "learn/factored/block_factors.h"

#include <cmath>

namespace spiketrace::factored {

template <class T>
BlockFactors<T>::BlockFactors(const FactoredMatrix& matrix, std::int64_t samples,
                              const PortSet& stream, const PortSet& block)
    : matrix_(matrix),
      samples_(samples),
      stream_(stream),
      block_(block),
      bits_(ports::factor_bits(matrix.path)),
      values_(ports::factor_values(matrix.path)),
      cotangent_(ports::factor_cotangent(matrix.path)),
      scratch_(stream.device(), stream.dtype()),
      zeros_(scratch_.obtain_reals("zeros", matrix.outputs).on_host()->row<T>()),
      active_bits_(words_for(matrix.inputs)) {
  for (const FactoredTrace& trace : matrix.traces) {
    TracePorts& names = ports_.emplace_back();
    for (std::int64_t a = 0; a < trace.states; ++a) {
      names.signals.emplace_back(ports::factor_signal(trace, a));
      names.injections.emplace_back(ports::factor_injection(trace, a));
      for (std::int64_t c = 0; c < trace.states; ++c)
        names.decays.emplace_back(ports::factor_decay(trace, a, c));
    }
  }
  std::int64_t terms = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    for (const FactoredTrace& trace : matrix.traces) {
      traces_.push_back(
          {&trace, sample, terms, std::vector<const T*>(trace.states * trace.states)});
      terms += trace.states;
    }
  }
  next_traces_.resize(terms);
  active_.ids.resize(matrix.inputs + kCompactSlack);
}

template <class T>
void BlockFactors<T>::set_steps(std::int64_t steps) {
  steps_ = steps;
  if (std::ssize(inputs_) < samples_ * steps) inputs_.resize(samples_ * steps, active_);
  for (Trace& trace : traces_) trace.injections.resize(steps * trace.kind->states);
  gradient_.resize(trace_terms() + samples_ * steps);
  unpacked_ = *scratch_.obtain_reals("inputs", matrix_.inputs, samples_, steps).on_host();
  for (std::size_t group = 0; group < ports_.size(); ++group) {
    const FactoredTrace& trace = matrix_.traces[group];
    if (!trace.is_per_input) continue;
    HostRows& numbers = ports_[group].numbers;
    numbers = *scratch_.obtain_reals(trace.name, matrix_.outputs, 1, steps + 1).on_host();
    for (std::int64_t t = 0; t < steps; ++t) {
      const double left = trace.input_gain * std::pow(trace.input_decay, steps - 1 - t);
      std::fill_n(numbers.row<T>(0, t), matrix_.outputs, left);
    }
    std::fill_n(numbers.row<T>(0, steps), matrix_.outputs, std::pow(trace.input_decay, steps));
  }
}

template <class T>
void BlockFactors<T>::read(std::int64_t steps, bool has_gradient, bool has_values) {
  if (steps != steps_) set_steps(steps);
  read_inputs(has_values);
  for (Trace& trace : traces_) read_trace(trace, has_gradient);
  std::int64_t term = trace_terms();
  for (std::int64_t sample = 0; sample < samples_; ++sample) {
    for (std::int64_t t = 0; t < steps; ++t, ++term) {
      gradient_[term] = {
          term, has_gradient ? block_.at(cotangent_).on_host()->row<T>(sample, t) : zeros_};
    }
  }
}

template <class T>
void BlockFactors<T>::read_inputs(bool has_values) {
  std::ranges::fill(active_bits_, 0);
  const HostRows& values = has_values ? *block_.at(values_).on_host() : unpacked_;
  for (std::int64_t sample = 0; sample < samples_; ++sample) {
    for (std::int64_t t = 0; t < steps_; ++t) {
      const Word* const bits = block_.at(bits_).on_host()->row<Word>(sample, t);
      Input& input = inputs_[sample * steps_ + t];
      if (!has_values) real_kernels<T>().unpack(bits, matrix_.inputs, values.row<T>(sample, t));
      input.values = values.row<T>(sample, t);
      list_events(bits, input);
      for (std::size_t w = 0; w < active_bits_.size(); ++w) active_bits_[w] |= bits[w];
    }
  }
  if (inputs().size() > 1) list_events(active_bits_.data(), active_);
}

template <class T>
void BlockFactors<T>::list_events(const Word* bits, Input& input) const {
  const std::int64_t words = std::ssize(active_bits_);
  const double per_word = static_cast<double>(input.count) / words;  // As it was last time.
  input.count = bit_kernels().compact(bits, words, per_word, input.ids.data());
}

template <class T>
void BlockFactors<T>::read_trace(Trace& trace, bool has_gradient) {
  const TracePorts& names = ports_[trace.kind - matrix_.traces.data()];
  const std::int64_t states = trace.kind->states;
  const bool is_per_input = trace.kind->is_per_input;
  const auto of_sample = [&](const PortName& name) {
    return stream_.at(name).on_host()->template row<T>(trace.sample);
  };
  for (std::int64_t a = 0; a < states; ++a) {
    const std::int64_t term = trace.term + a;
    gradient_[term] = {term, has_gradient ? of_sample(names.signals[a]) : zeros_};
    std::vector<Term<T>>& next = next_traces_[term];
    next.clear();
    for (std::int64_t c = 0; c < states; ++c) {
      const T*& decay = trace.decays[a * states + c];
      decay = is_per_input ? names.numbers.template row<T>(0, steps_)
                           : of_sample(names.decays[a * states + c]);
      next.push_back({trace.term + c, decay});
    }
    for (std::int64_t t = 0; t < steps_; ++t) {
      const T* const injection =
          is_per_input ? names.numbers.template row<T>(0, t)
                       : block_.at(names.injections[a]).on_host()->template row<T>(trace.sample, t);
      trace.injections[t * states + a] = injection;
      next.push_back({trace_terms() + trace.sample * steps_ + t, injection});
    }
  }
}

template class BlockFactors<float>;
template class BlockFactors<double>;

}  // namespace spiketrace::factored

#pragma once

#include <vector>

#include "compiler/factors.h"
#include "events/kernels/kernels.h"
#include "learn/factored/kernels.h"
#include "learn/port_set.h"

namespace spiketrace::factored {

/// The factors of one matrix's gradient, as the latest block left them: see compiler/factors.h.
///
/// The gradient's terms are numbered: first each state of each trace, then each input. Traces go by
/// sample and then by hidden group, and inputs by sample and then by step.
template <class T>
class BlockFactors {
 public:
  /// One sample's trace in one hidden group.
  struct Trace {
    const FactoredTrace* kind = nullptr;
    std::int64_t sample = 0;
    /// That of its first state.
    std::int64_t term = 0;
    /// Row by row.
    std::vector<const T*> decays;
    /// By step, and then by state.
    std::vector<const T*> injections;
  };

  /// One sample's input at one step.
  struct Input {
    RowList events() const { return std::span(ids).first(count); }

    /// For each row.
    const T* values = nullptr;
    std::vector<std::uint32_t> ids;
    std::size_t count = 0;
  };

  /// Factors with a row for each sample come in the stream's ports, and the others in the block's.
  BlockFactors(const FactoredMatrix& matrix, std::int64_t samples, const PortSet& stream,
               const PortSet& block);

  /// Finds the factors of a block. Without a gradient, its coefficients are zeros.
  void read(std::int64_t steps, bool has_gradient, bool has_values);

  const std::vector<Trace>& traces() const { return traces_; }
  /// How many terms they are.
  std::int64_t trace_terms() const { return std::ssize(next_traces_); }
  std::span<const Input> inputs() const { return std::span(inputs_).first(samples_ * steps_); }
  /// The rows in which some input is not zero.
  RowList active_rows() const { return (inputs().size() > 1 ? active_ : inputs_[0]).events(); }
  Combination<T> gradient() const { return gradient_; }
  /// By term, the trace after the block: first its terms that decay, then one for each step.
  const std::vector<std::vector<Term<T>>>& next_traces() const { return next_traces_; }

 private:
  struct TracePorts {
    std::vector<PortName> signals, decays, injections;
    /// For a trace per input: rows filled with its injection at each step, and then its decay.
    HostRows numbers;
  };

  void set_steps(std::int64_t steps);
  void read_inputs(bool has_values);
  void read_trace(Trace& trace, bool has_gradient);
  void list_events(const Word* bits, Input& input) const;

  const FactoredMatrix& matrix_;
  std::int64_t samples_;
  const PortSet& stream_;
  const PortSet& block_;
  PortName bits_, values_, cotangent_;
  /// By hidden group.
  std::vector<TracePorts> ports_;
  PortSet scratch_;
  const T* zeros_;
  HostRows unpacked_;

  std::int64_t steps_ = 0;
  std::vector<Trace> traces_;
  std::vector<Input> inputs_;
  std::vector<Word> active_bits_;
  Input active_;
  std::vector<Term<T>> gradient_;
  std::vector<std::vector<Term<T>>> next_traces_;
};

}  // namespace spiketrace::factored

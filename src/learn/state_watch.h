#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/step.h"
#include "learn/port_set.h"

namespace spiketrace {

/// Notices a state that has turned NaN or infinite. Nothing else would, for a comparison with NaN
/// is false, so that the neuron merely falls silent.
///
/// A model may mean it, as with a running maximum that starts at -inf. So a state may be infinite
/// if it is computed from an infinity that the user wrote: an initial value, a constant, or a value
/// given to set_state. So may one that does not feed itself, as a logarithm of the input, since the
/// next step replaces it. A state may be NaN if it is computed from an initial value or constant
/// that is.
class StateWatch {
 public:
  /// A state, and what it must not hold.
  struct Entry {
    /// The first such value in one sample's row.
    std::optional<double> find_unsound(const std::byte* row, DType dtype) const;

    const StepState* state = nullptr;
    /// Where a block leaves it.
    PortName port;
    bool may_be_infinite = false;
  };

  explicit StateWatch(const Step& step);

  /// Notes values that the user has given to a state.
  void note_given(const StepState& state, const Tensor& values);
  /// The states that can go wrong.
  const std::vector<Entry>& entries() const { return entries_; }
  /// Whether the states that a block has just left in `ports` are as they should be.
  bool are_sound(const PortSet& ports, std::int64_t samples);

 private:
  void allow_infinity_from(std::vector<NodeId> sources);

  const Step& step_;
  std::vector<Entry> entries_;
  /// Kept so that a step allocates nothing.
  std::vector<Watched> watched_;
};

/// Throws the DivergenceError for a state that holds `value` after this step of a call.
[[noreturn]] void refuse_state(const StepState& state, double value, std::int64_t step,
                               std::int64_t sample);

}  // namespace spiketrace

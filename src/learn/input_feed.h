#pragma once

#include "learn/event_rows.h"

namespace spiketrace {

/// Refuses one sample's input at one step, unless it is finite.
template <class T>
void require_finite(const T* row, std::int64_t width, std::int64_t step, std::int64_t sample);

struct InputSize {
  std::int64_t steps = 0;
  std::int64_t samples = 0;
};

/// Refuses an array unless one sample's input at one step has the shape `dims`. It reads no entry.
InputSize input_size(const Input& input, const Dims& dims);

/// Hands one call's input to the device, a block at a time.
class InputFeed {
 public:
  /// `dims` is the shape of one sample's input at one step. Events are checked at once, on the
  /// device's threads.
  InputFeed(const Input& input, const Dims& dims, Device& device);

  const Input& input() const { return input_; }
  std::int64_t steps() const { return size_.steps; }
  std::int64_t samples() const { return size_.samples; }

  /// Writes the steps as bits and returns true if all entries are 0 or 1. Otherwise writes them as
  /// reals. Refuses an entry that is not finite.
  bool stage(StepRange range, PortSet& ports) const;
  /// The two halves of that, for input on the host.
  bool stage_bits(StepRange range, PortSet& ports) const;
  void stage_reals(StepRange range, PortSet& ports) const;
  /// Whether these steps are lists of events, which are far smaller than their rows would be.
  bool is_worth_listing(StepRange range) const;
  /// Writes such steps as lowering/listed_input.h describes.
  void stage_listed(StepRange range, PortSet& ports) const;
  /// Refuses now what `stage` would refuse later.
  void check(PortSet& ports, std::int64_t block, const std::function<void()>& poll) const;

  /// Refuses an entry that is not one of 0, 1, ..., entries - 1.
  void require_indices(std::int64_t entries) const;

 private:
  Array& obtain_bits(StepRange range, PortSet& ports) const;
  Array& obtain_reals(StepRange range, PortSet& ports) const;
  EventBlock event_block(StepRange range) const;
  bool stage_from_device(const DeviceTensor& tensor, StepRange range, PortSet& ports) const;

  const Input& input_;
  Device& device_;
  std::int64_t width_;
  InputSize size_;
  /// See EventFindings::is_list.
  bool has_lists_ = false;
};

}  // namespace spiketrace

#pragma once

#include "learn/port_set.h"
#include "learn/sequence_view.h"
#include "spiketrace/learn/batch.h"

// Turns an input of events into the rows of a block, on the device's threads.
namespace spiketrace {

/// Refuses any that is unsound. Returns whether all are lists, as EventFindings means it.
bool check_events(Device& device, const EventInput& input, std::int64_t width);

/// Some steps of an input that has been checked.
struct EventBlock {
  std::int64_t count() const;

  /// Gives up, and returns false, unless each entry is 0 or 1.
  bool write_bits(const HostRows& rows) const;
  void write_reals(DType dtype, const HostRows& rows) const;
  /// As lowering/listed_input.h describes. The events must be lists.
  void write_lists(DType dtype, const HostRows& bits, const HostRows& values) const;

  Device& device;
  const EventInput& input;
  std::int64_t width;
  StepRange range;
};

}  // namespace spiketrace

#pragma once

#include <map>
#include <vector>

#include "compiler/lowering/schedule.h"

namespace spiketrace {

/// Gives a buffer to each node that some kernel reads from memory, with the shortest life that
/// serves all its readers.
class BufferPlan {
 public:
  BufferPlan(const BlockGraph& block, const Timetable& timetable, std::vector<Buffer>& buffers);

  /// Where a kernel in `stage` finds the node.
  Ref read(NodeId id, int stage);
  /// Where the node's own kernel writes it.
  Ref write(NodeId id) { return read(id, timetable_.slots[id].stage); }
  /// Whether anything so far reads the node from memory.
  bool is_stored(NodeId id) const { return static_cast<bool>(refs_[id]); }
  /// The array of this name that the caller supplies.
  Ref port(const std::string& name, const RowFormat& format, Rate rate);

  /// The copies in and out for the recurrences of a stage.
  std::vector<Sweep::Carry> carries(int stage);

 private:
  Ref add(Buffer buffer, int stage);
  Ref allocate(NodeId id);

  const BlockGraph& block_;
  const Timetable& timetable_;
  std::vector<Buffer>& buffers_;
  std::vector<Ref> refs_;
  /// By buffer, the stage that writes it.
  std::vector<int> writers_;
  std::map<std::string, Ref> ports_;
  /// By stage.
  std::map<int, std::vector<std::int64_t>> recurrences_in_;
  /// By recurrence, the node of its last value.
  std::map<std::int64_t, NodeId> lasts_;
};

}  // namespace spiketrace

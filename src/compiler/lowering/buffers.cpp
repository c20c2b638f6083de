#include "compiler/lowering/buffers.h"

#include <utility>

#include "compiler/lowering/bit_rows.h"

namespace spiketrace {
namespace {

RowFormat format_of(const Node& node) {
  if (node.op == Op::panels) return {RowFormat::Kind::panels, node.width, node.inner};
  if (holds_bits(node)) return {RowFormat::Kind::bits, node.width, node.inner};
  return {RowFormat::Kind::reals, node.width};
}

Storage lasting_storage(Rate rate) {
  if (rate == Rate::step) return Storage::block;
  return rate == Rate::sample ? Storage::sample : Storage::shared;
}

}  // namespace

BufferPlan::BufferPlan(const BlockGraph& block, const Timetable& timetable,
                       std::vector<Buffer>& buffers)
    : block_(block), timetable_(timetable), buffers_(buffers), refs_(block.graph.size()) {
  for (const Output& output : block.outputs) {
    const Node& node = block.graph[output.node];
    refs_[output.node] = port(output.port, format_of(node), node.rate);
  }
  for (std::int64_t i = 0; i < std::ssize(block.recurrences); ++i) {
    const Recurrence& recurrence = block.recurrences[i];
    if (recurrence.next < 0) continue;
    recurrences_in_[timetable.slots[recurrence.next].stage].push_back(i);
    Ref& next = refs_[recurrence.next];
    next = add({format_of(block.graph[recurrence.next]), Storage::rolling},
               timetable.slots[recurrence.next].stage);
    next.shift = recurrence.direction == Direction::forward ? 1 : 0;
  }
  for (NodeId id = 0; id < block.graph.size(); ++id) {
    if (block.graph[id].op == Op::last) lasts_[block.graph[id].index] = id;
  }
}

Ref BufferPlan::add(Buffer buffer, int stage) {
  buffers_.push_back(std::move(buffer));
  writers_.push_back(stage);
  return {static_cast<std::int32_t>(buffers_.size() - 1)};
}

Ref BufferPlan::port(const std::string& name, const RowFormat& format, Rate rate) {
  Ref& ref = ports_[name];
  if (!ref) ref = add({format, lasting_storage(rate), name}, Slot::kSetup);
  return ref;
}

Ref BufferPlan::allocate(NodeId id) {
  const Node& node = block_.graph[id];
  if (node.op == Op::port) return port(node.name, format_of(node), node.rate);
  if (node.op == Op::carried) {
    const Ref next = refs_[block_.recurrences[node.index].next];
    return {next.buffer, 1 - next.shift};
  }
  const int stage = timetable_.slots[id].stage;
  Buffer buffer{format_of(node), lasting_storage(node.rate)};
  if (node.op == Op::literal) buffer.values = Tensor::full({1}, node.number);
  if (node.op == Op::constant) buffer.values = block_.graph.constants()[node.index];
  if (node.rate == Rate::step) {
    buffer.storage = order_of(stage) == Sweep::Order::any ? Storage::tape : Storage::scratch;
  }
  return add(std::move(buffer), stage);
}

Ref BufferPlan::read(NodeId id, int stage) {
  if (!refs_[id]) refs_[id] = allocate(id);
  const Ref ref = refs_[id];
  Storage& storage = buffers_[ref.buffer].storage;
  if (storage > Storage::block && stage != writers_[ref.buffer]) {
    storage = stage == Slot::kFinish ? Storage::block : Storage::tape;
  }
  return ref;
}

std::vector<Sweep::Carry> BufferPlan::carries(int stage) {
  std::vector<Sweep::Carry> result;
  for (const std::int64_t i : recurrences_in_[stage]) {
    const Recurrence& recurrence = block_.recurrences[i];
    const auto last = lasts_.find(i);
    result.push_back({refs_[recurrence.next].buffer, read(recurrence.initial, stage),
                      last == lasts_.end() ? Ref{} : refs_[last->second]});
  }
  return result;
}

}  // namespace spiketrace

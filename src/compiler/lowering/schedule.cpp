#include "compiler/lowering/schedule.h"

#include <algorithm>
#include <array>

#include "base/components.h"

namespace spiketrace {
namespace {

/// Reading a tape costs about as much as this many additions.
constexpr int kMostRecomputed = 4;

using Order = Sweep::Order;

int first_stage(const Node& node) {
  if (node.op == Op::outer || node.op == Op::total || node.op == Op::trace) return Slot::kFinish;
  if (node.op == Op::port || node.rate == Rate::shared) return Slot::kSetup;
  return node.rate == Rate::sample ? Slot::kPerSample : 1;
}

class Scheduler {
 public:
  Scheduler(const BlockGraph& block, Timetable& schedule)
      : block_(block), graph_(block.graph), schedule_(schedule), slots_(schedule.slots) {}

  void run() {
    find_needs();
    tie_readers_to_plastic_weights();
    assign_stages();
    assign_levels();
    find_recomputed();
    sink();
  }

 private:
  bool fuses(NodeId consumer, const Source& source) const {
    const Node& from = graph_[source.node];
    return graph_[consumer].op == Op::elementwise && from.op == Op::elementwise && !source.splat &&
           from.rate == graph_[consumer].rate;
  }

  /// Marks the live nodes, and those that must be in memory whatever the schedule.
  void find_needs() {
    needs_.resize(graph_.size());
    live_.resize(graph_.size());
    pinned_.resize(graph_.size());
    is_next_.resize(graph_.size());
    for (const Output& output : block_.outputs) pinned_[output.node] = true;
    for (const NodeId effect : block_.effects) pinned_[effect] = true;
    for (const Recurrence& recurrence : block_.recurrences) {
      if (recurrence.next >= 0) pinned_[recurrence.next] = is_next_[recurrence.next] = true;
    }
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      live_[id] = live_[id] || pinned_[id];
      if (!live_[id]) continue;
      for (std::size_t k = 0; k < node.operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        needs_[id].push_back(source.node);
        live_[source.node] = true;
        const bool read_in_place =
            node.op == Op::elementwise && graph_[source.node].op == Op::unpack;
        if (!fuses(id, source) && !read_in_place) pinned_[source.node] = true;
      }
      if (node.op == Op::carried) {
        const NodeId next = block_.recurrences[node.index].next;
        needs_[id].push_back(next);
        needs_[next].push_back(id);
      }
    }
  }

  /// A product hoisted off the cycle of its plastic weights would need them all on a tape.
  void tie_readers_to_plastic_weights() {
    std::vector<bool> after_backward(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      after_backward[id] =
          node.op == Op::carried && block_.recurrences[node.index].direction == Direction::backward;
      for (const NodeId operand : node.operands)
        after_backward[id] = after_backward[id] || after_backward[operand];
      if (!live_[id] || after_backward[id] || node.op != Op::product) continue;
      const NodeId weights = node.operands.back();
      const Node& source = graph_[weights];
      if (source.op == Op::plastic || source.op == Op::carried) needs_[weights].push_back(id);
    }
  }

  /// The order that a component's sweep must have, if it cares.
  std::optional<Order> order_for(const std::vector<NodeId>& component) const {
    for (const Recurrence& recurrence : block_.recurrences) {
      if (recurrence.next < 0 || !std::ranges::binary_search(component, recurrence.next)) continue;
      return recurrence.direction == Direction::forward ? Order::forward : Order::backward;
    }
    const Node& node = graph_[component.front()];
    const bool gains_from_many_rows =
        node.op == Op::product || node.op == Op::fold || node.op == Op::view;
    if (node.rate == Rate::step && gains_from_many_rows) return Order::any;
    return std::nullopt;
  }

  void assign_stages() {
    slots_.resize(graph_.size());
    for (std::vector<NodeId>& component : strong_components(needs_)) {
      if (!live_[component.front()]) continue;
      std::ranges::sort(component);
      int stage = Slot::kSetup;
      for (const NodeId id : component) {
        stage = std::max(stage, first_stage(graph_[id]));
        for (const NodeId needed : needs_[id]) stage = std::max(stage, slots_[needed].stage);
      }
      const std::optional<Order> order = order_for(component);
      while (order && order_of(stage) != *order) ++stage;
      for (const NodeId id : component) slots_[id].stage = stage;
    }
  }

  void assign_levels() {
    std::vector<int> after_reads(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      // Plasticity waits for those who read its weights, so that it can overwrite them.
      if (graph_[id].op == Op::plastic) slots_[id].level = after_reads[graph_[id].operands[0]];
      for (std::size_t k = 0; live_[id] && k < graph_[id].operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        const Slot from = slots_[source.node];
        if (from.stage != slots_[id].stage || graph_[source.node].operands.empty()) continue;
        slots_[id].level = std::max(slots_[id].level, from.level + (fuses(id, source) ? 0 : 1));
      }
      for (const NodeId operand : graph_[id].operands) {
        after_reads[operand] = std::max(after_reads[operand], slots_[id].level + 1);
      }
    }
  }

  void find_recomputed() {
    constexpr int kTooCostly = kMostRecomputed + 1;
    std::vector<int> cost(graph_.size(), kTooCostly);
    schedule_.recomputed.resize(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (node.rate == Rate::shared || node.op == Op::carried || is_next_[id]) {
        cost[id] = 0;
      } else if (node.op == Op::elementwise && node.rate == Rate::step && !is_costly(node.opcode)) {
        int total = 1;
        for (std::size_t k = 0; k < node.operands.size(); ++k) {
          const Source source = source_of(graph_, id, k);
          total += source.splat && graph_[source.node].rate != Rate::shared ? kTooCostly
                                                                            : cost[source.node];
        }
        cost[id] = std::min(total, kTooCostly);
        schedule_.recomputed[id] = total <= kMostRecomputed;
      }
    }
  }

  /// Moves each value that need not be in memory to its first use.
  void sink() {
    constexpr Slot kUnused{Slot::kFinish, std::numeric_limits<int>::max()};
    std::vector<Slot> first_use(graph_.size(), kUnused);
    schedule_.placed.resize(graph_.size());
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (!live_[id] || node.operands.empty()) continue;
      if (!pinned_[id]) slots_[id] = first_use[id];
      schedule_.placed[id] = pinned_[id] || !schedule_.recomputed[id];
      for (std::size_t k = 0; k < node.operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        const Slot before{slots_[id].stage, slots_[id].level - (fuses(id, source) ? 0 : 1)};
        first_use[source.node] = std::min(first_use[source.node], before);
      }
    }
  }

  const BlockGraph& block_;
  const Graph& graph_;
  Timetable& schedule_;
  std::vector<Slot>& slots_;
  std::vector<std::vector<NodeId>> needs_;
  std::vector<bool> live_, pinned_, is_next_;
};

}  // namespace

Order order_of(int stage) {
  constexpr std::array kCycle{Order::backward, Order::any, Order::forward, Order::any};
  const bool has_steps = stage != Slot::kSetup && stage < Slot::kPerSample;
  return has_steps ? kCycle[stage % kCycle.size()] : Order::once;
}

Source source_of(const Graph& graph, NodeId consumer, std::size_t k) {
  NodeId id = graph[consumer].operands[k];
  if (graph[id].op == Op::expand) id = graph[id].operands[0];
  const bool repeats = graph[id].op == Op::view && graph[graph[id].operands[0]].width == 1;
  if (repeats && graph[consumer].op == Op::elementwise) return {graph[id].operands[0], true};
  return {id};
}

Timetable::Timetable(const BlockGraph& block) { Scheduler(block, *this).run(); }

}  // namespace spiketrace

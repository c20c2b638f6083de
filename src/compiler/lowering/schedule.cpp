// The scheduler decides which loop over a block's steps computes each node.
//
// A loop is called a sweep, and sweeps are numbered by their stage. The number alone gives the
// direction, since stages go round in fours:
//
//   stage 1      any order   x @ w_in, for all steps at once
//   stage 2      forward     the neurons, a step at a time
//   stage 3      any order   z @ w_out
//   stage 4      backward    a learning signal, from the last step to the first
//   stage 5 ...  the same again
//
// So whatever has just run, a sweep of each direction is at most three stages away. Stages that get
// no node cost nothing.
//
// A recurrence and all that it feeds back through form a cycle, and so a strongly connected
// component of the dependencies. Components are taken in dependency order, and each goes to the
// first stage that follows its operands and has the direction that it needs. A product on no cycle
// asks for "any order": that is hoisting. An elementwise node on no cycle asks for nothing, and at
// the end sinks to its first reader, with which it fuses.
//
// Within a stage, levels order the kernels. A node shares the level of an operand that it fuses
// with, and comes a level after any other.

#include "compiler/lowering/schedule.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/components.h"

namespace spiketrace {
namespace {

/// Writing and reading a tape costs at least as much as this many additions.
constexpr int kMostRecomputed = 8;

using Order = Sweep::Order;

/// The earliest stage for a node, whatever its operands.
int first_stage(const Node& node) {
  if (node.sums_over_rows()) return Slot::kFinish;
  if (node.op == Op::port || node.rate == Rate::shared) return Slot::kSetup;
  return node.rate == Rate::sample ? Slot::kPerSample : Slot::kFirstSweep;
}

bool gains_from_many_rows(Op op) {
  return op == Op::product || op == Op::fold || op == Op::view || op == Op::patch_back ||
         op == Op::pool || op == Op::unpool || op == Op::delay || op == Op::delay_back;
}

class Scheduler {
 public:
  explicit Scheduler(const BlockGraph& block)
      : block_(block),
        graph_(block.graph),
        dependencies_(graph_.size()),
        live_(graph_.size()),
        stored_(graph_.size()),
        hands_on_(graph_.size()),
        slots_(graph_.size()),
        placed_(graph_.size()),
        recomputed_(graph_.size()) {}

  Timetable run() {
    find_dependencies();
    tie_readers_to_plastic_weights();
    assign_stages();
    delay_hoisted_nodes();
    assign_levels();
    sink_to_first_readers();
    find_recomputed();
    return {std::move(slots_), std::move(placed_), std::move(recomputed_)};
  }

 private:
  /// Whether one kernel can compute both, and pass the source on in a register.
  bool fuses(NodeId consumer, const Source& source) const {
    const Node& reader = graph_[consumer];
    const Node& operand = graph_[source.node];
    return reader.op == Op::elementwise && operand.op == Op::elementwise && !source.splat &&
           operand.rate == reader.rate;
  }

  int levels_between(NodeId consumer, const Source& source) const {
    return fuses(consumer, source) ? 0 : 1;
  }

  /// Also marks the live nodes, and those that must be in memory whatever the schedule.
  void find_dependencies() {
    for (const Output& output : block_.outputs) stored_[output.node] = true;
    for (const NodeId effect : block_.effects) stored_[effect] = true;
    for (const Recurrence& recurrence : block_.recurrences) {
      if (recurrence.next < 0) continue;
      stored_[recurrence.next] = true;
      hands_on_[recurrence.next] = recurrence.direction;
    }
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (stored_[id]) live_[id] = true;
      if (!live_[id]) continue;
      for (std::size_t k = 0; k < node.operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        dependencies_[id].push_back(source.node);
        live_[source.node] = true;
        // An elementwise kernel reads the bits under an unpack directly.
        const bool reads_bits = node.op == Op::elementwise && graph_[source.node].op == Op::unpack;
        if (!fuses(id, source) && !reads_bits) stored_[source.node] = true;
      }
      if (node.op == Op::carried) {
        // An edge each way puts both ends of a recurrence in one component, even with no feedback.
        const NodeId next = block_.recurrences[node.index].next;
        dependencies_[id].push_back(next);
        dependencies_[next].push_back(id);
      }
    }
  }

  /// A product hoisted off the cycle of its plastic weights would need them all on a tape. So it is
  /// tied into that cycle, unless it has to wait for a backward sweep.
  void tie_readers_to_plastic_weights() {
    std::vector<bool> after_backward(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool is_backward =
          node.op == Op::carried && block_.recurrences[node.index].direction == Direction::backward;
      after_backward[id] = is_backward || std::ranges::any_of(node.operands, [&](NodeId operand) {
                             return after_backward[operand];
                           });
      if (!live_[id] || after_backward[id] || node.op != Op::product) continue;
      const NodeId weights = node.operands.back();
      const bool are_plastic =
          graph_[weights].op == Op::plastic || graph_[weights].op == Op::carried;
      if (are_plastic) dependencies_[weights].push_back(id);
    }
  }

  /// The order that a component's sweep must have, if it cares.
  std::optional<Order> order_for(const std::vector<NodeId>& component) const {
    for (const NodeId id : component) {
      if (hands_on_[id])
        return hands_on_[id] == Direction::forward ? Order::forward : Order::backward;
    }
    // With no recurrence there is no cycle, and the component is one node.
    const Node& node = graph_[component.front()];
    if (node.rate == Rate::step && gains_from_many_rows(node.op)) return Order::any;
    return std::nullopt;
  }

  /// Backward sweeps wait for the last forward one that does not need them. So the loops turn round
  /// once, and the backward recurrences of one neuron meet in one kernel.
  void assign_stages() {
    const std::vector<std::vector<NodeId>> components = strong_components(dependencies_);
    std::vector<bool> needs_backward(graph_.size());
    for (const std::vector<NodeId>& component : components) {
      bool needs = order_for(component) == Order::backward;
      for (const NodeId id : component) {
        for (const NodeId needed : dependencies_[id]) needs = needs || needs_backward[needed];
      }
      for (const NodeId id : component) needs_backward[id] = needs;
    }
    int turning_stage = Slot::kFirstSweep;
    for (const std::vector<NodeId>& component : components) {
      if (!live_[component.front()] || needs_backward[component.front()]) continue;
      const int stage = assign_stage(component, Slot::kSetup);
      if (stage < Slot::kPerSample) turning_stage = std::max(turning_stage, stage);
    }
    for (const std::vector<NodeId>& component : components) {
      if (live_[component.front()] && needs_backward[component.front()])
        assign_stage(component, turning_stage);
    }
  }

  int assign_stage(const std::vector<NodeId>& component, int stage) {
    for (const NodeId id : component) {
      stage = std::max(stage, first_stage(graph_[id]));
      for (const NodeId needed : dependencies_[id]) stage = std::max(stage, slots_[needed].stage);
    }
    if (const std::optional<Order> order = order_for(component)) {
      while (order_of(stage) != *order) ++stage;
    }
    for (const NodeId id : component) slots_[id].stage = stage;
    return stage;
  }

  /// What depends on the ports alone, such as a label's one-hot row, would run first and wait on a
  /// tape. It goes to the last sweep in any order before its first reader.
  void delay_hoisted_nodes() {
    std::vector<int> first_reader(graph_.size(), Slot::kFinish);
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      int& stage = slots_[id].stage;
      if (stage == Slot::kFirstSweep && first_reader[id] < Slot::kPerSample) {
        stage = first_reader[id];
        while (order_of(stage) != Order::any) --stage;
      }
      for (const NodeId needed : dependencies_[id])
        first_reader[needed] = std::min(first_reader[needed], stage);
    }
  }

  void assign_levels() {
    // For each node, the first level at which all its readers so far are done.
    std::vector<int> after_readers(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      Slot& slot = slots_[id];
      // Plasticity waits for those who read its weights, so that it can overwrite them.
      if (node.op == Op::plastic) slot.level = after_readers[node.operands[0]];
      for (std::size_t k = 0; live_[id] && k < node.operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        const Slot from = slots_[source.node];
        const bool is_ready = from.stage != slot.stage || graph_[source.node].operands.empty();
        if (!is_ready) slot.level = std::max(slot.level, from.level + levels_between(id, source));
      }
      for (const NodeId operand : node.operands)
        after_readers[operand] = std::max(after_readers[operand], slot.level + 1);
    }
  }

  /// Moves each value that need not be in memory to its first reader.
  void sink_to_first_readers() {
    constexpr Slot kUnread{Slot::kFinish, std::numeric_limits<int>::max()};
    std::vector<Slot> needed_by(graph_.size(), kUnread);
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (!live_[id] || node.operands.empty()) continue;
      if (!stored_[id]) slots_[id] = needed_by[id];
      for (std::size_t k = 0; k < node.operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        const Slot latest{slots_[id].stage, slots_[id].level - levels_between(id, source)};
        needed_by[source.node] = std::min(needed_by[source.node], latest);
      }
    }
  }

  /// Marks the nodes that are read in a later stage than their own, once the forward sweeps are
  /// over.
  std::vector<bool> find_read_later() const {
    int last_forward = Slot::kSetup;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (hands_on_[id] == Direction::forward)
        last_forward = std::max(last_forward, slots_[id].stage);
    }
    std::vector<bool> is_read_later(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (slots_[id].stage <= last_forward) continue;
      for (const NodeId needed : dependencies_[id]) {
        if (slots_[needed].stage < slots_[id].stage) is_read_later[needed] = true;
      }
    }
    return is_read_later;
  }

  /// Marks what is a few cheap operations away from values that are in memory anyway: shared ones,
  /// those of the recurrences, and those on tapes. A spike is one, so a backward sweep needs only
  /// the voltages.
  void find_recomputed() {
    constexpr int kTooCostly = kMostRecomputed + 1;
    const std::vector<bool> is_read_later = find_read_later();
    std::vector<int> cost(graph_.size(), kTooCostly);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (!live_[id]) continue;
      const bool is_cheap =
          node.op == Op::elementwise && node.rate == Rate::step && !is_costly(node.opcode);
      // A state's old and new values share a tape, so only a spike is worth computing again.
      const bool is_on_tape = hands_on_[id] && node.domain != Domain::binary;
      int operations = is_cheap && !is_on_tape ? 1 : kTooCostly;
      for (std::size_t k = 0; is_cheap && k < node.operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        const bool needs_own_tape = source.splat && graph_[source.node].rate != Rate::shared;
        operations += needs_own_tape ? kTooCostly : cost[source.node];
      }
      recomputed_[id] = operations <= kMostRecomputed;
      placed_[id] = !node.operands.empty() && (stored_[id] || !recomputed_[id]);
      const bool is_in_memory =
          node.rate == Rate::shared || node.op == Op::carried || hands_on_[id] || is_read_later[id];
      if (recomputed_[id] || is_in_memory) cost[id] = recomputed_[id] ? operations : 0;
    }
  }

  const BlockGraph& block_;
  const Graph& graph_;
  std::vector<std::vector<NodeId>> dependencies_;
  std::vector<bool> live_;
  /// Whether a node is a result, or is read by a kernel that it cannot fuse with.
  std::vector<bool> stored_;
  /// For a recurrence's next value, the direction in which it is handed on.
  std::vector<std::optional<Direction>> hands_on_;
  std::vector<Slot> slots_;
  std::vector<bool> placed_;
  std::vector<bool> recomputed_;
};

}  // namespace

Order order_of(int stage) {
  constexpr std::array kRound{Order::any, Order::forward, Order::any, Order::backward};
  const bool is_sweep_over_steps = stage >= Slot::kFirstSweep && stage < Slot::kPerSample;
  return is_sweep_over_steps ? kRound[(stage - Slot::kFirstSweep) % kRound.size()] : Order::once;
}

Source source_of(const Graph& graph, NodeId consumer, std::size_t k) {
  const NodeId operand = graph[consumer].operands[k];
  const NodeId repeated = repeated_node(graph, operand);
  if (repeated >= 0 && graph[consumer].op == Op::elementwise) return {repeated, true};
  return {graph[operand].op == Op::expand ? graph[operand].operands[0] : operand};
}

Timetable schedule_block(const BlockGraph& block) { return Scheduler(block).run(); }

}  // namespace spiketrace

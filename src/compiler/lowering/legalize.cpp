#include "compiler/lowering/legalize.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/block_task.h"
#include "compiler/lowering/bit_rows.h"
#include "compiler/lowering/window_kernels.h"
#include "graph/delays.h"
#include "graph/step.h"

namespace spiketrace {
namespace {

class Legalizer {
 public:
  Legalizer(const BlockGraph& source, const LegalForms& forms)
      : source_(source), forms_(forms), copies_(source.graph.size()) {}

  BlockGraph run() {
    result_.recurrences.resize(source_.recurrences.size());
    const std::vector<bool> live = source_.live();
    std::set<NodeId> packed;
    for (const Recurrence& recurrence : source_.recurrences) {
      if (recurrence.packed) packed.insert(recurrence.next);
    }
    for (NodeId id = 0; id < source_.graph.size(); ++id) {
      if (!live[id]) continue;
      copies_[id] = translate(source_.graph[id]);
      if (packed.contains(id)) copies_[id] = unpacked(all_bits(copies_[id]));
    }
    for (std::size_t i = 0; i < source_.recurrences.size(); ++i) {
      const auto& [direction, initial, next, is_packed] = source_.recurrences[i];
      result_.recurrences[i] = {direction, copies_[initial].id,
                                (is_packed ? copies_[next].operand(0) : copies_[next]).id,
                                is_packed};
    }
    for (const NodeId effect : source_.effects) result_.effects.push_back(copies_[effect].id);
    for (const Output& output : source_.outputs) {
      const Rate rate = source_.graph[output.node].rate;
      const Expr value = expand(copies_[output.node], rate);
      result_.outputs.push_back(
          {output.port, (output.as_bits ? all_bits(value) : value).id, output.accumulates});
    }
    give_each_result_a_node();
    return std::move(result_);
  }

 private:
  Expr add(const Node& node) { return {&result_.graph, result_.graph.add(node)}; }

  bool is_always_binary(const Recurrence& recurrence) const {
    return source_.graph[recurrence.initial].domain == Domain::binary &&
           source_.graph[recurrence.next].domain == Domain::binary;
  }

  Expr translate(Node node) {
    std::vector<Expr> x;
    for (const NodeId operand : node.operands) {
      // Simplifying may have left a value that is the same in every row.
      x.push_back(expand(copies_[operand], source_.graph[operand].rate));
    }
    if (forms_.has_window_kernels) {
      if (const Expr faster = with_window_kernel(node, x)) return faster;
    }
    switch (node.op) {
      case Op::constant: return constant(result_.graph, source_.graph.constants()[node.index]);
      case Op::port:
        return forms_.binary_input && node.name == ports::kInput ? input_from_bits(node)
                                                                 : add(node);
      case Op::carried:
        if (is_always_binary(source_.recurrences[node.index])) node.domain = Domain::binary;
        if (!source_.recurrences[node.index].packed) return add(node);
        node.inner = node.width;
        return unpacked(add(node));
      case Op::delay:
      case Op::delay_back:
      case Op::delay_sum: return translate_delay(node, x);
      case Op::last: return translate_last(node);
      case Op::view: return view_of_spikes(x[0], node.layout);
      case Op::plastic: x[1] = all_bits(x[1]); return rebuild(node, x);
      case Op::elementwise: return translate_elementwise(node.opcode, x);
      case Op::total: return total(x[0]);
      case Op::product:
        if (!node.connection) {
          x[1] = add(
              {.op = Op::panels, .width = x[1]->width, .operands = {x[1].id}, .inner = node.inner});
        }
        [[fallthrough]];
      case Op::outer:
      case Op::trace:
        node.operands = as_events(x[0], node.inner);
        for (std::size_t k = 1; k < x.size(); ++k) node.operands.push_back(x[k].id);
        return add(node);
      default: return x.empty() ? add(node) : rebuild(node, x);
    }
  }

  Expr on_entry(std::int64_t recurrence) {
    return add(source_.graph[source_.recurrences[recurrence].initial]);
  }

  Expr translate_delay(Node node, std::vector<Expr> x) {
    for (const std::size_t k : {delay_operand::kPast, delay_operand::kStarted}) {
      if (x[k]->op == Op::carried) x[k] = on_entry(x[k]->index);
    }
    if (node.op == Op::delay)
      line_inputs_[source_.graph[node.operands[delay_operand::kPast]].index] = x[0];
    if (node.op != Op::delay_sum && x.size() > delay_operand::kTaps) {
      const Expr taps = x.back();
      x.back() = one_tap(taps, 0);
      x.push_back(one_tap(taps, 1));
    }
    node.operands.resize(x.size());
    std::ranges::transform(x, node.operands.begin(), &Expr::id);
    return add(node);
  }

  Expr translate_last(const Node& node) {
    const auto line = line_inputs_.find(node.index);
    if (line == line_inputs_.end()) return add(node);
    return add({.op = Op::remember,
                .rate = Rate::sample,
                .width = node.width,
                .operands = {line->second.id, on_entry(node.index).id}});
  }

  static Expr translate_elementwise(Opcode opcode, const std::vector<Expr>& x) {
    if (opcode == Opcode::detach) return x[0];
    std::vector<Expr> numbers(x.size());
    std::ranges::transform(x, numbers.begin(), repeated_number);
    if (x[0]->width > 1 && std::ranges::all_of(numbers, [](Expr n) { return bool(n); }))
      return repeat(translate_elementwise(opcode, numbers), x[0]->width);
    if (opcode == Opcode::spike) {
      if (!x[0]->is(Opcode::subtract)) return elementwise(Opcode::greater, {x[0], x[0].like(0)});
      return elementwise(Opcode::greater, {x[0].operand(0), x[0].operand(1)});
    }
    // Fusing whatever else uses the product keeps the forward bits the same for every task.
    const auto fuse = [](Opcode fused, Expr factors, Expr term) {
      return elementwise(fused, {factors.operand(0), factors.operand(1), term});
    };
    const auto is_product = [&](std::size_t k) {
      return x[k]->is(Opcode::multiply) && x[k]->rate >= x[1 - k]->rate;
    };
    if (opcode == Opcode::add && is_product(0)) return fuse(Opcode::multiply_add, x[0], x[1]);
    if (opcode == Opcode::add && is_product(1)) return fuse(Opcode::multiply_add, x[1], x[0]);
    if (opcode == Opcode::subtract && is_product(1))
      return fuse(Opcode::subtract_product, x[1], x[0]);
    return elementwise(opcode, x);
  }

  Expr input_from_bits(Node node) {
    node.name = ports::kInputBits;
    node.inner = node.width;
    return unpacked(add(node));
  }

  static Expr all_bits(Expr x) {
    const Expr rows = expand(x, Rate::step);
    return bits_of(rows, rows->width);
  }

  /// A node that the graph will not merge with an equal one.
  NodeId add_distinct(Op op, Rate rate, NodeId operand) {
    const std::int64_t width = result_.graph[operand].width;
    return add({.op = op,
                .rate = rate,
                .width = width,
                .operands = {operand},
                .index = ++distinct_})
        .id;
  }

  NodeId claim(NodeId id, Rate rate) {
    const Op op = result_.graph[id].op;
    const bool computed = op == Op::elementwise || op == Op::product || op == Op::fold ||
                          op == Op::last || op == Op::remember || op == Op::plastic ||
                          op == Op::bits || op == Op::splice;
    if (computed && result_.graph[id].rate == rate && claimed_.insert(id).second) return id;
    if (holds_bits(result_.graph[id]))
      return copy_of_bits({&result_.graph, id}, rate, ++distinct_).id;
    return add_distinct(Op::elementwise, rate, expand({&result_.graph, id}, rate).id);
  }

  /// A dense product that handed on its own result could not be hoisted, even if it is on no cycle.
  NodeId claim_next(NodeId id) {
    const Expr next{&result_.graph, id};
    if (next->op != Op::product || next->connection) return claim(id, Rate::step);
    return add_distinct(Op::elementwise, Rate::step, expand(next, Rate::step).id);
  }

  void give_each_result_a_node() {
    const std::vector<bool> live = result_.live();
    std::vector<int> uses(live.size());
    std::vector<bool> is_carried(result_.recurrences.size());
    for (NodeId id = 0; id < std::ssize(live); ++id) {
      const Node& node = result_.graph[id];
      if (!live[id]) continue;
      for (const NodeId operand : node.operands) ++uses[operand];
      if (node.op == Op::carried || node.op == Op::last) is_carried[node.index] = true;
    }
    for (const Output& output : result_.outputs) ++uses[output.node];

    for (std::size_t i = 0; i < is_carried.size(); ++i) {
      NodeId& next = result_.recurrences[i].next;
      next = is_carried[i] ? claim_next(next) : -1;
    }
    for (const Output& output : std::exchange(result_.outputs, {})) {
      if (output.accumulates) {
        add_terms(output, uses);
      } else {
        result_.outputs.push_back(
            {output.port, claim(output.node, result_.graph[output.node].rate)});
      }
    }
  }

  /// Lets each term of a gradient add itself to the port.
  void add_terms(const Output& output, const std::vector<int>& uses) {
    for (std::vector<NodeId> open{output.node}; !open.empty();) {
      const NodeId id = open.back();
      const Node& term = result_.graph[id];
      open.pop_back();
      if (uses[id] == 1 && term.is(Opcode::add)) {
        open.insert(open.end(), term.operands.begin(), term.operands.end());
      } else {
        const bool adds_itself = uses[id] == 1 && term.sums_over_rows();
        const NodeId adder = adds_itself ? id : add_distinct(Op::total, Rate::shared, id);
        result_.outputs.push_back({output.port, adder, true});
      }
    }
  }

  const BlockGraph& source_;
  LegalForms forms_;
  std::vector<Expr> copies_;
  BlockGraph result_;
  /// The input of each delay line, by the recurrence that is its past.
  std::map<std::int64_t, Expr> line_inputs_;
  std::set<NodeId> claimed_;
  std::int64_t distinct_ = 0;
};

}  // namespace

BlockGraph legalize(const BlockGraph& source, const LegalForms& forms) {
  return Legalizer(source, forms).run();
}

}  // namespace spiketrace

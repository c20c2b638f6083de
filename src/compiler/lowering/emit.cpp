#include "compiler/lowering/emit.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/fail.h"
#include "compiler/lowering/buffers.h"
#include "graph/delays.h"

namespace spiketrace {
namespace {

using Term = kernel::Map::Term;

class Emitter {
 public:
  Emitter(const BlockGraph& block, const Timetable& timetable, Program& program)
      : graph_(block.graph),
        timetable_(timetable),
        buffers_(block, timetable_, program.buffers),
        program_(program) {}

  void run() {
    // Elementwise nodes of one slot and width share a kernel; every other node has its own.
    std::map<std::tuple<Slot, std::int64_t, NodeId>, std::vector<NodeId>> kernels;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const bool fuses = graph_[id].op == Op::elementwise;
      if (timetable_.placed[id])
        kernels[{timetable_.slots[id], graph_[id].width, fuses ? -1 : id}].push_back(id);
    }
    // Last to first, so that a kernel knows which of its values are read from memory.
    std::map<int, std::vector<Kernel>> stages;
    for (auto entry = kernels.rbegin(); entry != kernels.rend(); ++entry) {
      stage_ = std::get<Slot>(entry->first).stage;
      const std::vector<NodeId>& nodes = entry->second;
      stages[stage_].push_back(graph_[nodes[0]].op == Op::elementwise ? map_kernel(nodes)
                                                                      : kernel_for(nodes[0]));
    }
    for (auto& [stage, reversed] : stages) {
      std::vector<Kernel> list(reversed.rbegin(), reversed.rend());
      if (stage == Slot::kSetup) {
        program_.setup = std::move(list);
      } else if (stage == Slot::kFinish) {
        program_.finish = std::move(list);
      } else {
        add_sweeps({order_of(stage), buffers_.carries(stage), std::move(list)});
      }
    }
  }

 private:
  /// A delay that is on no cycle takes the whole block at once, and so has a sweep of its own.
  void add_sweeps(Sweep sweep) {
    std::vector<Sweep>& sweeps = program_.sweeps;
    if (sweep.order != Sweep::Order::any) return sweeps.push_back(std::move(sweep));
    const std::size_t first = sweeps.size();
    for (Kernel& kernel : sweep.kernels) {
      const bool delays = std::holds_alternative<kernel::Delay>(kernel) ||
                          std::holds_alternative<kernel::DelayBack>(kernel);
      const Sweep::Order order = delays ? Sweep::Order::whole : Sweep::Order::any;
      if (sweeps.size() == first || sweeps.back().order != order) sweeps.push_back({order});
      sweeps.back().kernels.push_back(std::move(kernel));
    }
  }

  /// An operand whose rows at other steps are read too, and so must last as for the finish.
  Ref all_rows(NodeId id, std::size_t k) {
    return buffers_.read(source_of(graph_, id, k).node, Slot::kFinish);
  }

  DelayLine line_of(NodeId id) {
    return {all_rows(id, delay_operand::kInput), operand(id, delay_operand::kPast)};
  }

  Kernel delay_kernel(NodeId id, Ref out) {
    const Node& node = graph_[id];
    const Ref lags = operand(id, delay_operand::kLags);
    DelayTaps taps;
    if (node.operands.size() > delay_operand::kTaps)
      taps = {operand(id, delay_operand::kTaps), operand(id, delay_operand::kTaps + 1)};
    if (node.op == Op::delay) return kernel::Delay{line_of(id), lags, taps, out};
    const bool wraps = node.number != 0;
    ensure(!wraps || order_of(stage_) == Sweep::Order::any, "no credit wraps round on a cycle");
    return kernel::DelayBack{all_rows(id, delay_operand::kInput),
                             wraps ? operand(id, delay_operand::kStarted) : Ref{},
                             lags,
                             taps,
                             out,
                             node.index};
  }

  /// Fills the three lists of a trace from its operands, which begin at `first`.
  void read_lists(NodeId id, std::size_t first, auto& trace) {
    const std::array lists{&trace.signals, &trace.decays, &trace.injections};
    for (std::size_t list = 0; list < lists.size(); ++list) {
      while (std::ssize(*lists[list]) < graph_[id].layout.dims[list])
        lists[list]->push_back(operand(id, first++));
    }
  }

  Ref traces_of(NodeId id, const auto& trace, std::int64_t runs) {
    const Node& node = graph_[id];
    const std::int64_t states =
        std::ssize(trace.signals.empty() ? trace.injections : trace.signals);
    const RowFormat format{RowFormat::Kind::reals, element_count({runs, states, node.width})};
    return buffers_.port(node.name, format, Rate::sample);
  }

  Kernel delay_sum_kernel(NodeId id) {
    kernel::DelaySum sum{.line = line_of(id), .lags = operand(id, delay_operand::kLags)};
    read_lists(id, delay_operand::kTaps, sum);
    if (!graph_[id].name.empty()) sum.traces = traces_of(id, sum, 1);
    if (!sum.traces || !sum.signals.empty()) sum.sum = buffers_.write(id);
    return sum;
  }

  Ref operand(NodeId id, std::size_t k) {
    return buffers_.read(source_of(graph_, id, k).node, stage_);
  }

  Events events(NodeId id) {
    const bool all_ones = graph_[graph_[id].operands[1]].is_literal(1);
    return {operand(id, 0), all_ones ? Ref{} : operand(id, 1)};
  }

  static bool has_patches(const Node& product) { return !product.layout.dims.empty(); }
  Patches patches(NodeId id) { return {events(id), graph_[id].layout, graph_[id].inner}; }

  Storage rows_of(NodeId id) const {
    const Rate rate = graph_[graph_[id].operands.back()].rate;
    if (rate == Rate::shared) return Storage::shared;
    return rate == Rate::sample ? Storage::sample : Storage::block;
  }

  Kernel kernel_for(NodeId id) {
    const Node& node = graph_[id];
    if (node.op == Op::trace) return trace_kernel(id);
    if (node.op == Op::delay_sum) return delay_sum_kernel(id);
    const Ref out = buffers_.write(id);
    switch (node.op) {
      case Op::view: return kernel::Gather{operand(id, 0), out, node.layout};
      case Op::fold:
        if (node.operands.size() > 1) return interleave_kernel(id, out);
        return kernel::Reduce{operand(id, 0), out, node.layout, node.opcode};
      case Op::patch_back:
        return kernel::PatchBack{events(id), operand(id, 2), out, node.layout, node.index};
      case Op::pool: return kernel::Pool{operand(id, 0), out, node.layout, node.index, node.opcode};
      case Op::unpool:
        return kernel::Unpool{operand(id, 0), operand(id, 1), out, node.layout, node.index};
      case Op::product: {
        if (has_patches(node)) return kernel::PatchProduct{patches(id), operand(id, 2), out};
        const bool has_weights = !node.connection || node.connection.weighted;
        return kernel::Product{events(id), has_weights ? operand(id, 2) : Ref{}, out,
                               node.connection};
      }
      case Op::plastic:
        return kernel::Plasticity{operand(id, 0),
                                  operand(id, 1),
                                  operand(id, 2),
                                  out,
                                  node.connection,
                                  graph_[node.operands[3]].number,
                                  graph_[node.operands[4]].number};
      case Op::delay:
      case Op::delay_back: return delay_kernel(id, out);
      case Op::remember: return kernel::Remember{line_of(id), out};
      case Op::noise: return kernel::Noise{operand(id, 0), out, node.index};
      case Op::splice: return splice_kernel(id, out);
      case Op::outer:
        if (has_patches(node)) return kernel::PatchOuter{patches(id), operand(id, 2), out};
        return kernel::Outer{events(id), operand(id, 2), out, rows_of(id), node.connection};
      case Op::total: return kernel::Total{operand(id, 0), out, rows_of(id)};
      case Op::bits:
      case Op::unpack:
      case Op::panels: return kernel::Repack{operand(id, 0), out};
      default: bug("every scheduled operation has a kernel");
    }
  }

  Kernel interleave_kernel(NodeId id, Ref out) {
    const Node& node = graph_[id];
    kernel::Interleave interleave{.out = out, .layout = node.layout, .spacing = node.index};
    for (std::size_t k = 0; k < node.operands.size(); ++k)
      interleave.pieces.push_back(operand(id, k));
    return interleave;
  }

  Kernel splice_kernel(NodeId id, Ref out) {
    kernel::Splice splice{.out = out};
    const Dims& numbers = graph_[id].layout.dims;
    for (std::size_t k = 0; k < graph_[id].operands.size(); ++k) {
      splice.pieces.push_back(
          {operand(id, k), numbers[3 * k], numbers[3 * k + 1], numbers[3 * k + 2]});
    }
    return splice;
  }

  Kernel trace_kernel(NodeId id) {
    const Node& node = graph_[id];
    kernel::SynapseTrace trace{
        .inputs = node.inner,
        .outputs = node.connection ? node.connection.outputs() : node.width / node.inner,
        .connection = node.connection};
    read_lists(id, 2, trace);
    if (!trace.signals.empty()) trace.sum = buffers_.write(id);
    if (!trace.injections.empty()) trace.x = events(id);
    trace.traces = traces_of(id, trace, graph_[node.operands[0]].width / node.inner);
    return trace;
  }

  bool is_recomputed_here(const Source& source) const {
    const NodeId id = source.node;
    return timetable_.recomputed[id] && !source.splat &&
           (!timetable_.placed[id] || timetable_.slots[id].stage != stage_);
  }

  Kernel map_kernel(const std::vector<NodeId>& own) {
    std::set<NodeId> computed(own.begin(), own.end());
    for (std::vector<NodeId> open = own; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      for (std::size_t k = 0; k < graph_[id].operands.size(); ++k) {
        const Source source = source_of(graph_, id, k);
        if (is_recomputed_here(source) && computed.insert(source.node).second)
          open.push_back(source.node);
      }
    }
    kernel::Map map{graph_[own[0]].width};
    std::map<NodeId, std::int32_t> terms;
    const auto add = [&](NodeId id, const Term& term) {
      terms[id] = static_cast<std::int32_t>(map.terms.size());
      map.terms.push_back(term);
    };
    for (const NodeId id : computed) {
      Term term{.kind = Term::Kind::compute, .opcode = graph_[id].opcode};
      for (std::size_t k = 0; k < graph_[id].operands.size(); ++k) {
        const auto [node, splat] = source_of(graph_, id, k);
        if (!terms.contains(node) && graph_[node].op == Op::literal) {
          add(node, {.number = graph_[node].number});
        } else if (!terms.contains(node)) {
          add(node, {splat ? Term::Kind::splat : Term::Kind::load, buffers_.read(node, stage_)});
        }
        term.operands[k] = terms[node];
      }
      if (std::ranges::binary_search(own, id) && buffers_.is_stored(id))
        term.destination = buffers_.write(id);
      add(id, term);
    }
    return map;
  }

  const Graph& graph_;
  const Timetable& timetable_;
  BufferPlan buffers_;
  Program& program_;
  int stage_ = Slot::kSetup;
};

}  // namespace

Program emit_program(const BlockGraph& block, const Timetable& timetable, DType dtype) {
  Program program{dtype};
  Emitter(block, timetable, program).run();
  return program;
}

}  // namespace spiketrace

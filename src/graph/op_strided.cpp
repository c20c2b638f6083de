// The operations that move numbers within a row. A view slices, transposes or broadcasts; a fold,
// its transpose, reduces or pads.

#include <algorithm>

#include "base/fail.h"
#include "graph/operation.h"

namespace spiketrace {
namespace {

bool stays_within(const Strided& layout, std::int64_t width) {
  if (layout.dims.size() != layout.strides.size()) return false;
  // Reals cannot overflow, and are exact over the range that matters.
  auto lowest = static_cast<double>(layout.offset);
  double highest = lowest;
  for (std::size_t axis = 0; axis < layout.dims.size(); ++axis) {
    const double reach = (static_cast<double>(layout.dims[axis]) - 1) * layout.strides[axis];
    (reach < 0 ? lowest : highest) += reach;
  }
  return layout.size() > 0 && lowest >= 0 && highest < static_cast<double>(width);
}

Expr fold_like(Expr result, Expr x) {
  return fold(Opcode::add, x, Strided(result->layout), result->width);
}

/// Each entry's share of a maximum's derivative. Ties divide it equally.
Expr share_of_maximum(Expr result) {
  const Strided layout = result->layout;
  const Expr wins = elementwise(Opcode::equal, {result.operand(0), view(result, layout)});
  return wins / view(fold_like(result, wins), layout);
}

}  // namespace

Expr view(Expr x, const Strided& layout) {
  ensure(stays_within(layout, x->width), "a view stays within its operand");
  const Strided merged = layout.merged();
  if (merged == Strided::row_major({x->width})) return x;
  if (x->op == Op::literal) return literal(*x.graph, x->number, merged.size());
  if (x->op == Op::expand) {
    const Rate rate = x->rate;
    return expand(view(x.operand(0), merged), rate);
  }
  return {x.graph, x.graph->add({.op = Op::view,
                                 .rate = x->rate,
                                 .domain = x->domain,
                                 .width = merged.size(),
                                 .operands = {x.id},
                                 .layout = merged})};
}

Expr repeat(Expr x, std::int64_t width) {
  ensure(x->width == 1, "operands have one width, or width 1");
  return view(x, {{width}, {0}});
}

NodeId repeated_node(const Graph& graph, NodeId id) {
  if (graph[id].op == Op::expand) id = graph[id].operands[0];
  const bool repeats = graph[id].op == Op::view && graph[graph[id].operands[0]].width == 1;
  return repeats ? graph[id].operands[0] : -1;
}

Expr repeated_number(Expr x) {
  const Expr row = x->op == Op::expand ? x.operand(0) : x;
  if (row->op == Op::literal) return literal(*x.graph, row->number, 1);
  const NodeId number = repeated_node(*x.graph, x.id);
  return number < 0 ? Expr{} : Expr{x.graph, number};
}

constinit const Operation kView{
    "view",
    [](const Node& node, const std::vector<Expr>& x) { return view(x[0], Strided(node.layout)); },
    [](Expr result, std::size_t, Expr tangent) { return view(tangent, Strided(result->layout)); },
    [](Expr result, std::size_t, Expr cotangent) {
      return fold(Opcode::add, cotangent, Strided(result->layout), result.operand(0)->width);
    },
};

Expr fold(Opcode opcode, Expr x, const Strided& layout, std::int64_t width) {
  ensure(opcode == Opcode::add || opcode == Opcode::maximum, "a fold adds or takes the maximum");
  ensure(width <= kMaxElements && stays_within(layout, width) && layout.size() == x->width,
         "a fold takes all of its operand and stays within its result");
  const Strided merged = layout.merged();
  if (merged == Strided::row_major({width})) return x;
  if (x->is_literal(0)) return literal(*x.graph, 0, width);
  const Domain least =
      opcode == Opcode::add && !is_one_to_one(merged) ? Domain::integer : Domain::binary;
  return {x.graph, x.graph->add({.op = Op::fold,
                                 .opcode = opcode,
                                 .rate = x->rate,
                                 .domain = std::max(x->domain, least),
                                 .width = width,
                                 .operands = {x.id},
                                 .layout = merged})};
}

constinit const Operation kFold{
    "fold",
    [](const Node& node, const std::vector<Expr>& x) {
      return fold(node.opcode, x[0], Strided(node.layout), node.width);
    },
    [](Expr result, std::size_t, Expr tangent) {
      if (result->opcode == Opcode::maximum) tangent = tangent * share_of_maximum(result);
      return fold_like(result, tangent);
    },
    [](Expr result, std::size_t, Expr cotangent) {
      const Expr spread = view(cotangent, Strided(result->layout));
      return result->opcode == Opcode::maximum ? spread * share_of_maximum(result) : spread;
    },
};

}  // namespace spiketrace

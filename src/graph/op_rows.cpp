// The operations that change how many rows a value has. Each is the other's transpose.

#include "base/fail.h"
#include "graph/operation.h"

namespace spiketrace {

Expr expand(Expr x, Rate rate) {
  if (x->rate == rate) return x;
  ensure(x->rate == Rate::shared, "only a shared value is expanded");
  const Node node{
      .op = Op::expand, .rate = rate, .domain = x->domain, .width = x->width, .operands = {x.id}};
  return {x.graph, x.graph->add(node)};
}

constinit const Operation kExpand{
    "expand",
    [](const Node& node, const std::vector<Expr>& x) { return expand(x[0], node.rate); },
    [](Expr result, std::size_t, Expr tangent) { return expand(tangent, result->rate); },
    [](Expr result, std::size_t, Expr cotangent) { return total(expand(cotangent, result->rate)); },
};

Expr total(Expr x) {
  return {x.graph, x.graph->add({.op = Op::total, .width = x->width, .operands = {x.id}})};
}

constinit const Operation kTotal{
    "total", [](const Node&, const std::vector<Expr>& x) { return total(x[0]); }};

}  // namespace spiketrace

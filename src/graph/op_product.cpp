// The product with a shared matrix, and the outer product that is its gradient.

#include <algorithm>

#include "base/fail.h"
#include "graph/operation.h"

namespace spiketrace {

Expr product(Expr x, Expr matrix, std::int64_t inner) {
  ensure(inner > 0 && x->width % inner == 0 && matrix->width % inner == 0,
         "a product's inner size divides both operands");
  ensure(matrix->rate == Rate::shared, "a product's matrix is shared");
  const std::int64_t width = element_count({x->width / inner, matrix->width / inner});
  if (x->is_literal(0) || matrix->is_literal(0)) return literal(*x.graph, 0, width);
  return {x.graph, x.graph->add({.op = Op::product,
                                 .rate = x->rate,
                                 .domain = std::max({x->domain, matrix->domain, Domain::integer}),
                                 .width = width,
                                 .operands = {x.id, matrix.id},
                                 .inner = inner})};
}

constinit const Operation kProduct{
    "product",
    [](const Node& node, const std::vector<Expr>& x) {
      ensure(x.size() == 2, "a product has two operands");
      return product(x[0], x[1], node.inner);
    },
    [](Expr result, std::size_t k, Expr tangent) {
      return product(k == 0 ? tangent : result.operand(0), k == 1 ? tangent : result.operand(1),
                     result->inner);
    },
    [](Expr result, std::size_t k, Expr cotangent) {
      const std::int64_t rows = result->inner;
      if (k == 1) return outer(result.operand(0), cotangent, rows);
      const std::int64_t columns = result.operand(1)->width / rows;
      return product(cotangent, view(result.operand(1), {{columns, rows}, {1, columns}}), columns);
    },
};

Expr outer(Expr x, Expr g, std::int64_t inner) {
  ensure(inner > 0 && x->width % inner == 0 && g->width % (x->width / inner) == 0,
         "an outer product's operands have equally many runs");
  const std::int64_t width = element_count({inner, g->width / (x->width / inner)});
  if (x->is_literal(0) || g->is_literal(0)) return literal(*x.graph, 0, width);
  const Rate rate = std::max(x->rate, g->rate);
  const Node node{.op = Op::outer,
                  .width = width,
                  .operands = {expand(x, rate).id, expand(g, rate).id},
                  .inner = inner};
  return {x.graph, x.graph->add(node)};
}

constinit const Operation kOuter{"outer", [](const Node& node, const std::vector<Expr>& x) {
                                   ensure(x.size() == 2, "an outer product has two operands");
                                   return outer(x[0], x[1], node.inner);
                                 }};

}  // namespace spiketrace

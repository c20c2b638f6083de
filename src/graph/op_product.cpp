// The product with a matrix, and the outer product that is its gradient.

#include <algorithm>

#include "base/fail.h"
#include "graph/operation.h"

namespace spiketrace {
namespace {

bool fits_connection(Expr matrix, std::int64_t inner, const Connection& connection) {
  return inner == connection.inputs() && connection.outputs() > 0 &&
         (connection.weighted ? matrix->width == connection.wiring->stored()
                              : matrix->op == Op::literal);
}

}  // namespace

Expr product(Expr x, Expr matrix, std::int64_t inner, const Connection& connection) {
  if (matrix->op == Op::expand) matrix = matrix.operand(0);
  ensure(inner > 0 && x->width % inner == 0, "a product's inner size divides its left operand");
  ensure(connection ? fits_connection(matrix, inner, connection)
                    : matrix->width % inner == 0 && matrix->rate == Rate::shared,
         "a product's matrix fits it");
  const std::int64_t width =
      element_count({x->width / inner, connection ? connection.outputs() : matrix->width / inner});
  if (x->is_literal(0) || matrix->is_literal(0)) return literal(*x.graph, 0, width);
  x = expand(x, std::max(x->rate, matrix->rate));
  const bool has_fractions = connection.base != 1 || connection.spread != 0;
  return {x.graph,
          x.graph->add({.op = Op::product,
                        .rate = x->rate,
                        .domain = std::max({x->domain, matrix->domain,
                                            has_fractions ? Domain::real : Domain::integer}),
                        .width = width,
                        .operands = {x.id, matrix.id},
                        .inner = inner,
                        .connection = connection})};
}

constinit const Operation kProduct{
    "product",
    [](const Node& node, const std::vector<Expr>& x) {
      ensure(x.size() == 2, "a product has two operands");
      return product(x[0], x[1], node.inner, Connection(node.connection));
    },
    [](Expr result, std::size_t k, Expr tangent) {
      return rebuild((*result.graph)[result.id],
                     {k == 0 ? tangent : result.operand(0), k == 1 ? tangent : result.operand(1)});
    },
    [](Expr result, std::size_t k, Expr cotangent) {
      if (k == 1) return outer(result.operand(0), cotangent, result);
      if (const Connection connection = result->connection) {
        return product(cotangent, result.operand(1), connection.outputs(), connection.flipped());
      }
      const std::int64_t rows = result->inner, columns = result.operand(1)->width / rows;
      return product(cotangent, view(result.operand(1), {{columns, rows}, {1, columns}}), columns);
    },
};

Expr outer(Expr x, Expr g, Expr site) {
  ensure(x->width == site.operand(0)->width && g->width == site->width,
         "an outer product fits its product");
  const std::int64_t width = site.operand(1)->width;
  if (x->is_literal(0) || g->is_literal(0)) return literal(*x.graph, 0, width);
  const Rate rate = std::max(x->rate, g->rate);
  const Node node{.op = Op::outer,
                  .width = width,
                  .operands = {expand(x, rate).id, expand(g, rate).id},
                  .inner = site->inner,
                  .connection = site->connection};
  return {x.graph, x.graph->add(node)};
}

}  // namespace spiketrace

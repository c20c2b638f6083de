#include "graph/weight_rewrites.h"

#include <algorithm>

#include "graph/trace.h"

namespace spiketrace {
namespace {

/// Deep enough for a few products, a bias, a gain and a gate.
constexpr int kSearchDepth = 6;

bool is_vector_product(Expr x) {
  return x->op == Op::product && !x->connection && x.operand(0)->width == x->inner;
}

bool is_made_of_products(Expr x, int depth) {
  if (is_vector_product(x) || x->op == Op::expand || x->op == Op::literal) return true;
  return x->op == Op::elementwise && depth > 0 &&
         std::ranges::all_of(x->operands, [&](NodeId operand) {
           return is_made_of_products({x.graph, operand}, depth - 1);
         });
}

}  // namespace

Expr view_through_products(Expr x, const Strided& layout) {
  if (x->rate != Rate::step || x->op == Op::expand || layout.size() == 0 ||
      layout.merged() == Strided::row_major({x->width}) || !is_made_of_products(x, kSearchDepth)) {
    return view(x, layout);
  }
  if (is_vector_product(x)) {
    const std::int64_t rows = x->inner;
    Strided columns = layout;
    columns.dims.insert(columns.dims.begin(), rows);
    columns.strides.insert(columns.strides.begin(), x->width);
    return product(x.operand(0), view(x.operand(1), columns), rows);
  }
  std::vector<Expr> operands;
  for (std::size_t k = 0; k < x->operands.size(); ++k) {
    operands.push_back(view_through_products(x.operand(k), layout));
  }
  return elementwise(x->opcode, operands);
}

Expr product_by_parts(Expr x, Expr matrix, std::int64_t inner) {
  const Tracer& tracer = Tracer::active();
  const std::vector<Expr> parts = terms_of(x);
  if (x->width != inner || !std::ranges::all_of(parts, is_placed_part)) {
    return product(tracer.guarded(x, 0), matrix, inner);
  }
  const std::int64_t columns = matrix->width / inner;
  Expr sum;
  for (const Expr part : parts) {
    const std::int64_t rows = part.operand(0)->width;
    const Expr block = view(matrix, {{rows * columns}, {1}, part->layout.offset * columns});
    accumulate(sum, product(tracer.guarded(part.operand(0), 0), block, rows));
  }
  return sum;
}

}  // namespace spiketrace

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"
#include "graph/operation.h"

namespace spiketrace {
namespace {

/// Whether `later` is placed after all of `earlier`, so that their sum is a concatenation.
bool is_appended(Expr earlier, Expr later) {
  if (!is_placed_part(later) || earlier->domain != Domain::binary) return false;
  return std::ranges::all_of(terms_of(earlier), [&](Expr part) {
    return is_placed_part(part) &&
           part->layout.offset + part->layout.dims[0] <= later->layout.offset;
  });
}

Domain result_domain(Opcode opcode, const std::vector<Expr>& x) {
  Domain widest = Domain::binary;
  for (std::size_t k = opcode == Opcode::select ? 1 : 0; k < x.size(); ++k) {
    widest = std::max(widest, x[k]->domain);
  }
  if (opcode >= Opcode::greater && opcode <= Opcode::spike) return Domain::binary;
  if (is_costly(opcode)) return Domain::real;
  switch (opcode) {
    case Opcode::floor: return std::min(widest, Domain::integer);
    case Opcode::subtract: return x[0]->is_literal(1) ? widest : std::max(widest, Domain::integer);
    case Opcode::add: return is_appended(x[0], x[1]) ? widest : std::max(widest, Domain::integer);
    case Opcode::negate:
    case Opcode::multiply_add:
    case Opcode::subtract_product: return std::max(widest, Domain::integer);
    default: return widest;
  }
}

Expr simplify_power(Expr base, double exponent) {
  if (exponent == 0) return base.like(1);
  if (exponent == 1) return base;
  if (exponent == 0.5) return elementwise(Opcode::sqrt, {base});
  for (const int whole : {2, 3, 4}) {
    if (exponent == -whole) return base.like(1) / simplify_power(base, whole);
  }
  if (exponent == -1) return base.like(1) / base;
  if (exponent == 2) return base * base;
  if (exponent == 3) return base * base * base;
  if (exponent == 4) return simplify_power(base * base, 2);
  return {};
}

/// A cheaper expression of the same value, if there is one. A literal operand of a sum or product
/// comes first.
Expr simplify(Opcode opcode, const std::vector<Expr>& x) {
  const Expr a = x.front();
  const Expr b = x.back();
  switch (opcode) {
    case Opcode::negate: return a->is(Opcode::negate) ? a.operand(0) : Expr{};
    case Opcode::add:
      if (a->is_literal(0)) return b;
      if (b->is(Opcode::negate)) return a - b.operand(0);
      return a->is(Opcode::negate) ? b - a.operand(0) : Expr{};
    case Opcode::subtract:
      if (b->is_literal(0)) return a;
      if (a->is_literal(0)) return -b;
      return b->is(Opcode::negate) ? a + b.operand(0) : Expr{};
    case Opcode::multiply:
      if (a->is_literal(0)) return a;
      if (a->is_literal(1)) return b;
      if (a->is_literal(-1)) return -b;
      // Signs move outward, where an addition absorbs them.
      if (a->is(Opcode::negate)) return -(a.operand(0) * b);
      if (b->is(Opcode::negate)) return -(a * b.operand(0));
      return a.id == b.id ? elementwise(Opcode::square, {a}) : Expr{};
    case Opcode::divide: return b->is_literal(1) || a->is_literal(0) ? a : Expr{};
    case Opcode::power: return b->op == Op::literal ? simplify_power(a, b->number) : Expr{};
    case Opcode::select:
      if (a->op == Op::literal) return a->number != 0 ? x[1] : x[2];
      return x[1].id == x[2].id ? b : Expr{};
    default: return {};
  }
}

Expr build(const Node& attributes, const std::vector<Expr>& operands) {
  return elementwise(attributes.opcode, operands);
}

/// `seed` times the slope of `result` in its operand k. The Jacobian is diagonal, so this serves
/// for both directions.
Expr scale_by_slope(Expr result, std::size_t k, Expr seed) {
  const Opcode opcode = result->opcode;
  const Expr a = result.operand(0);
  const Expr b = result.operand(std::min(arity(opcode) - 1, 1));
  const Expr zero = result.like(0);
  const auto greater = [](Expr p, Expr q) { return elementwise(Opcode::greater, {p, q}); };
  switch (opcode) {
    case Opcode::copy:
    case Opcode::add: return seed;
    case Opcode::negate: return -seed;
    case Opcode::abs: return seed * (greater(a, zero) - greater(zero, a));
    case Opcode::square: return seed * (2 * a);
    case Opcode::sqrt: return seed / (2 * result);
    case Opcode::exp: return seed * result;
    case Opcode::expm1: return seed * (1 + result);
    case Opcode::log: return seed / a;
    case Opcode::log1p: return seed / (1 + a);
    case Opcode::tanh: return seed * (1 - result * result);
    case Opcode::sigmoid: return seed * (result * (1 - result));
    case Opcode::sin: return seed * elementwise(Opcode::cos, {a});
    case Opcode::cos: return -(seed * elementwise(Opcode::sin, {a}));
    case Opcode::subtract: return k == 0 ? seed : -seed;
    case Opcode::multiply: return seed * (k == 0 ? b : a);
    case Opcode::divide: return k == 0 ? seed / b : -(seed / b * result);
    case Opcode::minimum:
    case Opcode::maximum: {
      // A tie goes to the second operand, so that maximum(x, 0) is flat at 0.
      const Expr first = opcode == Opcode::maximum ? greater(a, b) : greater(b, a);
      return k == 0 ? select(first, seed, zero) : select(first, zero, seed);
    }
    case Opcode::power:
      if (k == 0) return seed * (b * elementwise(Opcode::power, {a, -1 + b}));
      return seed * (result * elementwise(Opcode::log, {select(a, a, a.like(1))}));
    case Opcode::spike: return seed * b;
    case Opcode::select: return k == 1 ? select(a, seed, zero) : select(a, zero, seed);
    default: bug("only an operation with a slope is differentiated");
  }
}

}  // namespace

constinit const Operation kElementwise{"elementwise", build, scale_by_slope, scale_by_slope, true};

bool is_differentiable(const Graph& graph, NodeId id, std::size_t k) {
  const Node& node = graph[id];
  if (node.op == Op::product) return k == 0 || graph[node.operands[1]].rate == Rate::shared;
  if (node.op != Op::elementwise) return operation(node.op).pull_back != nullptr;
  if (node.opcode == Opcode::spike) return k == 0;
  if (node.opcode == Opcode::select) return k != 0;
  const bool compares = node.opcode >= Opcode::greater && node.opcode <= Opcode::not_equal;
  return !compares && node.opcode != Opcode::detach && node.opcode != Opcode::floor;
}

Expr elementwise(Opcode opcode, std::vector<Expr> operands) {
  ensure(std::ssize(operands) == arity(opcode), "an operation has its number of operands");
  Graph& graph = *operands[0].graph;
  Node node{.op = Op::elementwise, .opcode = opcode};
  for (const Expr x : operands) {
    node.width = std::max(node.width, x->width);
    node.rate = std::max(node.rate, x->rate);
  }
  bool same_in_every_row = true;
  for (Expr& x : operands) {
    if (x->op == Op::expand) x = x.operand(0);
    if (x->width != node.width) x = repeat(x, node.width);
    same_in_every_row = same_in_every_row && x->rate == Rate::shared;
  }
  if (same_in_every_row && node.rate != Rate::shared) {
    return expand(elementwise(opcode, operands), node.rate);
  }
  if (std::ranges::all_of(operands, [](Expr x) { return x->op == Op::literal; })) {
    std::array<double, 3> numbers{};
    std::ranges::transform(operands, numbers.begin(), [](Expr x) { return x->number; });
    return literal(graph, evaluate(opcode, numbers[0], numbers[1], numbers[2]), node.width);
  }
  if ((opcode == Opcode::add || opcode == Opcode::multiply) && operands[1]->op == Op::literal) {
    std::swap(operands[0], operands[1]);
  }
  for (Expr& x : operands) {
    if (x->op != Op::literal) x = expand(x, node.rate);
  }
  if (const Expr simpler = simplify(opcode, operands)) return simpler;
  node.domain = result_domain(opcode, operands);
  for (const Expr x : operands) node.operands.push_back(x.id);
  return {&graph, graph.add(std::move(node))};
}

}  // namespace spiketrace

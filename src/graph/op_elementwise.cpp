#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"
#include "graph/delays.h"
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

/// The narrowest domain that is known to hold the result.
Domain result_domain(Opcode opcode, const std::vector<Expr>& x) {
  Domain widest = Domain::binary;
  for (std::size_t k = opcode == Opcode::select ? 1 : 0; k < x.size(); ++k) {
    widest = std::max(widest, x[k]->domain);
  }
  if (info_of(opcode).is(OpcodeInfo::kBinary)) return Domain::binary;
  switch (opcode) {
    case Opcode::floor: return std::min(widest, Domain::integer);
    case Opcode::subtract: return x[0]->is_literal(1) ? widest : std::max(widest, Domain::integer);
    case Opcode::add: return is_appended(x[0], x[1]) ? widest : std::max(widest, Domain::integer);
    case Opcode::negate:
    case Opcode::fmod:
    case Opcode::multiply_add:
    case Opcode::subtract_product: return std::max(widest, Domain::integer);
    case Opcode::copy:
    case Opcode::detach:
    case Opcode::abs:
    case Opcode::square:
    case Opcode::multiply:
    case Opcode::minimum:
    case Opcode::maximum:
    case Opcode::select: return widest;
    default: return Domain::real;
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

/// Where the derivatives in the table of opcodes are compiled. Here an opcode's name builds a node.
namespace table {

struct Builder {
  Expr operator()(auto... operands) const { return elementwise(opcode, {operands...}); }
  Opcode opcode;
};

#define SPIKETRACE_BUILDER(name, ...) [[maybe_unused]] constexpr Builder name{Opcode::name};
SPIKETRACE_OPCODES(SPIKETRACE_BUILDER)
#undef SPIKETRACE_BUILDER

/// `d` times the slope of `y` in its operand k. The Jacobian is diagonal, so this serves for both
/// directions.
Expr scale_by_slope(Expr y, std::size_t k, Expr d) {
  const auto operand = [&](int which) {
    return which < arity(y->opcode) ? y.operand(which) : Expr{};
  };
  const Expr a = operand(0);
  const Expr b = operand(1);
  [[maybe_unused]] const Expr c = operand(2);
  const Expr zero = y.like(0);
  switch (y->opcode) {
#define SPIKETRACE_CASE(name, arity, traits, formula, derivative) \
  case Opcode::name: return (derivative);
    SPIKETRACE_OPCODES(SPIKETRACE_CASE)  // NOLINT(bugprone-branch-clone): rows may agree
#undef SPIKETRACE_CASE
  }
  bug("an Opcode is one of its enumerators");
}

}  // namespace table
}  // namespace

constinit const Operation kElementwise{"elementwise", build, table::scale_by_slope,
                                       table::scale_by_slope, true};

bool is_differentiable(const Graph& graph, NodeId id, std::size_t k) {
  const Node& node = graph[id];
  if (node.op == Op::product) return k == 0 || graph[node.operands[1]].rate == Rate::shared;
  if (node.op == Op::delay) return k != delay_operand::kStarted && k != delay_operand::kLags;
  if (node.op != Op::elementwise) return operation(node.op).pull_back != nullptr;
  if (node.opcode == Opcode::spike) return k == 0;
  if (node.opcode == Opcode::select) return k != 0;
  return !info_of(node.opcode).is(OpcodeInfo::kFlat);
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

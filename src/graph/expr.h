#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

// The compiler's way to write graph code. Each builder checks its operands and simplifies.
namespace spiketrace {

struct Expr {
  Graph* graph = nullptr;
  NodeId id = -1;

  /// False stands for a derivative that is zero by structure.
  explicit operator bool() const { return graph != nullptr; }
  const Node* operator->() const { return &(*graph)[id]; }
  Expr operand(std::size_t k) const { return {graph, (*this)->operands[k]}; }
  /// A literal as wide as this.
  Expr like(double number) const;
};

Expr literal(Graph& graph, double number, std::int64_t width);
/// `values` is float64.
Expr constant(Graph& graph, const Tensor& values);
Expr port(Graph& graph, std::string name, Rate rate, std::int64_t width,
          Domain domain = Domain::real);
Expr carried(Graph& graph, std::int64_t recurrence, std::int64_t width,
             Domain domain = Domain::real);

/// Operands of width 1 are repeated, and shared ones expanded, to match the others.
Expr elementwise(Opcode opcode, std::vector<Expr> operands);
/// Leaves alone a value that has this rate already.
Expr expand(Expr x, Rate rate);
Expr view(Expr x, const Strided& layout);
/// A value of width 1, `width` times.
Expr repeat(Expr x, std::int64_t width);
/// The node of width 1 that this one repeats, in every row or in each its own; or else -1.
NodeId repeated_node(const Graph& graph, NodeId id);
/// The inverse of repeat, which takes a literal too. False if x's entries may differ.
Expr repeated_number(Expr x);
Expr fold(Opcode opcode, Expr x, const Strided& layout, std::int64_t width);
/// A dense matrix is shared. One with a connection is its weights, or the literal 1 if it has none.
Expr product(Expr x, Expr matrix, std::int64_t inner, const Connection& connection = {});
/// The gradient of the matrix of the product `site`, for the input x and the cotangent g.
Expr outer(Expr x, Expr g, Expr site);
Expr total(Expr x);

/// `node` on other operands, which may be in another graph. It must not be a leaf.
Expr rebuild(const Node& node, const std::vector<Expr>& operands);

inline Expr select(Expr condition, Expr a, Expr b) {
  return elementwise(Opcode::select, {condition, a, b});
}
inline Expr operator-(Expr a) { return elementwise(Opcode::negate, {a}); }
inline Expr operator+(Expr a, Expr b) { return elementwise(Opcode::add, {a, b}); }
inline Expr operator-(Expr a, Expr b) { return elementwise(Opcode::subtract, {a, b}); }
inline Expr operator*(Expr a, Expr b) { return elementwise(Opcode::multiply, {a, b}); }
inline Expr operator/(Expr a, Expr b) { return elementwise(Opcode::divide, {a, b}); }
inline Expr operator+(double a, Expr b) { return b.like(a) + b; }
inline Expr operator-(double a, Expr b) { return b.like(a) - b; }
inline Expr operator*(double a, Expr b) { return b.like(a) * b; }

/// Adds to a sum. Either may be zero by structure.
inline void accumulate(Expr& sum, Expr term) {
  if (term) sum = sum ? sum + term : term;
}

/// Whether x holds only zeros and ones, or copies of parameters and of finite constants.
bool is_surely_finite(Expr x);
/// Whether the operation's slopes are finite whatever its operands, NaN included.
inline bool has_bounded_slope(Opcode opcode) {
  return !is_costly(opcode) && opcode != Opcode::multiply && opcode != Opcode::square &&
         opcode != Opcode::spike;
}

/// The operands of a tree of additions, from left to right.
std::vector<Expr> terms_of(Expr sum);

/// Whether x is another value with zeros before and after it, as a term of a concatenation is.
inline bool is_placed_part(Expr x) {
  return x->op == Op::fold && x->opcode == Opcode::add && x->layout.strides == Dims{1};
}

}  // namespace spiketrace

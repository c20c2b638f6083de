#include "graph/operation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/fail.h"

namespace spiketrace {
namespace {

Domain domain_of(double number) {
  if (number == 0 || number == 1) return Domain::binary;
  return std::isfinite(number) && number == std::floor(number) ? Domain::integer : Domain::real;
}

Expr leaf(Graph& graph, Node node) {
  ensure(node.width > 0 && node.width <= kMaxElements, "a value has a positive, bounded width");
  return {&graph, graph.add(std::move(node))};
}

}  // namespace

const Operation& operation(Op op) {
  // In the order of Op. Saved graphs hold these names.
  static const auto kOperations = std::to_array<Operation>(
      {{"literal"}, {"constant"}, {"port"},   {"carried"},    {"last"},      kElementwise,
       kExpand,     kView,        kFold,      kProduct,       {"outer"},     kTotal,
       kPlastic,    kNoise,       kDelay,     {"delay_back"}, {"delay_sum"}, {"remember"},
       {"trace"},   {"bits"},     {"splice"}, {"unpack"},     {"panels"},    {"patch_back"},
       {"pool"},    {"unpool"}});
  return kOperations.at(static_cast<std::size_t>(op));
}

bool passes_derivative(const Graph& graph, NodeId id, NodeId operand) {
  const std::vector<NodeId>& operands = graph[id].operands;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (operands[k] == operand && is_differentiable(graph, id, k)) return true;
  }
  return false;
}

bool is_surely_finite(Expr x) {
  while (x->op == Op::view || x->op == Op::expand) x = x.operand(0);
  if (x->op == Op::literal) return std::isfinite(x->number);
  if (x->op == Op::constant) {
    const Tensor& values = x.graph->constants()[x->index];
    return std::ranges::all_of(values.values<double>(), [](double v) { return std::isfinite(v); });
  }
  return x->domain == Domain::binary || (x->op == Op::port && x->rate == Rate::shared);
}

Expr rebuild(const Node& node, const std::vector<Expr>& operands) {
  const auto build = operation(node.op).build;
  ensure(build != nullptr && !operands.empty(), "only an operation with operands is rebuilt");
  return build(node, operands);
}

Expr Expr::like(double number) const { return literal(*graph, number, (*this)->width); }

Expr literal(Graph& graph, double number, std::int64_t width) {
  return leaf(graph, {.domain = domain_of(number), .width = width, .number = number});
}

Expr constant(Graph& graph, const Tensor& values) {
  const auto numbers = values.values<double>();
  ensure(!numbers.empty(), "a constant has elements");
  if (std::ranges::all_of(numbers, [&](double number) { return number == numbers[0]; })) {
    return literal(graph, numbers[0], values.size());
  }
  return leaf(graph, {.op = Op::constant,
                      .domain = domain_of(*std::ranges::max_element(numbers, {}, domain_of)),
                      .width = values.size(),
                      .index = graph.add_constant(values)});
}

Expr port(Graph& graph, std::string name, Rate rate, std::int64_t width, Domain domain) {
  return leaf(
      graph,
      {.op = Op::port, .rate = rate, .domain = domain, .width = width, .name = std::move(name)});
}

Expr carried(Graph& graph, std::int64_t recurrence, std::int64_t width, Domain domain) {
  return leaf(graph, {.op = Op::carried,
                      .rate = Rate::step,
                      .domain = domain,
                      .width = width,
                      .index = recurrence});
}

std::vector<Expr> terms_of(Expr sum) {
  // Sums can share their halves, and would then unfold exponentially.
  constexpr std::size_t kMostTerms = 256;
  std::vector<Expr> terms;
  for (std::vector<Expr> open{sum}; !open.empty();) {
    const Expr next = open.back();
    open.pop_back();
    if (next->is(Opcode::add) && terms.size() + open.size() < kMostTerms) {
      open.push_back(next.operand(1));
      open.push_back(next.operand(0));
    } else {
      terms.push_back(next);
    }
  }
  return terms;
}

}  // namespace spiketrace

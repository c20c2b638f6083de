#include "compiler/rules/many_tangents.h"

#include "base/fail.h"
#include "graph/operation.h"

namespace spiketrace {

std::int64_t checked_tangents(double count) {
  if (count > kMaxTangents) {
    fail(
        "this scope needs {:.3g} numbers in one trace of one sample, past the limit of {}; make "
        "the recurrence sparse or smaller, or choose d_rtrl or uoro",
        count, kMaxTangents);
  }
  return static_cast<std::int64_t>(count);
}

Expr DenseTangents::tile(Expr x) const {
  checked_tangents(static_cast<double>(count_) * x->width);
  return view(x, {{count_, x->width}, {0, 1}});
}

Expr DenseTangents::operator()(Expr node, std::size_t k, Expr tangents) const {
  const Node attributes = (*node.graph)[node.id];
  const Operation& kind = operation(attributes.op);
  const std::int64_t width = checked_tangents(static_cast<double>(count_) * attributes.width);
  if (attributes.op == Op::elementwise)
    return tile(kind.push_forward(node, k, node.like(1))) * tangents;
  if (attributes.op == Op::product) return kind.push_forward(node, k, tangents);
  Strided layout = attributes.layout;
  layout.dims.insert(layout.dims.begin(), count_);
  layout.strides.insert(layout.strides.begin(),
                        attributes.op == Op::view ? node.operand(0)->width : attributes.width);
  if (attributes.op == Op::view) return view(tangents, layout);
  const Expr shares = kind.pull_back(node, k, node.like(1));
  return fold(Opcode::add, tile(shares) * tangents, layout, width);
}

Expr route(Expr x, const std::vector<std::uint32_t>& from, const std::vector<std::uint32_t>& to,
           std::int64_t width, Expr weights) {
  const Connection connection{
      .wiring = std::make_shared<Wiring>(x->width, width, group_by_row(x->width, from, to)),
      .weighted = static_cast<bool>(weights)};
  return product(x, weights ? weights : literal(*x.graph, 1, 1), connection.inputs(), connection);
}

}  // namespace spiketrace

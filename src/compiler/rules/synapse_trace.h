#pragma once

#include <string>
#include <vector>

#include "graph/delays.h"
#include "graph/expr.h"

namespace spiketrace {

/// The operands of an Op::trace node, whose value is what the traces on entry add to the gradient.
/// kernel::SynapseTrace gives the arithmetic.
struct SynapseTrace {
  /// The port that holds the traces, and is updated in place.
  std::string name;
  /// The product whose matrix is traced.
  Expr site;
  std::vector<Expr> signals;
  std::vector<Expr> decays;
  std::vector<Expr> injections;

  /// The operands are x, the signals, the decays and the injections. `layout.dims` counts the three
  /// lists.
  Expr add_node() const {
    if (site->op == Op::delay) return delay_sum(site, name, signals, decays, injections);
    Node node{.op = Op::trace,
              .width = site.operand(1)->width,
              .operands = {site->operands[0]},
              .inner = site->inner,
              .name = name,
              .connection = site->connection};
    for (const std::vector<Expr>* list : {&signals, &decays, &injections}) {
      node.layout.dims.push_back(std::ssize(*list));
      for (const Expr operand : *list) node.operands.push_back(operand.id);
    }
    return {site.graph, site.graph->add(node)};
  }
};

}  // namespace spiketrace

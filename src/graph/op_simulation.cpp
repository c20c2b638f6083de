// The operations that only simulate, and have no derivative.

#include "base/fail.h"
#include "graph/operation.h"

namespace spiketrace {

constinit const Operation kPlastic{
    "plastic", [](const Node& attributes, const std::vector<Expr>& x) {
      const Connection connection = attributes.connection;
      ensure(connection && x.size() == 5 && x[0]->width == connection.wiring->stored() &&
                 x[1]->width == connection.inputs() && x[2]->width == connection.outputs() &&
                 x[3]->op == Op::literal && x[4]->op == Op::literal && x[3]->number <= x[4]->number,
             "plasticity has weights, spikes, a trace and two bounds");
      Node node{
          .op = Op::plastic, .rate = Rate::step, .width = x[0]->width, .connection = connection};
      for (std::size_t k = 0; k < x.size(); ++k)
        node.operands.push_back((k < 3 ? expand(x[k], Rate::step) : x[k]).id);
      return Expr{x[0].graph, x[0].graph->add(node)};
    }};

constinit const Operation kNoise{
    "noise", [](const Node& attributes, const std::vector<Expr>& x) {
      ensure(x.size() == 1 && x[0]->op == Op::port && x[0]->rate == Rate::step &&
                 x[0]->width == kNoiseKeyWidth && attributes.width > 0 &&
                 attributes.width <= kMaxNeurons,
             "noise comes from a key, and has a bounded width");
      return Expr{x[0].graph, x[0].graph->add({.op = Op::noise,
                                               .rate = Rate::step,
                                               .width = attributes.width,
                                               .operands = {x[0].id},
                                               .index = attributes.index})};
    }};

}  // namespace spiketrace

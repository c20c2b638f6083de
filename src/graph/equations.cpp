// With A the slope of the rate f in its own state x, the equation dx/dt = f + A (x - x_now) has the
// solution x_now + dt f (exp(A dt) - 1) / (A dt).

#include "spiketrace/graph/equations.h"

#include <cmath>
#include <set>

#include "base/fail.h"
#include "graph/broadcast.h"
#include "graph/derivatives.h"
#include "graph/operation.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"

namespace spiketrace {
namespace {

Expr slope_in(Expr x, Expr rate) {
  Graph& graph = *x.graph;
  const auto is_followed = [&](NodeId id, NodeId) {
    return operation(graph[id].op).is_local && !graph[id].is(Opcode::spike);
  };
  Derivatives one;
  one.add(x.id, x.like(1));
  const Expr slope = push_forward(graph, rate.id + 1, one, is_followed)[rate.id];
  return slope ? slope : x.like(0);
}

}  // namespace

void exponential_euler(const std::vector<Equation>& equations, double dt) {
  if (!(std::isfinite(dt) && dt > 0)) fail("exponential_euler: dt is {}; give a positive time", dt);
  const Composite composite;
  Tracer& tracer = Tracer::active();
  std::set<NodeId> stepped;
  std::vector<Value> new_values;
  for (const auto& [state, rate] : equations) {
    const Value x = state.value();
    const Expr now = tracer.unwrap(x);
    if (now->rate != Rate::step || !stepped.insert(now.id).second) {
      fail(
          "exponential_euler: the State made at {} has two equations, or has just been set to a "
          "number or to another state; give each one equation, and set it afterwards",
          state.location().str());
    }
    const std::optional<Expr> fitted = broadcast_onto(rate, {x.dims(), true});
    if (!fitted) {
      fail("exponential_euler: the State made at {} has shape {}, and its rate {}; make them agree",
           state.location().str(), x.shape().str(), rate.shape().str());
    }
    const Value slope = tracer.wrap(slope_in(now, *fitted), x.dims(), true);
    new_values.push_back(x + dt * exprel(dt * slope) * rate);
  }
  for (std::size_t k = 0; k < equations.size(); ++k) equations[k].state.set(new_values[k]);
}

}  // namespace spiketrace

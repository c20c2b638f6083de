#include "graph/delays.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "graph/operation.h"
#include "graph/trace.h"
#include "spiketrace/events/connectivity.h"

namespace spiketrace {
namespace {

/// x, followed by the first `count` entries of `past`.
Expr followed_by(Expr x, Expr past, std::int64_t count) {
  const std::int64_t width = x->width + count;
  return fold(Opcode::add, x, {{x->width}, {1}}, width) +
         fold(Opcode::add, view(past, {{count}, {1}}), {{count}, {1}, x->width}, width);
}

Expr next_past(Expr x, Expr past) {
  return expand(followed_by(x, past, past->width - x->width), Rate::step);
}

Expr build_delay(const Node& /*attributes*/, const std::vector<Expr>& operands) {
  using namespace delay_operand;
  const bool has_taps = operands.size() == kTaps + 1;
  ensure(has_taps || operands.size() == kTaps, "a delay has four operands, or five with its taps");
  const std::int64_t inputs = operands[kInput]->width;
  const Expr past = operands[kPast];
  const Expr lags = operands[kLags];
  ensure(past->op == Op::carried && past->width % inputs == 0 && past->width > inputs &&
             operands[kStarted]->width == 1 && lags->rate == Rate::shared,
         "a delay has a past of whole rows, and shared lags");
  ensure(has_taps ? lags->width % inputs == 0 && operands[kTaps]->width == 2 * lags->width &&
                        operands[kTaps]->rate == Rate::shared
                  : lags->width == inputs,
         "a delay has a lag for each source, or one and two taps for each synapse");
  Node node{.op = Op::delay,
            .rate = Rate::step,
            .width = has_taps ? lags->width / inputs : inputs,
            .inner = inputs};
  for (const Expr operand : operands) node.operands.push_back(operand.id);
  return {past.graph, past.graph->add(node)};
}

/// The operands that all the readings of one line share. Sets its states.
std::vector<Expr> advance_line(const Value& x, const State& past, const State& started) {
  Tracer& tracer = Tracer::active();
  const Expr now = tracer.unwrap_rows(x);
  const Expr before = tracer.unwrap(past.value());
  if (tracer.guard || before->op != Op::carried) {
    fail(
        "the delays made at {} are used in a branch, or twice in one step; use them once at every "
        "step",
        past.location().str());
  }
  std::vector<Expr> operands{now, before, tracer.unwrap(started.value())};
  past.set(tracer.wrap(next_past(now, before), past.dims(), true));
  started.set(1);
  return operands;
}

bool is_read_only_by_its_line(const Graph& graph, const StepState& past) {
  bool is_private = true;
  graph.for_each_reader(past.next, [&](NodeId) { is_private = false; });
  const std::vector<bool> shifts = graph.needed_by({past.next});
  graph.for_each_reader(past.previous, [&](NodeId reader) {
    is_private = is_private && (graph[reader].op == Op::delay || shifts[reader]);
  });
  return is_private;
}

/// In a window of one step, no other row is read, and ordinary operations are faster.
Expr back_within_one_step(Expr delay, Expr cotangent, bool wraps) {
  const Expr lags = delay.operand(delay_operand::kLags);
  const Expr is_immediate = elementwise(Opcode::equal, {lags, lags.like(0)});
  const Expr takes_all =
      wraps ? delay.operand(delay_operand::kStarted) : literal(*lags.graph, 0, 1);
  const Expr none = cotangent.like(0);
  const Expr for_all = select(takes_all, cotangent, none);
  const Expr for_immediate = select(takes_all, none, cotangent);
  if (!delay->applies_matrix()) return for_all + is_immediate * for_immediate;

  const std::int64_t inputs = delay->inner;
  const std::int64_t outputs = delay->width;
  const auto tap = [&](std::int64_t a) { return one_tap(delay.operand(delay_operand::kTaps), a); };
  const auto through = [&](Expr g, Expr matrix) {
    return product(g, view(matrix, {{outputs, inputs}, {1, outputs}}), outputs);
  };
  return through(for_all, tap(0) + tap(1)) + through(for_immediate, is_immediate * tap(0));
}

}  // namespace

constinit const Operation kDelay{
    "delay", build_delay,
    [](Expr, std::size_t, Expr) -> Expr { bug("no rule takes tangents through a delay"); },
    [](Expr result, std::size_t k, Expr cotangent) {
      ensure(k == delay_operand::kTaps, "only a rule knows how far back a delay's credit goes");
      return delay_sum(result, "", {}, {}, {cotangent});
    }};

std::vector<Value> read_delayed(const Value& x, const State& past, const State& started,
                                const std::vector<Value>& lags) {
  Tracer& tracer = Tracer::active();
  std::vector<Expr> operands = advance_line(x, past, started);
  operands.emplace_back();
  std::vector<Value> readings;
  for (const Value& own : lags) {
    operands.back() = tracer.unwrap(own);
    readings.push_back(tracer.wrap(build_delay({}, operands), x.dims(), true));
  }
  return readings;
}

Value delayed_product(const Value& x, const State& past, const State& started, const Value& lags,
                      const Value& taps) {
  Tracer& tracer = Tracer::active();
  std::vector<Expr> operands = advance_line(x, past, started);
  operands.insert(operands.end(), {tracer.unwrap(lags), tracer.unwrap(taps)});
  return tracer.wrap(build_delay({}, operands), {lags.dims().back()}, true);
}

Expr one_tap(Expr taps, std::int64_t a) {
  const std::int64_t size = taps->width / 2;
  const auto half = [&](std::int64_t k) { return Strided{{size}, {1}, k * size}; };
  const auto fills_half = [&](Expr term, std::int64_t k) {
    return term->op == Op::fold && term->opcode == Opcode::add && term->layout == half(k);
  };
  for (std::size_t k = 0; taps->is(Opcode::add) && k < 2; ++k) {
    if (fills_half(taps.operand(k), a) && fills_half(taps.operand(1 - k), 1 - a))
      return taps.operand(k).operand(0);
  }
  return view(taps, half(a));
}

NodeId delay_reading(const Graph& graph, NodeId previous) {
  NodeId found = -1;
  graph.for_each_reader(previous, [&](NodeId reader) {
    const Node& node = graph[reader];
    if (node.op == Op::delay && node.operands[delay_operand::kPast] == previous) found = reader;
  });
  return found;
}

void check_delay_lines(const Step& step) {
  std::optional<Graph> scratch;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (step.graph[id].op != Op::delay) continue;
    if (!scratch) scratch = step.graph;
    const Expr delay{&*scratch, id};
    const Expr past = delay.operand(delay_operand::kPast);
    const StepState& state = step.states[past->index];
    const bool is_shifted = next_past(delay.operand(delay_operand::kInput), past).id == state.next;
    if (!is_shifted || state.packed || state.trace || !is_read_only_by_its_line(step.graph, state))
      fail("the state '{}' belongs to its delays; leave it to them, or use History", state.path);
  }
}

Expr delay_back(Expr delay, Expr cotangent, std::int64_t window, bool wraps) {
  if (window == 1) return back_within_one_step(delay, cotangent, wraps);
  const Expr rows = expand(cotangent, Rate::step);
  Node node{.op = Op::delay_back,
            .rate = Rate::step,
            .width = delay->inner,
            .operands = delay->operands,
            .number = wraps && window > 0 ? 1.0 : 0.0,
            .index = window};
  node.operands[delay_operand::kInput] = rows.id;
  return {delay.graph, delay.graph->add(node)};
}

Expr delay_sum(Expr delay, const std::string& name, const std::vector<Expr>& signals,
               const std::vector<Expr>& decays, const std::vector<Expr>& injections) {
  Node node{.op = Op::delay_sum,
            .width = delay.operand(delay_operand::kTaps)->width,
            .operands = delay->operands,
            .inner = delay->inner,
            .name = name};
  node.operands.pop_back();
  for (const std::vector<Expr>* list : {&signals, &decays, &injections}) {
    node.layout.dims.push_back(std::ssize(*list));
    for (const Expr operand : *list) node.operands.push_back(operand.id);
  }
  return {delay.graph, delay.graph->add(node)};
}

Expr with_fixed_delays(Expr x, Expr past, const std::vector<double>& lags,
                       const std::vector<double>& taps) {
  const std::int64_t inputs = x->width;
  const std::int64_t synapses = std::ssize(lags);
  const std::int64_t outputs = taps.empty() ? inputs : synapses / inputs;
  const std::int64_t rows = past->width / inputs;
  std::vector<std::int64_t> sources, targets;
  std::vector<double> weights;
  const auto connect = [&](double lag, std::int64_t i, std::int64_t j, double weight) {
    if (weight == 0) return;
    sources.push_back(std::llround(std::fmin(std::fmax(lag, 0), rows)) * inputs + i);
    targets.push_back(j);
    weights.push_back(weight);
  };
  for (std::int64_t s = 0; s < synapses; ++s) {
    if (taps.empty()) connect(lags[s], s, s, 1);
    for (std::int64_t a = 0; !taps.empty() && a < 2; ++a)
      connect(lags[s] + a, s / outputs, s % outputs, taps[a * synapses + s]);
  }
  if (weights.empty()) return expand(literal(*x.graph, 0, outputs), Rate::step);
  const Dims count{std::ssize(weights)};
  const Connectivity matrix =
      Connectivity::coordinates(Tensor::from(count, weights), Tensor::from(count, sources),
                                Tensor::from(count, targets), {inputs + past->width, outputs});
  return product(followed_by(x, past, past->width), constant(*x.graph, matrix.weights()),
                 matrix.shape()[0], matrix.connection());
}

}  // namespace spiketrace

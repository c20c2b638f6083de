#include "learn/oracle.h"

#include <cmath>

#include "learn/evaluator.h"

namespace spiketrace::test {
namespace {

Row to_row(const Tensor& values) {
  const std::vector<double> numbers = values.to_doubles();
  return {numbers.data(), numbers.size()};
}

/// One sample's sequence. A trace is held as its product with the direction, one row a state.
class SampleOracle {
 public:
  SampleOracle(const TraceGraph& traced, const Step& step, RowsByNode parameters,
               RowsByNode direction)
      : step_(step),
        rule_(traced.rule),
        leaves_(std::move(parameters)),
        direction_(std::move(direction)) {
    std::vector<NodeId> roots = step.results();
    for (const StepState& state : step.states) {
      leaves_[state.previous] = to_row(state.initial);
      roots.push_back(state.previous);
    }
    needed_ = step.graph.needed_by(roots);
    for (const Group& group : traced.groups) {
      for (const NodeId site : group.sites) {
        if (!step.graph.needed_by({step.graph[site].operands.back()})[direction_.begin()->first])
          continue;
        const bool factorized = rule_.name == "pp_prop" && step.graph[site].op == Op::product;
        const Row zeros(step.graph[site].width);
        traces_.push_back({&group, site, factorized, std::vector(group.states.size(), zeros),
                           Row(step.graph[step.graph[site].operands[0]].width)});
      }
    }
  }

  OracleResult advance(const Row& input, const Row& target, double weight) {
    for (NodeId id = 0; id < step_.graph.size(); ++id) {
      const std::string& port = step_.graph[id].name;
      if (port == ports::kInput) leaves_[id] = input;
      if (port == ports::kTarget) leaves_[id] = target;
      if (port == ports::kWeight) leaves_[id] = {weight};
    }
    const Evaluator now(step_.graph, needed_, leaves_);
    const std::vector<Row> direct = now.tangents(direction_);
    const bool windowed = rule_.window || rule_.name == "bptt";
    double slope = windowed ? window_slope(now, direct) : direct[step_.loss->value][0];
    ++steps_;
    for (Trace& trace : traces_) {
      const double added =
          trace.factorized ? step_pp_prop(now, direct, trace) : step_d_rtrl(now, direct, trace);
      if (!windowed) slope += added;
    }
    for (const StepState& state : step_.states) leaves_[state.previous] = now[state.next];
    return {weight * now[step_.loss->value][0], weight * slope};
  }

 private:
  struct Trace {
    const Group* group;
    NodeId site;
    bool factorized;
    /// e, or under pp_prop ef.
    std::vector<Row> states;
    /// ex
    Row inputs;
  };

  const StepState& state(const Trace& trace, std::size_t a) const {
    return step_.states[trace.group->states[a]];
  }
  double correction() const { return std::max(1 - std::pow(*rule_.decay, steps_), 1e-8); }

  /// What the direction does to the site's output, for this input.
  Row drive(const std::vector<Row>& direct, NodeId site, const Row& input) const {
    const Node& node = step_.graph[site];
    return node.op == Op::expand ? direct[site]
                                 : multiply_matrix(input, direct[node.operands[1]], node);
  }

  /// (decay D e + F injected) at every node of the update, and so at the new states.
  std::vector<Row> propagate(const Evaluator& now, const Trace& trace, double decay,
                             const Row& injected) const {
    RowsByNode given{{trace.site, injected}};
    for (std::size_t a = 0; a < trace.states.size(); ++a)
      given[state(trace, a).previous] = decay * trace.states[a];
    return now.tangents(given, true);
  }

  /// L times a change in the group, times `factor`.
  double contract(const Evaluator& now, const Trace& trace, const std::vector<Row>& change,
                  const Row& factor) const {
    RowsByNode given;
    for (const NodeId id : trace.group->update) given[id] = change[id] * factor;
    return now.tangents(given)[step_.loss->value][0];
  }

  /// Advances the trace. Returns its contraction with L, less this step's own part, which the
  /// same-step gradient has counted already.
  double step_trace(const Evaluator& now, Trace& trace, double decay, const Row& injected,
                    const Row& factor, const Row& own) {
    const std::vector<Row> change = propagate(now, trace, decay, injected);
    const Row ones(1.0, own.size());
    const double added = contract(now, trace, change, factor) -
                         contract(now, trace, propagate(now, trace, 0, own), ones);
    for (std::size_t a = 0; a < trace.states.size(); ++a)
      trace.states[a] = change[state(trace, a).next];
    return added;
  }

  double step_d_rtrl(const Evaluator& now, const std::vector<Row>& direct, Trace& trace) {
    const Row own = drive(direct, trace.site, now[step_.graph[trace.site].operands[0]]);
    return step_trace(now, trace, 1, own, Row(1.0, own.size()), own);
  }

  double step_pp_prop(const Evaluator& now, const std::vector<Row>& direct, Trace& trace) {
    const double decay = *rule_.decay;
    const Row& x = now[step_.graph[trace.site].operands[0]];
    trace.inputs = decay * trace.inputs + x;
    const Row own = drive(direct, trace.site, x);
    return step_trace(now, trace, decay, Row(1 - decay, own.size()),
                      drive(direct, trace.site, trace.inputs) / correction(), own);
  }

  /// Exact differentiation through the window, from the traces as they stood at its start.
  double window_slope(const Evaluator& now, const std::vector<Row>& direct) {
    if (steps_ == 0 || (rule_.window && steps_ % *rule_.window == 0)) {
      in_window_ = direction_;
      for (const StepState& s : step_.states) in_window_[s.previous] = Row(s.initial.size());
      for (const Trace& trace : traces_) {
        for (std::size_t a = 0; a < trace.states.size(); ++a) {
          Row entry = trace.states[a];
          if (trace.factorized) entry *= drive(direct, trace.site, trace.inputs) / correction();
          in_window_[state(trace, a).previous] += entry;
        }
      }
    }
    const std::vector<Row> change = now.tangents(in_window_);
    for (const StepState& s : step_.states) in_window_[s.previous] = change[s.next];
    return change[step_.loss->value][0];
  }

  const Step& step_;
  const Rule& rule_;
  RowsByNode leaves_, direction_, in_window_;
  std::vector<bool> needed_;
  std::vector<Trace> traces_;
  std::int64_t steps_ = 0;
};

}  // namespace

double dot(const Tensor& a, const Tensor& b) { return (to_row(a) * to_row(b)).sum(); }

OracleResult oracle(const TraceGraph& traced, const Step& step, const Problem& problem,
                    const std::string& path, const Tensor& direction) {
  RowsByNode parameters, tangent;
  for (const StepParameter& parameter : step.parameters) {
    parameters[parameter.node] = to_row(problem.parameters.at(parameter.path));
    if (parameter.path == path) tangent[parameter.node] = to_row(direction);
  }
  const std::size_t steps = problem.inputs.dims()[0], samples = problem.inputs.dims()[1];
  const Row inputs = to_row(problem.inputs), targets = to_row(problem.targets);
  const Row mask = problem.mask.size() > 0 ? to_row(problem.mask) : Row(1.0, steps * samples);
  OracleResult total;
  for (std::size_t b = 0; b < samples; ++b) {
    SampleOracle sample(traced, step, parameters, tangent);
    for (std::size_t row = b; row < steps * samples; row += samples) {
      const auto of = [&](const Row& all) -> Row {
        const std::size_t width = all.size() / (steps * samples);
        return all[std::slice(row * width, width, 1)];
      };
      const OracleResult one = sample.advance(of(inputs), of(targets), mask[row]);
      total.loss += one.loss;
      total.slope += one.slope;
    }
  }
  return total;
}

}  // namespace spiketrace::test

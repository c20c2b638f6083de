#include "learn/oracle.h"

#include <cmath>

#include "compiler/analysis/recurrence.h"
#include "compiler/rules/axes.h"
#include "compiler/rules/feedback.h"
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
  SampleOracle(const Analysis& analysis, const Step& step, RowsByNode parameters,
               RowsByNode direction)
      : analysis_(analysis),
        step_(step),
        rule_(analysis.rule.axes()),
        leaves_(std::move(parameters)),
        direction_(std::move(direction)) {
    std::vector<NodeId> roots = step.results();
    for (const StepState& state : step.states) {
      leaves_[state.previous] = to_row(state.initial);
      roots.push_back(state.previous);
    }
    needed_ = step.graph.needed_by(roots);
    if (rule_.signal == RuleAxes::Signal::random_feedback) {
      for (const auto& [id, matrix] : random_feedback(step, rule_.feedback_seed))
        feedback_[id] = to_row(matrix);
    }
    for (const Group& group : analysis.groups) {
      for (const NodeId site : group.sites) {
        if (step.graph.needed_by({step.graph[site].operands.back()})[direction_.begin()->first])
          add_traces(group, site);
      }
    }
  }

  OracleResult advance(const Row& input, const Row& target, double weight, bool is_last) {
    for (NodeId id = 0; id < step_.graph.size(); ++id) {
      const std::string& port = step_.graph[id].name;
      if (port == ports::kInput) leaves_[id] = input;
      if (port == ports::kTarget) leaves_[id] = target;
      if (port == ports::kWeight) leaves_[id] = {weight};
    }
    const Evaluator now(step_.graph, needed_, leaves_);
    const std::vector<Row> direct = now.tangents(direction_);
    const bool windowed = rule_.window || rule_.is_bptt;
    double slope = windowed         ? window_slope(now, direct)
                   : is_modulated() ? 0
                                    : loss_slope(now, direction_);
    ++steps_;
    for (Trace& trace : traces_) {
      const double added = step_trace(now, direct, trace);
      if (!windowed) slope += added;
    }
    for (const StepState& state : step_.states) leaves_[state.previous] = now[state.next];
    return {weight * now[step_.loss->value][0], weight * slope + (is_last ? 0 : synthetic_slope())};
  }

 private:
  struct Trace {
    const Group* group;
    NodeId site;
    bool factorized;
    /// 1 at the neurons whose synapses it is for, and at those that it is kept at.
    Row driven, kept;
    /// e, or under pp_prop ef.
    std::vector<Row> states;
    /// ex
    Row inputs;
    /// Under e-prop, for each spike.
    RowsByNode filtered;
  };

  /// UORO's mean is the trace that is kept everywhere.
  void add_traces(const Group& group, NodeId site) {
    const Node& node = step_.graph[site];
    const Row zeros(node.width), ones(1.0, node.width);
    Trace trace{
        &group,
        site,
        rule_.factorization == RuleAxes::Factorization::io_factorized && node.op == Op::product,
        ones,
        ones,
        std::vector(group.states.size(), zeros),
        Row(step_.graph[node.operands[0]].width)};
    for (const NodeId spike : group.spikes) trace.filtered[spike] = zeros;
    const bool is_coupled = rule_.scope == RuleAxes::Scope::coupled &&
                            rule_.factorization != RuleAxes::Factorization::random_projection;
    const std::optional<NodeId> sparse =
        rule_.scope == RuleAxes::Scope::sparse_n ? sparse_recurrence(step_, group) : std::nullopt;
    if (!is_coupled && !sparse) return traces_.push_back(trace);
    for (std::int64_t j = 0; j < node.width; ++j) {
      trace.driven = zeros;
      trace.driven[j] = 1;
      trace.kept = trace.driven;
      for (std::int64_t hop = 1; sparse && hop < rule_.order; ++hop) {
        const Node& recurrence = step_.graph[*sparse];
        const Row reached = multiply_matrix(
            trace.kept, Row(1.0, step_.graph[recurrence.operands[1]].width), recurrence);
        trace.kept[reached != 0.0] = 1;
      }
      traces_.push_back(trace);
    }
  }

  const StepState& state(const Trace& trace, std::size_t a) const {
    return step_.states[trace.group->states[a]];
  }
  double correction() const { return std::max(1 - std::pow(rule_.decay, steps_), 1e-8); }
  bool is_modulated() const { return rule_.signal == RuleAxes::Signal::modulatory; }
  double loss_slope(const Evaluator& now, const RowsByNode& given) const {
    return now.tangents(given, false, feedback_)[step_.loss->value][0];
  }

  /// What the direction does to the site's output, for this input.
  Row drive(const std::vector<Row>& direct, NodeId site, const Row& input) const {
    const Node& node = step_.graph[site];
    return node.op == Op::expand ? direct[site]
                                 : multiply_matrix(input, direct[node.operands[1]], node);
  }

  /// F injected, at every node of the update and so at the new states.
  static std::vector<Row> inject(const Evaluator& now, const Trace& trace, const Row& injected) {
    return now.tangents({{trace.site, injected * trace.driven}}, true);
  }

  /// decay D e + F injected, likewise.
  std::vector<Row> propagate(const Evaluator& now, const Trace& trace, double decay,
                             const Row& injected) const {
    std::vector<Row> change = inject(now, trace, injected);
    RowsByNode old;
    for (std::size_t a = 0; a < trace.states.size(); ++a) {
      old[state(trace, a).previous] = decay * trace.states[a];
      if (rule_.recursion == RuleAxes::Recursion::scalar_leak)
        change[state(trace, a).next] += rule_.decay * trace.states[a];
    }
    if (rule_.recursion != RuleAxes::Recursion::jacobian) return change;
    const std::vector<Row> carried = now.tangents(old, rule_.scope == RuleAxes::Scope::diagonal);
    for (NodeId id = 0; id < step_.graph.size(); ++id) {
      if (carried[id].size() == trace.kept.size()) change[id] += carried[id] * trace.kept;
    }
    return change;
  }

  /// L times a change in the group, times `factor`.
  double contract(const Evaluator& now, const Trace& trace, const std::vector<Row>& change,
                  const Row& factor) const {
    RowsByNode given;
    for (const NodeId id : trace.group->update) given[id] = change[id] * factor;
    if (!is_modulated()) return loss_slope(now, given);
    double sum = 0;
    for (std::size_t a = 0; a < trace.states.size(); ++a) sum += given[state(trace, a).next].sum();
    return now[step_.loss->value][0] * sum;
  }

  /// Advances e-prop's filters, and returns what their past adds.
  double filter(const Evaluator& now, Trace& trace, const std::vector<Row>& change) const {
    double added = 0;
    for (auto& [spike, filtered] : trace.filtered) {
      RowsByNode given;
      for (const NodeId id : trace.group->update) given[id] = Row(filtered.size());
      given[spike] = *rule_.kappa * filtered;
      added += loss_slope(now, given);
      filtered = given[spike] + change[spike];
    }
    return added;
  }

  /// Advances the trace. Returns its contraction with L, less this step's own part where the
  /// same-step gradient has counted that already.
  double step_trace(const Evaluator& now, const std::vector<Row>& direct, Trace& trace) const {
    const Row& x = now[step_.graph[trace.site].operands[0]];
    const Row own = drive(direct, trace.site, x), ones(1.0, own.size());
    trace.inputs = rule_.input_decay * trace.inputs + x;
    const std::vector<Row> change =
        trace.factorized ? propagate(now, trace, rule_.decay, (1 - rule_.decay) * ones)
                         : propagate(now, trace, 1, own);
    double added = contract(
        now, trace, change,
        trace.factorized ? Row(drive(direct, trace.site, trace.inputs) / correction()) : ones);
    if (!is_modulated()) added -= contract(now, trace, inject(now, trace, own), ones);
    if (rule_.filters) added += filter(now, trace, change);
    for (std::size_t a = 0; a < trace.states.size(); ++a)
      trace.states[a] = change[state(trace, a).next];
    return added;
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
    const std::vector<Row> change = now.tangents(in_window_, false, feedback_);
    for (const StepState& s : step_.states) in_window_[s.previous] = change[s.next];
    return change[step_.loss->value][0];
  }

  /// Under DNI, at a window's end: M(h) times what an untraced parameter did to h in the window.
  double synthetic_slope() const {
    if (rule_.signal != RuleAxes::Signal::bootstrapped || !traces_.empty() ||
        steps_ % *rule_.window != 0)
      return 0;
    const auto parameter = [&](const std::string& path) {
      return leaves_.at(
          std::ranges::find(step_.parameters, "synthesizer." + path, &StepParameter::path)->node);
    };
    double slope = 0;
    for (const Group& group : analysis_.groups) {
      for (const int to : group.states) {
        const Row& change = in_window_.at(step_.states[to].previous);
        const Row bias = parameter(step_.states[to].path + ".bias");
        for (std::size_t j = 0; j < change.size(); ++j) slope += bias[j % bias.size()] * change[j];
        for (const int from : group.states) {
          const Row matrix = parameter(step_.states[to].path + ".from." + step_.states[from].path);
          const Node product{.inner = static_cast<std::int64_t>(bias.size())};
          slope +=
              (multiply_matrix(leaves_.at(step_.states[from].previous), matrix, product) * change)
                  .sum();
        }
      }
    }
    return slope;
  }

  const Analysis& analysis_;
  const Step& step_;
  const RuleAxes& rule_;
  RowsByNode leaves_, direction_, in_window_, feedback_;
  std::vector<bool> needed_;
  std::vector<Trace> traces_;
  std::int64_t steps_ = 0;
};

}  // namespace

double dot(const Tensor& a, const Tensor& b) { return (to_row(a) * to_row(b)).sum(); }

OracleResult oracle(const Analysis& analysis, const Step& step, const Problem& problem,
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
    SampleOracle sample(analysis, step, parameters, tangent);
    for (std::size_t row = b; row < steps * samples; row += samples) {
      const auto of = [&](const Row& all) -> Row {
        const std::size_t width = all.size() / (steps * samples);
        return all[std::slice(row * width, width, 1)];
      };
      const OracleResult one =
          sample.advance(of(inputs), of(targets), mask[row], row / samples + 1 == steps);
      total.loss += one.loss;
      total.slope += one.slope;
    }
  }
  return total;
}

}  // namespace spiketrace::test

// A loss is the user's own code, so what it takes for a prediction is found by trying it. For each
// label, it must be lower where that label's output is the largest than where the next one's is.

#include "learn/loss_probe.h"

#include <algorithm>
#include <map>

#include "graph/trace.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace {
namespace {

/// A model whose input is another's output followed by its labels, and whose output is the loss.
class LossAlone : public Module {
 public:
  explicit LossAlone(const Step& source) : source_(source) {}

 private:
  Value step(const Value& x) override {
    Tracer& tracer = Tracer::active();
    Graph& graph = tracer.graph();
    const Expr given = tracer.unwrap(x);
    const std::int64_t outputs = element_count(source_.output.dims);
    const Expr labels = view(given, {{given->width - outputs}, {1}, outputs});
    std::map<NodeId, Expr> copies{{source_.output.node, view(given, {{outputs}, {1}})}};
    if (source_.penalty >= 0) copies.emplace(source_.penalty, literal(graph, 0, 1));

    // Everything but the output and the labels is held at a fixed number.
    const auto copy_of = [&](const Node& node) {
      if (node.op == Op::literal) return literal(graph, node.number, node.width);
      if (node.op == Op::constant) return constant(graph, source_.graph.constants()[node.index]);
      if (node.name == ports::kTarget) return labels;
      const bool is_count = node.name == ports::kWeight || source_.size_ports.contains(node.name);
      if (node.operands.empty()) return literal(graph, is_count ? 1 : 0, node.width);
      std::vector<Expr> operands;
      for (const NodeId operand : node.operands) operands.push_back(copies.at(operand));
      return rebuild(node, operands);
    };
    std::vector<bool> needed(source_.graph.size());
    needed[source_.loss->value] = true;
    for (NodeId id = source_.loss->value; id >= 0; --id) {
      if (!needed[id] || copies.contains(id)) continue;
      for (const NodeId operand : source_.graph[id].operands) needed[operand] = true;
    }
    for (NodeId id = 0; id <= source_.loss->value; ++id) {
      if (needed[id] && !copies.contains(id)) copies[id] = copy_of(source_.graph[id]);
    }
    return tracer.wrap(expand(copies[source_.loss->value], Rate::step), {}, true);
  }

  const Step& source_;
};

}  // namespace

bool largest_output_is_prediction(const Step& step) {
  constexpr std::int64_t kMostNumbers = 1 << 22;
  if (step.output.dims.empty()) return false;
  const std::int64_t classes = step.output.dims.back();
  if (step.loss->classes != 0 && step.loss->classes != classes) return false;
  const std::int64_t outputs = element_count(step.output.dims);
  const std::int64_t labels = element_count(step.loss->target_dims);
  const std::int64_t width = outputs + labels;
  const std::int64_t tried = std::clamp<std::int64_t>(kMostNumbers / (2 * width), 1, classes);

  // Each label has a step, in which sample 0 favours it and sample 1 the next. The outputs are
  // positive and add up to 1, since a loss may take them for probabilities.
  Tensor trials = Tensor::full({tried, 2, width}, 0.5 / classes);
  for (std::int64_t row = 0; row < 2 * tried; ++row) {
    const std::span<double> trial = trials.values<double>().subspan(row * width, width);
    const std::int64_t label = row / 2 * classes / tried;
    for (std::int64_t at = (label + row % 2) % classes; at < outputs; at += classes)
      trial[at] += 0.5;
    std::ranges::fill(trial.subspan(outputs), static_cast<double>(label));
  }

  LossAlone loss(step);
  Learner learner(loss, {2, width}, {},
                  {.rule = {"bptt"}, .dtype = DType::float64, .device = {.threads = 1}});
  const std::vector<double> losses = learner.run(trials.view()).outputs.to_doubles();
  for (std::int64_t k = 0; k < tried; ++k) {
    if (!(losses[2 * k] < losses[2 * k + 1])) return false;
  }
  return true;
}

}  // namespace spiketrace

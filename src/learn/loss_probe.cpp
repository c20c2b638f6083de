// A loss is the user's own code, so what it takes for a prediction is found by trying it, on random
// outputs of several signs and scales. The largest output is its prediction if
//
//   1. a label's loss is no higher with the larger of two outputs in that label's place than with
//      the smaller, and sometimes lower, and
//   2. it treats classes alike: exchanging two classes, in the outputs and the label, changes the
//      loss only by a fixed factor, which is the ratio of their weights.

#include "learn/loss_probe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>

#include "graph/trace.h"
#include "spiketrace/base/random.h"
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

/// The losses of one random output.
struct Trial {
  /// The label's output is larger than its rival's.
  double favoured;
  /// The two outputs are exchanged.
  double exchanged;
  /// They are exchanged, and the label is the rival.
  double mirrored;
};

constexpr std::int64_t kRowsInTrial = 3;
/// Of normal outputs. At 0 they are probabilities, since a loss may take nothing else.
constexpr std::array kScales{0.0, 0.0, 0.0, 0.1, 1.0, 1.0, 1.0, 3.0, 3.0, 3.0};

/// Writes a trial's rows, each of which is the outputs followed by the labels.
void write_trial(std::span<double> rows, const Step& step, std::int64_t label, double scale,
                 Random& random) {
  const std::int64_t classes = step.output.dims.back();
  const std::int64_t outputs = element_count(step.output.dims);
  const std::int64_t width = std::ssize(rows) / kRowsInTrial;
  const std::int64_t rival = (label + 1) % classes;
  const std::span<double> favoured = rows.first(width);
  const std::span<double> exchanged = rows.subspan(width, width);
  const std::span<double> mirrored = rows.last(width);
  for (double& output : favoured)
    output = scale == 0 ? random.uniform() / classes : scale * random.normal();
  std::ranges::fill(favoured.subspan(outputs), static_cast<double>(label));
  for (std::int64_t first = 0; first < outputs; first += classes) {
    if (favoured[first + label] < favoured[first + rival])
      std::swap(favoured[first + label], favoured[first + rival]);
  }
  std::ranges::copy(favoured, exchanged.begin());
  for (std::int64_t first = 0; first < outputs; first += classes)
    std::swap(exchanged[first + label], exchanged[first + rival]);
  std::ranges::copy(exchanged, mirrored.begin());
  std::ranges::fill(mirrored.subspan(outputs), static_cast<double>(rival));
}

/// The two conditions, for one label.
bool favours_largest(const std::vector<Trial>& trials) {
  constexpr double kRounding = 1e-9;
  if (std::ranges::none_of(trials, [](const Trial& t) { return t.favoured < t.exchanged; }))
    return false;
  const Trial largest =
      std::ranges::max(trials, {}, [](const Trial& t) { return std::abs(t.favoured); });
  const double ratio = largest.favoured == 0 ? 1 : largest.mirrored / largest.favoured;
  const double slack = kRounding * (std::abs(largest.favoured) + std::abs(largest.mirrored));
  return ratio > 0 && std::ranges::all_of(trials, [&](const Trial& t) {
           return t.favoured <= t.exchanged + slack &&
                  std::abs(t.mirrored - ratio * t.favoured) <= slack;
         });
}

}  // namespace

bool largest_output_is_prediction(const Step& step) {
  constexpr std::int64_t kMostNumbers = 1 << 21;
  if (step.output.dims.empty()) return false;
  const std::int64_t classes = step.output.dims.back();
  if (step.loss->classes != 0 && step.loss->classes != classes) return false;
  const std::int64_t width =
      element_count(step.output.dims) + element_count(step.loss->target_dims);
  const std::int64_t trial_size = kRowsInTrial * width;
  const std::int64_t labels =
      std::clamp<std::int64_t>(kMostNumbers / (trial_size * std::ssize(kScales)), 1, classes);
  const std::int64_t count = labels * std::ssize(kScales);

  Random random;
  Tensor inputs(DType::float64, {count, kRowsInTrial, width});
  for (std::int64_t k = 0; k < count; ++k) {
    const std::int64_t label = k / std::ssize(kScales) * classes / labels;
    write_trial(inputs.values<double>().subspan(k * trial_size, trial_size), step, label,
                kScales[k % kScales.size()], random);
  }
  LossAlone loss(step);
  Learner learner(loss, {kRowsInTrial, width}, {},
                  {.rule = {"bptt"}, .dtype = DType::float64, .device = {.threads = 1}});
  const std::vector<double> losses = learner.run(inputs.view()).outputs.to_doubles();

  std::vector<std::vector<Trial>> by_label(labels);
  for (std::int64_t k = 0; k < count; ++k) {
    const double* const row = &losses[k * kRowsInTrial];
    // A loss need not be defined for every output, as one that takes a logarithm is not.
    if (std::isfinite(row[0] + row[1] + row[2]))
      by_label[k / kScales.size()].push_back({row[0], row[1], row[2]});
  }
  return std::ranges::all_of(by_label, favours_largest);
}

}  // namespace spiketrace

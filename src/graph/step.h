#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "spiketrace/graph/module.h"

namespace spiketrace {

/// The names of the ports that a step reads.
namespace ports {
inline const std::string kInput = "input";
inline const std::string kTarget = "target";
/// The weight of each sample-step's loss.
inline const std::string kWeight = "weight";
/// The key of each sample-step's random numbers.
inline const std::string kNoise = "noise";
/// Shared: 1 in a call that learns, and otherwise 0.
inline const std::string kTraining = "training";
/// Shared: the share of training that is done.
inline const std::string kCompletion = "completion";
inline std::string parameter(const std::string& path) { return "parameter:" + path; }
}  // namespace ports

struct StepParameter {
  std::string path;
  Dims dims;
  SourceLocation location;
  NodeId node = -1;
  /// What the model calls it, so that a loss traced later can use it too. Not saved.
  std::optional<Param> handle;
  /// The rule's and not the model's. It starts at zero, and is not saved with the step.
  bool of_rule = false;
  /// What the model asks every update to keep it between.
  double low = -INFINITY, high = INFINITY;
  /// Set for a running mean, which no optimiser trains: see graph/statistics.h.
  std::optional<double> momentum;
  /// See Param. `dims` and its ports are as the step has it.
  bool is_shown_transposed = false;

  /// Turns values as the step has them into those that a caller sees, or back.
  Tensor reoriented(const Tensor& values) const;
  Dims shown_dims() const { return is_shown_transposed ? Dims{dims[1], dims[0]} : dims; }
};

struct StepState {
  std::string path;
  /// As float64, in the state's shape.
  Tensor initial;
  Domain domain = Domain::real;
  bool trace = true;
  SourceLocation location;
  NodeId previous = -1;
  NodeId next = -1;
  std::optional<State> handle;
  /// Spikes, held as bits. Unlike other states of zeros and ones, they pass a gradient.
  bool packed = false;
};

struct ShapedNode {
  NodeId node = -1;
  /// Of one sample.
  Dims dims;
};

struct StepLoss {
  NodeId value = -1;
  Dims target_dims;
  /// Not 0 where targets are class labels, which must lie below it.
  std::int64_t classes = 0;
  /// Where the loss is a modulator: that, of which `value` is the mean.
  ShapedNode modulator;
};

/// One time step of a model, and perhaps of its loss.
struct Step {
  /// It must exist.
  const StepParameter& parameter(const std::string& path) const;
  /// Whether a state that could hold any real is only ever set to zeros and ones.
  bool stores_spikes(const StepState& state) const {
    return state.domain == Domain::real && graph[state.next].domain == Domain::binary;
  }
  Graph graph;
  std::vector<StepParameter> parameters;
  std::vector<StepState> states;
  ShapedNode input;
  ShapedNode output;
  std::map<std::string, ShapedNode> recorded;
  /// What the model adds to each sample's loss, if anything.
  NodeId penalty = -1;
  std::optional<StepLoss> loss;

  /// Set in a step that was saved while states in different entries of a list never shared a hidden
  /// group. Its saved traces fit only those groups.
  bool keeps_lists_apart = false;

  /// Not 0 where the input indexes a table of this many entries.
  std::int64_t input_entries = 0;
  /// How many arrays of random numbers it draws.
  std::int64_t noise_streams = 0;

  /// A symbol, or a number where the model was compiled for one batch size.
  TracingInt batch = 1;
  /// What tracing assumed. Each is verified when the batch size is known.
  std::vector<TracingBool> conditions;
  /// The shared ports that hold a size used as a number, and those that hold a condition.
  std::map<std::string, TracingInt> size_ports;
  std::map<std::string, TracingBool> condition_ports;

  /// What a loss is made from: the output and any penalty.
  std::vector<NodeId> scored() const {
    return penalty < 0 ? std::vector{output.node} : std::vector{output.node, penalty};
  }
  /// Those, the next states, the recorded values and the loss.
  std::vector<NodeId> results() const;
  /// Whether it has a scheduled constant.
  bool reads_completion() const;
  /// A state's next value, or a recorded one. Refuses an unknown name.
  ShapedNode find_value(const std::string& name) const;
};

/// "%7", or a literal's number.
std::string operand_text(const Graph& graph, NodeId id);
/// Such as "add(%5, 1)".
std::string definition_text(const Graph& graph, NodeId id);
/// One line for each live node.
std::string to_string(const Step& step);

}  // namespace spiketrace

// Reads the traced step as linear filters and thresholds, which is all that NIR has. No layer is
// known by name, so a user's own neuron is exported as it was written.
//
// The graph is built backwards from the output. Each value is expanded as a polynomial, whose terms
// become the edges into a node. A state's update gives a node of its own: the term in its old value
// is the leak, the term in its own last spike is the reset, and the rest is its input.
//
// NIR has no node that reorders entries, so a Shape keeps track of where each has gone, until a
// matrix takes that into its weights.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/driver.h"
#include "events/synapse_list.h"
#include "exchange/checkpoint_file.h"
#include "exchange/frozen.h"
#include "exchange/nir/file.h"
#include "exchange/nir/shapes.h"
#include "exchange/nir/stepping.h"
#include "spiketrace/io/nir.h"

namespace spiketrace {

namespace exchange::nir {
namespace {

using Coefficients = std::vector<double>;

bool are_all(const Coefficients& values, double wanted) {
  return std::ranges::all_of(values,
                             [&](double value) { return std::abs(value - wanted) <= 1e-12; });
}

Tensor sizes_array(const Dims& dims) { return Tensor::from({std::ssize(dims)}, dims); }

Coefficients mapped(Coefficients values, const auto& function) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = function(values[i], i);
  return values;
}

class Exporter {
 public:
  Exporter(const Step& step, double dt, nn::Reset reset)
      : step_(step),
        expand_(step),
        shapes_(step, expand_),
        reset_(reset),
        graph_{.dt = dt, .reset = name_of(reset)} {}

  Graph run() {
    graph_.input =
        add({"input", "Input", {{"shape", sizes_array(shapes_(step_.input.node).dims)}}});
    const Shape shape = shapes_(step_.output.node);
    if (shape != Shape::in_order(shape.dims) && !shape.has_channels_last())
      fail(
          "NIR cannot hold an output whose entries were reordered; export to C or ONNX, which can");
    graph_.output = add({"output", "Output", {{"shape", sizes_array(shape.dims)}}});
    feed(expand_(step_.output.node), shape, graph_.output, step_.output.node);
    merge_current_filters();
    require_same_delays();
    return std::move(graph_);
  }

 private:
  /// A node of NIR, now or a step ago.
  struct Signal {
    std::size_t node;
    bool is_old = false;
  };

  std::size_t add(Node node) {
    std::ranges::replace_if(node.name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    while (!names_.insert(node.name).second) node.name += fmt::format("_{}", graph_.nodes.size());
    graph_.nodes.push_back(std::move(node));
    return graph_.nodes.size() - 1;
  }

  void connect(Signal from, std::size_t to) {
    graph_.edges.push_back({from.node, to, from.is_old});
  }

  /// Puts a new node before `to`, and returns it.
  std::size_t precede(std::size_t to, const std::string& type,
                      std::map<std::string, Tensor> arrays) {
    const std::string base = graph_.nodes[to].name;
    const std::size_t node = add(
        {lower_case(type) + "_" + base.substr(base.size() - std::min<std::size_t>(base.size(), 40)),
         type, std::move(arrays)});
    connect({node}, to);
    return node;
  }

  static Coefficients take(Polynomial& terms, Monomial monomial, std::size_t width) {
    std::ranges::sort(monomial);
    const auto term = terms.extract(monomial);
    return term ? term.mapped() : Coefficients(width);
  }

  /// Makes the inputs of `to` add up to `terms`.
  void feed(Polynomial terms, const Shape& shape, std::size_t to, NodeId at) {
    Coefficients bias = take(terms, {}, shape.places.size());
    for (const auto& [monomial, factors] : terms) {
      if (monomial.size() > 1)
        refuse_node(step_, at, " that multiplies two changing values, other than to reset");
      const NodeId atom = monomial[0];
      const Op op = step_.graph[atom].op;
      const bool is_weighted = op == Op::product && state_of(atom) == nullptr;
      if (shapes_(atom) != shape) refuse_node(step_, at, " of a flat value and one with positions");
      if (is_weighted && feed_weights(atom, factors, bias, to)) continue;
      const std::size_t target =
          are_all(factors, 1) ? to : precede(to, "Scale", {{"scale", shape.arranged(factors)}});
      if (is_weighted) {
        Coefficients no_bias(factors.size());
        feed_weights(atom, Coefficients(factors.size(), 1), no_bias, target);
      } else if (op == Op::view) {
        feed_node(step_.graph[atom].operands[0], target);
      } else if (op == Op::fold) {
        feed_pool(atom, target);
      } else {
        connect(signal_of(atom), target);
      }
    }
    if (are_all(bias, 0)) return;
    // A node of zero weights is NIR's only source of a constant.
    const Shape input = shapes_(step_.input.node);
    if (shape.dims.size() > 1) refuse_node(step_, at, " that adds a constant for each position");
    const Tensor zeros(DType::float64, {shape.dims[0], std::ssize(input.places)});
    const std::size_t constant =
        precede(to, "Affine", {{"weight", zeros}, {"bias", shape.arranged(bias)}});
    connect({graph_.input}, flattening(input, constant));
  }

  void feed_node(NodeId id, std::size_t to) { feed(expand_(id), shapes_(id), to, id); }

  std::size_t flattening(const Shape& shape, std::size_t to) {
    if (shape.dims.size() == 1) return to;
    return precede(to, "Flatten",
                   {{"start_dim", Tensor::full({}, 0, DType::int64)},
                    {"end_dim", Tensor::full({}, -1, DType::int64)},
                    {"input_type", sizes_array(shape.dims)}});
  }

  /// Folds the factors into the weights, and takes over the bias. False if a convolution cannot.
  bool feed_weights(NodeId product, const Coefficients& factors, Coefficients& bias,
                    std::size_t to) {
    const spiketrace::Node& node = step_.graph[product];
    const Coefficients matrix = *values_of(step_.graph, node.operands[1]);
    if (shapes_(product).dims.size() > 1) return feed_conv(product, matrix, factors, bias, to);
    const Shape source = shapes_(node.operands[0]);
    Tensor weight(DType::float64, {node.width, node.inner});
    const auto put = [&, values = weight.values<double>()](std::int64_t i, std::int64_t j,
                                                           double value) {
      values[j * node.inner + source.places[i]] += factors[j] * value;
    };
    for (const Synapse& synapse :
         node.connection ? list_synapses(node.connection, matrix) : std::vector<Synapse>{})
      put(synapse.input, synapse.output, synapse.weight);
    for (std::int64_t k = 0; !node.connection && k < std::ssize(matrix); ++k)
      put(k / node.width, k % node.width, matrix[k]);
    const std::size_t weights =
        are_all(bias, 0)
            ? precede(to, "Linear", {{"weight", weight}})
            : precede(to, "Affine",
                      {{"weight", weight}, {"bias", Tensor::from({node.width}, bias)}});
    std::ranges::fill(bias, 0);
    feed_node(node.operands[0], flattening(source, weights));
    return true;
  }

  bool feed_conv(NodeId product, const Coefficients& matrix, const Coefficients& factors,
                 Coefficients& bias, std::size_t to) {
    const Windows windows = *shapes_.windows_of(product);
    const NodeId source = source_of_patches(step_.graph, step_.graph[product].operands[0]);
    const Dims from = shapes_(source).dims;
    const std::int64_t outputs = shapes_(product).dims[0], offsets = element_count(windows.size);
    const auto is_by_channel = [&](const Coefficients& values) {
      return std::equal(values.begin() + outputs, values.end(), values.begin());
    };
    if (!is_by_channel(factors)) return false;
    Dims dims{outputs, from[0]};
    dims.insert(dims.end(), windows.size.begin(), windows.size.end());
    Tensor weight(DType::float64, dims), own_bias(DType::float64, {outputs});
    for (std::int64_t k = 0; k < std::ssize(matrix); ++k)
      weight.values<double>()[(k % outputs * from[0] + k / outputs % from[0]) * offsets +
                              k / outputs / from[0]] = factors[k % outputs] * matrix[k];
    if (is_by_channel(bias)) {
      std::copy_n(bias.begin(), outputs, own_bias.values<double>().begin());
      std::ranges::fill(bias, 0);
    }
    const auto sizes = [&](const Dims& values) {
      return values.size() == 1 ? Tensor::from({}, values) : sizes_array(values);
    };
    feed_node(source, precede(to, from.size() == 2 ? "Conv1d" : "Conv2d",
                              {{"weight", weight},
                               {"bias", own_bias},
                               {"input_shape", sizes({from.begin() + 1, from.end()})},
                               {"stride", sizes(windows.stride)},
                               {"padding", sizes(windows.padding)},
                               {"dilation", sizes(windows.dilation)},
                               {"groups", sizes({1})}}));
    return true;
  }

  void feed_pool(NodeId fold, std::size_t to) {
    const Windows windows = *shapes_.windows_of(fold);
    feed_node(source_of_patches(step_.graph, step_.graph[fold].operands[0]),
              precede(to, "SumPool2d",
                      {{"kernel_size", sizes_array(windows.size)},
                       {"stride", sizes_array(windows.stride)},
                       {"padding", sizes_array(windows.padding)}}));
  }

  const StepState* state_of(NodeId atom) const {
    if (step_.graph[atom].op == Op::carried) return &step_.states[step_.graph[atom].index];
    const auto found = std::ranges::find(step_.states, atom, &StepState::next);
    return found == step_.states.end() || step_.graph[atom].is(Opcode::spike) ? nullptr : &*found;
  }

  /// A spike, as a function of new states, and whether it was one of old ones.
  struct Spike {
    Polynomial argument;
    bool is_old = false;
  };

  std::optional<Spike> spike_of(NodeId atom) const {
    const spiketrace::Node& node = step_.graph[atom];
    if (node.op == Op::carried) {
      const NodeId next = step_.states[node.index].next;
      if (!step_.graph[next].is(Opcode::spike) || spike_of(next)->is_old) return std::nullopt;
      require_zero_start(step_.states[node.index]);
      return Spike{spike_of(next)->argument, true};
    }
    if (!node.is(Opcode::spike)) return std::nullopt;
    const Polynomial terms = expand_(node.operands[0]);
    Spike old{{}, true};
    Coefficients at_first(node.width);
    for (const auto& [monomial, factors] : terms) {
      if (monomial.size() > 1 || (!monomial.empty() && step_.graph[monomial[0]].op != Op::carried))
        return Spike{terms};
      const StepState* state = monomial.empty() ? nullptr : state_of(monomial[0]);
      old.argument[state == nullptr ? monomial : Monomial{state->next}] = factors;
      for (std::size_t i = 0; i < factors.size(); ++i)
        at_first[i] += factors[i] * (state == nullptr ? 1 : state->initial.values<double>()[i]);
    }
    // In NIR, nothing has spiked before the first step.
    return std::ranges::max(at_first) > 0 ? Spike{terms} : old;
  }

  Signal signal_of(NodeId atom) {
    if (atom == step_.input.node) return {graph_.input};
    if (const std::optional<Spike> spike = spike_of(atom))
      return {spiking_node(spike->argument, atom), spike->is_old};
    const StepState* state = state_of(atom);
    if (state == nullptr) refuse_node(step_, atom);
    const std::size_t node = state_node(*state);
    if (graph_.nodes[node].spikes())
      fail("NIR cannot hold a use of '{}' other than its spikes; export to C or ONNX, which can",
           state->path);
    return {node, step_.graph[atom].op == Op::carried};
  }

  std::size_t spiking_node(const Polynomial& argument, NodeId at) {
    // A state that this spike resets makes the node.
    for (const auto& [monomial, factors] : argument) {
      if (const StepState* state = monomial.size() == 1 ? state_of(monomial[0]) : nullptr)
        state_node(*state);
    }
    if (spikes_.contains(argument)) return spikes_[argument];
    const Shape shape = shapes_(at);
    Polynomial rest = argument;
    const Coefficients threshold =
        mapped(take(rest, {}, shape.places.size()), [](double value, auto) { return -value; });
    const std::size_t node = spikes_[argument] =
        add({"spikes", "Threshold", {{"threshold", shape.arranged(threshold)}}});
    feed(rest, shape, node, at);
    return node;
  }

  static void require_zero_start(const StepState& state) {
    if (!are_all(state.initial.to_doubles(), 0))
      fail("NIR cannot hold the initial value of '{}'; start it at 0, or export to C or ONNX",
           state.path);
  }

  /// If a spike of this state alone resets it as the graph's neurons do: takes that out of `terms`,
  /// and gives `node` the threshold.
  void take_reset(const StepState& state, const Coefficients& leak, Polynomial& terms,
                  std::size_t node) {
    const Shape shape = shapes_(state.next);
    for (const auto& [monomial, factors] : Polynomial(terms)) {
      const bool is_product =
          monomial.size() == 2 && std::ranges::count(monomial, state.previous) == 1;
      if (reset_ == nn::Reset::zero ? !is_product : monomial.size() != 1) continue;
      const NodeId fired = monomial[0] == state.previous ? monomial.back() : monomial[0];
      const std::optional<Spike> spike = spike_of(fired);
      if (!spike || !spike->is_old) continue;
      Polynomial argument = spike->argument;
      const Coefficients slope = take(argument, {state.next}, leak.size());
      const Coefficients threshold =
          mapped(take(argument, {}, leak.size()),
                 [&](double offset, auto i) { return -offset / slope[i]; });
      if (!argument.empty() || std::ranges::min(slope) <= 0 ||
          (is_product &&
           !are_all(mapped(factors, [&](double factor, auto i) { return factor + leak[i]; }), 0)))
        continue;
      terms.erase(monomial);
      // What the model subtracts beyond what the node does feeds back.
      const Coefficients rest =
          is_product ? Coefficients(leak.size()) : mapped(factors, [&](double factor, auto i) {
            return factor + (reset_ == nn::Reset::subtract ? leak[i] : 1) * threshold[i];
          });
      if (!are_all(rest, 0)) terms[monomial] = rest;
      const bool resets_to_a_level = is_product && std::ranges::min(leak) > 0;
      const Coefficients level =
          resets_to_a_level ? mapped(take(terms, {fired}, leak.size()),
                                     [&](double factor, auto i) { return factor / leak[i]; })
                            : Coefficients(leak.size());
      graph_.nodes[node].type += 'F';
      graph_.nodes[node].arrays.insert(
          {{"v_threshold", shape.arranged(threshold)}, {"v_reset", shape.arranged(level)}});
      spikes_[spike->argument] = node;
      return;
    }
  }

  /// A leaky node starts at v_leak and is drawn back to it. Takes that pull out of `terms`, and
  /// refuses a state that starts anywhere but at 0 or at rest.
  static void take_rest(const StepState& state, const Coefficients& leak, Polynomial& terms) {
    const Coefficients start = state.initial.to_doubles();
    if (are_all(start, 0)) return;
    const Coefficients drift = mapped(take(terms, {}, leak.size()), [&](double constant, auto i) {
      return (constant - (1 - leak[i]) * start[i]) / std::max(1.0, std::abs(start[i]));
    });
    if (!are_all(drift, 0))
      fail(
          "NIR cannot hold the initial value of '{}'; start it at 0 or at rest, or export to C or "
          "ONNX",
          state.path);
  }

  std::size_t state_node(const StepState& state) {
    if (states_.contains(&state)) return states_[&state];
    const Shape shape = shapes_(state.next);
    Polynomial terms = expand_.opened(state.next);
    const Coefficients leak = take(terms, {state.previous}, shape.places.size()),
                       ones(leak.size(), 1);
    const auto [least, most] = std::ranges::minmax(leak);
    if (most >= 1 && !are_all(leak, 1))
      fail(
          "NIR cannot hold '{}', which keeps from {} to {} of itself at each step; give it a leak, "
          "or export to C or ONNX",
          state.path, least, most);
    Node node{state.path, "I", {{"r", shape.arranged(ones)}}};
    if (most >= 1) {
      require_zero_start(state);
    } else {
      take_rest(state, leak, terms);
      const Coefficients steps = mapped(leak, [](double kept, auto) { return 1 / (1 - kept); });
      node = {state.path,
              "LI",
              {{"r", shape.arranged(steps)},
               {"tau", shape.arranged(
                           mapped(steps, [&](double count, auto) { return count * *graph_.dt; }))},
               {"v_leak", shape.arranged(state.initial.to_doubles())}}};
    }
    const std::size_t index = states_[&state] = add(node);
    take_reset(state, leak, terms, index);
    if (std::ranges::any_of(terms, [](const auto& term) { return term.first.size() > 1; }))
      fail(
          "NIR cannot hold the update of '{}', which multiplies changing values{}; export to C or "
          "ONNX, which can",
          state.path,
          reset_ == nn::Reset::zero
              ? " other than to reset at a fixed threshold"
              : ", as a reset to zero does; write it for the reset 'zero', or");
    if (terms.contains(Monomial{state.next}))
      refuse_node(step_, state.next, " as a state by itself");
    feed(terms, shape, index, state.next);
    return index;
  }

  /// An LI that is a LIF's only input, and feeds nothing else, makes it a CubaLIF.
  void merge_current_filters() {
    for (std::size_t e = graph_.edges.size(); e-- > 0;) {
      const Edge edge = graph_.edges[e];
      Node &filter = graph_.nodes[edge.from], &neurons = graph_.nodes[edge.to];
      if (filter.type != "LI" || neurons.type != "LIF" || edge.is_delayed ||
          !are_all(filter.array("v_leak").to_doubles(), 0) ||
          std::ranges::count(graph_.edges, edge.from, &Edge::from) > 1 ||
          std::ranges::count(graph_.edges, edge.to, &Edge::to) > 1)
        continue;
      neurons.type = "CubaLIF";
      neurons.arrays.insert({{"tau_mem", neurons.array("tau")},
                             {"tau_syn", filter.array("tau")},
                             {"w_in", filter.array("r")}});
      neurons.arrays.erase("tau");
      graph_.edges.erase(graph_.edges.begin() + e);
      graph_.nodes.erase(graph_.nodes.begin() + edge.from);
      for (Edge& other : graph_.edges) {
        if (other.to == edge.from) other.to = edge.to;
        for (std::size_t* end : {&other.from, &other.to}) *end -= *end > edge.from ? 1 : 0;
      }
    }
  }

  /// NIR does not say which edges are a step late, so a reader must arrive at the same ones.
  void require_same_delays() {
    Graph read = graph_;
    for (Edge& edge : read.edges) edge.is_delayed = false;
    cut_cycles(read);
    const auto [ours, theirs] = std::ranges::mismatch(graph_.edges, read.edges);
    if (ours != graph_.edges.end())
      fail(
          "NIR cannot hold that '{}' reads '{}' {}; there, only the edge that closes a cycle is a "
          "step late. Export to C or ONNX, which can",
          graph_.nodes[ours->to].name, graph_.nodes[ours->from].name,
          ours->is_delayed ? "a step late" : "within the step");
  }

  const Step& step_;
  Expander expand_;
  Shapes shapes_;
  nn::Reset reset_;
  Graph graph_;
  std::set<std::string> names_;
  std::map<const StepState*, std::size_t> states_;
  std::map<Polynomial, std::size_t> spikes_;
};

}  // namespace
}  // namespace exchange::nir

void to_nir(const Learner& learner, const std::filesystem::path& path, const NirOptions& options) {
  constexpr NodeId kMostNodes = 2000;
  const double dt = options.dt.value_or(exchange::binning_dt(learner).value_or(kDefaultNirDt));
  if (!(dt > 0 && std::isfinite(dt))) fail("dt is {}; give a positive number of seconds", dt);
  const Graph& traced = learner.graph()->step.graph;
  for (NodeId id = 0; id < traced.size(); ++id) {
    if (traced[id].op == Op::delay)
      fail("NIR cannot hold the learned delays at {}; export to ONNX or C",
           traced.location(id).str());
  }
  const Step step = exchange::frozen_step(learner, false, "NIR");
  if (std::ranges::count(exchange::forward_nodes(step), true) > kMostNodes)
    fail("the step has more than {} operations, the limit for NIR; export to C or ONNX",
         kMostNodes);
  exchange::nir::Graph graph =
      exchange::nir::Exporter(step, dt, options.reset.value_or(nn::Reset::zero)).run();
  for (exchange::nir::Node& node : graph.nodes) {
    for (auto& [key, array] : node.arrays) {
      if (is_float(array.dtype())) array = Tensor(array, learner.options().dtype);
    }
  }
  exchange::nir::write_graph(graph, path);
}

}  // namespace spiketrace

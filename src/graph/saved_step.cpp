#include "graph/saved_step.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "base/fail.h"
#include "base/text.h"
#include "graph/delays.h"
#include "graph/operation.h"
#include "graph/saved_wirings.h"

namespace spiketrace {

using Json = nlohmann::json;

NLOHMANN_JSON_SERIALIZE_ENUM(Domain, {{Domain::real, "real"},
                                      {Domain::integer, "integer"},
                                      {Domain::binary, "binary"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLocation, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Strided, dims, strides, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapedNode, node, dims)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepLoss, value, target_dims, classes, modulator)

namespace {

constexpr int kVersion = 1;
constexpr int kMaxNesting = 8;

std::string constant_name(std::int64_t index) { return fmt::format("model.constant.{}", index); }
std::string initial_name(const std::string& path) { return "model.initial." + path; }

Json save_node(const Graph& graph, NodeId id, const std::vector<NodeId>& saved_id) {
  const Node& node = graph[id];
  Json saved{{"op", operation(node.op).name}, {"width", node.width}};
  for (const NodeId operand : node.operands) saved["operands"].push_back(saved_id[operand]);
  if (!node.operands.empty() && graph.location(id).known()) saved["location"] = graph.location(id);
  if (node.op == Op::elementwise || node.op == Op::fold) saved["opcode"] = to_string(node.opcode);
  // As text, since JSON has no infinity.
  if (node.op == Op::literal) saved["number"] = fmt::format("{}", node.number);
  if (node.op == Op::carried || node.op == Op::noise) saved["index"] = node.index;
  if (node.op == Op::port) saved["name"] = node.name;
  if (node.op == Op::product || node.op == Op::delay) saved["inner"] = node.inner;
  if (!node.layout.dims.empty()) saved["layout"] = node.layout;
  return saved;
}

Json save_parameter(const StepParameter& parameter) {
  Json saved{{"path", parameter.path}, {"dims", parameter.dims}, {"location", parameter.location}};
  if (std::isfinite(parameter.low)) saved["low"] = parameter.low;
  if (std::isfinite(parameter.high)) saved["high"] = parameter.high;
  if (parameter.momentum) saved["momentum"] = *parameter.momentum;
  if (parameter.is_shown_transposed) saved["shown_transposed"] = true;
  return saved;
}

/// The declared nodes come first, sorted, so that a step saves alike before and after loading.
std::vector<NodeId> saving_order(const Step& step) {
  const std::vector<bool> needed = step.graph.needed_by(step.results());
  std::vector<NodeId> order;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (needed[id]) order.push_back(id);
  }
  std::ranges::sort(order, {}, [&](NodeId id) {
    const Node& node = step.graph[id];
    const bool declared = node.op == Op::port || node.op == Op::carried;
    return std::tuple(!declared, declared ? node.index : id, node.op, node.name);
  });
  return order;
}

void require(bool holds, std::string_view what) {
  if (!holds) throw ValueError(std::string(what));
}

/// JSON is Unicode, so each byte of a name that is not UTF-8 is saved as the same character.
void require_names_stay_distinct(const Step& step) {
  std::set<std::string> saved;
  const auto add = [&](std::string_view kind, const std::string& name) {
    const std::string text = Json(name).dump(-1, ' ', false, Json::error_handler_t::replace);
    if (!saved.insert(std::string(kind) + text).second)
      fail("two {} would both be saved as {}; give them names in UTF-8", kind, text);
  };
  for (const StepParameter& parameter : step.parameters) {
    if (!parameter.of_rule) add("parameters", parameter.path);
  }
  for (const StepState& state : step.states) add("states", state.path);
  for (const auto& [name, value] : step.recorded) add("recorded values", name);
}

/// Files of the first release have whole paths.
SourceLocation location_of(const Json& member) {
  return without_folders(member.at("location").get<SourceLocation>());
}

/// Builds the step again through the checking builders. Ports and states come from their
/// declarations, so a node cannot give one another size.
class Loader {
 public:
  Loader(const Json& saved, const SavedArrays& arrays)
      : saved_(saved), arrays_(arrays), wirings_(saved.at("wirings"), arrays) {}

  Step load() {
    step_.noise_streams = saved_.at("noise_streams").get<std::int32_t>();
    step_.input_entries = saved_.at("input_entries").get<std::int32_t>();
    step_.keeps_lists_apart = !saved_.value("groups_span_lists", false);
    declare_sizes();
    declare_members();
    for (const Json& node : saved_.at("nodes")) {
      step_.graph.set_location(node.value("location", SourceLocation{}));
      nodes_.push_back(load_node(node));
      require(nodes_.back()->width == node.at("width"), "a node has the wrong width");
    }
    for (std::size_t i = 0; i < step_.states.size(); ++i) {
      StepState& state = step_.states[i];
      state.next = result({saved_.at("states")[i].at("next"), state.initial.dims()}).node;
    }
    step_.output = result(saved_.at("output"));
    for (const auto& [name, value] : saved_.at("recorded").items()) {
      step_.recorded[name] = result(value);
    }
    if (step_.loss) step_.loss->value = result({step_.loss->value, {}}).node;
    if (step_.loss && step_.loss->modulator.node >= 0)
      step_.loss->modulator = result(step_.loss->modulator);
    if (saved_.contains("penalty")) step_.penalty = result({saved_.at("penalty"), {}}).node;
    check_delay_lines(step_);
    return std::move(step_);
  }

 private:
  Expr declare_port(const std::string& name, Rate rate, const Dims& dims,
                    Domain domain = Domain::real) {
    require(!ports_.contains(name), "a name is used twice");
    return ports_[name] = port(step_.graph, name, rate, element_count(dims), domain);
  }

  void declare_sizes() {
    step_.batch = TracingInt(saved_.at("batch").get<std::string>());
    for (const std::string text : saved_.at("conditions")) step_.conditions.emplace_back(text);
    for (const auto& [name, text] : saved_.at("size_ports").items()) {
      step_.size_ports.emplace(name, TracingInt(text.get<std::string>()));
      declare_port(name, Rate::shared, {}, Domain::integer);
    }
    for (const auto& [name, text] : saved_.at("condition_ports").items()) {
      step_.condition_ports.emplace(name, TracingBool(text.get<std::string>()));
      declare_port(name, Rate::shared, {}, Domain::binary);
    }
    for (const auto& [name, node] : ports_)
      require(name.starts_with("size:"), "a size is misnamed");
  }

  void declare_members() {
    saved_.at("input_dims").get_to(step_.input.dims);
    step_.input.node = declare_port(ports::kInput, Rate::step, step_.input.dims).id;
    declare_port(ports::kNoise, Rate::step, {kNoiseKeyWidth});
    declare_port(ports::kTraining, Rate::shared, {}, Domain::binary);
    declare_port(ports::kCompletion, Rate::shared, {});
    if (saved_.contains("loss")) {
      step_.loss = saved_.at("loss").get<StepLoss>();
      declare_port(ports::kTarget, Rate::step, step_.loss->target_dims);
      declare_port(ports::kWeight, Rate::step, {});
    }
    for (const Json& saved : saved_.at("parameters")) {
      StepParameter parameter{saved.at("path"), saved.at("dims"), location_of(saved)};
      parameter.node =
          declare_port(ports::parameter(parameter.path), Rate::shared, parameter.dims).id;
      parameter.low = saved.value("low", parameter.low);
      parameter.high = saved.value("high", parameter.high);
      require(parameter.low <= parameter.high, "a parameter's bounds are in the wrong order");
      if (saved.contains("momentum")) parameter.momentum = saved["momentum"].get<double>();
      parameter.is_shown_transposed = saved.value("shown_transposed", false);
      require(!parameter.is_shown_transposed || parameter.dims.size() == 2,
              "a transposed parameter is no matrix");
      step_.parameters.push_back(parameter);
    }
    std::set<std::string> paths;
    for (const Json& saved : saved_.at("states")) {
      StepState state{saved.at("path"), array(initial_name(saved.at("path"))), saved.at("domain"),
                      saved.at("trace"), location_of(saved)};
      state.packed = saved.at("packed");
      require(!state.packed || (state.domain == Domain::binary && !state.trace),
              "a packed state holds numbers");
      require(paths.insert(state.path).second, "a name is used twice");
      state.previous =
          carried(step_.graph, std::ssize(step_.states), state.initial.size(), state.domain).id;
      step_.states.push_back(state);
    }
  }

  Tensor array(const std::string& name) const {
    const auto found = arrays_.find(name);
    if (found == arrays_.end()) fail("the array '{}' is missing", name);
    return {found->second, DType::float64};
  }

  Expr load_node(const Json& saved) {
    const std::string name = saved.at("op");
    const auto is = [&](Op op) { return operation(op).name == name; };
    Graph& graph = step_.graph;
    if (is(Op::literal)) {
      const std::string text = saved.at("number");
      double number = 0;
      require(std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc(),
              "a number is malformed");
      return literal(graph, number, saved.at("width"));
    }
    if (is(Op::constant)) return constant(graph, array(constant_name(saved.at("index"))));
    if (is(Op::port)) return ports_.at(saved.at("name"));
    if (is(Op::carried)) return {&graph, step_.states.at(saved.at("index")).previous};

    std::vector<Expr> operands;
    for (const std::size_t id : saved.at("operands")) operands.push_back(nodes_.at(id));
    const std::optional<Opcode> opcode = find_opcode(saved.value("opcode", "copy"));
    require(opcode && !info_of(*opcode).is(OpcodeInfo::kFused), "an opcode is unknown");
    for (const Op op : {Op::elementwise, Op::expand, Op::view, Op::fold, Op::product, Op::plastic,
                        Op::noise, Op::delay}) {
      if (!is(op)) continue;
      return rebuild(
          {.op = op,
           .opcode = *opcode,
           .rate = Rate::step,
           .width = saved.at("width"),
           .index = saved.value("index", std::int64_t{0}),
           .inner = saved.value("inner", std::int64_t{0}),
           .layout = saved.value("layout", Strided{}),
           .connection =
               saved.contains("connection") ? wirings_.resolve(saved["connection"]) : Connection{}},
          operands);
    }
    fail("the operation '{}' is unknown", name);
  }

  ShapedNode result(const ShapedNode& saved) const {
    const Expr node = expand(nodes_.at(saved.node), Rate::step);
    require(node->width == element_count(saved.dims), "a result has the wrong shape");
    return {node.id, saved.dims};
  }

  const Json& saved_;
  const SavedArrays& arrays_;
  SavedWirings wirings_;
  Step step_;
  std::map<std::string, Expr> ports_;
  std::vector<Expr> nodes_;
};

}  // namespace

std::string save_step(const Step& step, SavedArrays& arrays) {
  require_names_stay_distinct(step);
  Json saved{{"version", kVersion}, {"batch", step.batch.str()}, {"input_dims", step.input.dims}};
  for (const char* list : {"nodes", "parameters", "states", "conditions"})
    saved[list] = Json::array();
  for (const char* map : {"recorded", "size_ports", "condition_ports"}) saved[map] = Json::object();

  std::vector<NodeId> saved_id(step.graph.size());
  std::int64_t constants = 0;
  SavedWirings wirings;
  for (const NodeId id : saving_order(step)) {
    saved_id[id] = static_cast<NodeId>(saved["nodes"].size());
    saved["nodes"].push_back(save_node(step.graph, id, saved_id));
    if (step.graph[id].connection)
      saved["nodes"].back()["connection"] = wirings.refer_to(step.graph[id].connection);
    if (step.graph[id].op != Op::constant) continue;
    saved["nodes"].back()["index"] = constants;
    arrays[constant_name(constants++)] = step.graph.constants()[step.graph[id].index];
  }
  for (const StepParameter& parameter : step.parameters) {
    if (!parameter.of_rule) saved["parameters"].push_back(save_parameter(parameter));
  }
  for (const StepState& state : step.states) {
    saved["states"].push_back({{"path", state.path},
                               {"domain", state.domain},
                               {"trace", state.trace},
                               {"packed", state.packed},
                               {"location", state.location},
                               {"next", saved_id[state.next]}});
    arrays[initial_name(state.path)] = state.initial;
  }
  if (!step.keeps_lists_apart) saved["groups_span_lists"] = true;
  saved["noise_streams"] = step.noise_streams;
  saved["input_entries"] = step.input_entries;
  saved["wirings"] = wirings.save(arrays);
  saved["output"] = ShapedNode{saved_id[step.output.node], step.output.dims};
  for (const auto& [name, value] : step.recorded) {
    saved["recorded"][name] = ShapedNode{saved_id[value.node], value.dims};
  }
  if (step.penalty >= 0) saved["penalty"] = saved_id[step.penalty];
  if (step.loss) {
    StepLoss loss = *step.loss;
    loss.value = saved_id[loss.value];
    if (loss.modulator.node >= 0) loss.modulator.node = saved_id[loss.modulator.node];
    saved["loss"] = loss;
  }
  for (const TracingBool& condition : step.conditions)
    saved["conditions"].push_back(condition.str());
  for (const auto& [name, size] : step.size_ports) saved["size_ports"][name] = size.str();
  for (const auto& [name, holds] : step.condition_ports)
    saved["condition_ports"][name] = holds.str();
  // A source file's name need not be UTF-8.
  return saved.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Step load_step(const std::string& text, const SavedArrays& arrays) {
  int version = 0;
  try {
    require(json_depth(text) <= kMaxNesting, "it is nested too deeply");
    const Json saved = Json::parse(text);
    version = saved.at("version");
    if (version == kVersion) return Loader(saved, arrays).load();
  } catch (const InternalError&) {
    fail("the saved model is damaged: its operations do not fit together. Use another copy");
  } catch (const std::exception& error) {
    fail("the saved model is damaged: {}. Use another copy", error.what());
  }
  fail("the saved model has format version {}, and this release reads {}; upgrade spiketrace",
       version, kVersion);
}

}  // namespace spiketrace

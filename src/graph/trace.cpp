#include "graph/trace.h"

#include <atomic>
#include <set>
#include <utility>

#include "base/fail.h"
#include "graph/broadcast.h"
#include "graph/delays.h"
#include "spiketrace/shape/conditions.h"

namespace spiketrace {
namespace {

thread_local Tracer* active_tracer = nullptr;
std::atomic<std::uint64_t> tracers_made = 0;

constexpr int kMaxModuleDepth = 64;

/// Lists a model's parameters and states. One that is reached twice keeps its first path.
class Declarations {
 public:
  explicit Declarations(Step& step) : step_(step) {}

  void visit(const Module& module, const std::string& prefix, int depth) {
    if (depth > kMaxModuleDepth) {
      fail("'{}' lies more than {} modules deep; flatten the model", prefix, kMaxModuleDepth);
    }
    for (const auto& [name, member] : module.members()) {
      if (const auto* parameter = std::get_if<Param>(&member)) {
        if (is_new(parameter->identity(), prefix + name)) declare(prefix + name, *parameter);
      } else if (const auto* state = std::get_if<State>(&member)) {
        if (is_new(state->identity(), prefix + name)) declare(prefix + name, *state);
      } else if (const Module* child = std::get<std::shared_ptr<Module>>(member).get();
                 seen_.insert(child).second) {
        visit(*child, prefix + name + ".", depth + 1);
      }
    }
  }

 private:
  bool is_new(const void* identity, const std::string& path) {
    if (!seen_.insert(identity).second) return false;
    if (!paths_.insert(path).second) fail("two members have the path '{}'; rename one", path);
    return true;
  }

  void declare(const std::string& path, const Param& parameter) {
    const Tensor& initial = parameter.initial();
    step_.graph.set_location(parameter.location());
    const Expr node = port(step_.graph, ports::parameter(path), Rate::shared, initial.size());
    step_.parameters.push_back({.path = path,
                                .dims = initial.dims(),
                                .location = without_folders(parameter.location()),
                                .node = node.id,
                                .handle = parameter,
                                .low = parameter.low(),
                                .high = parameter.high(),
                                .is_shown_transposed = is_shown_transposed(parameter)});
  }

  void declare(const std::string& path, const State& state) {
    const StateOptions& options = state.options();
    Domain domain = is_float(options.dtype) ? Domain::real : Domain::integer;
    if (options.dtype == DType::boolean || options.packed) domain = Domain::binary;
    step_.graph.set_location(state.location());
    const Expr node =
        carried(step_.graph, std::ssize(step_.states), options.initial.size(), domain);
    step_.states.push_back({path, options.initial, domain, options.trace && domain == Domain::real,
                            without_folders(state.location()), node.id, node.id, state,
                            options.packed});
  }

  Step& step_;
  std::set<const void*> seen_;
  std::set<std::string> paths_;
};

Dims sample_dims(const TracingShape& inputs) {
  if (inputs.dims().empty() || (inputs.size() == 1 && inputs[0].is_static())) {
    fail("inputs is {}, which has no batch axis; give one step's shape, such as (\"batch\", 700)",
         inputs.str());
  }
  if (inputs[0].is_static() ? inputs[0].to_int() < 1 : !inputs[0].is_symbol()) {
    fail("the batch size in inputs is {}; give a name, or a positive number", inputs[0].str());
  }
  Dims dims;
  for (std::int64_t axis = 1; std::cmp_less(axis, inputs.size()); ++axis) {
    if (!inputs[axis].is_static() || inputs[axis].to_int() < 1) {
      fail(
          "axis {} of inputs is {}; only the batch axis may be symbolic, and there is no time "
          "axis, so give a positive number",
          axis, inputs[axis].str());
    }
    dims.push_back(inputs[axis].to_int());
  }
  return dims;
}

void keep_conditions(Step& step, const ConditionScope& scope) {
  step.conditions.clear();
  for (const TracingBool& condition : scope.conditions()) {
    for (const std::string& symbol : condition.symbols()) {
      if (symbol == step.batch.str()) continue;
      fail(
          "the condition {} speaks of '{}', which is no axis of the input and so could never be "
          "verified; take sizes from x.shape",
          condition.str(), symbol);
    }
    step.conditions.push_back(condition);
  }
}

}  // namespace

Step trace_step(Module& model, const TracingShape& inputs) {
  Step step;
  step.input.dims = sample_dims(inputs);
  step.batch = inputs[0];
  Declarations(step).visit(model, "", 0);

  const ConditionScope scope;
  if (!step.batch.is_static()) register_condition(step.batch >= 1);
  Tracer tracer(step);
  step.graph.set_location({});
  const Expr input = port(step.graph, ports::kInput, Rate::step, element_count(step.input.dims));
  step.input.node = input.id;
  const Value output = model(tracer.wrap(input, step.input.dims, true));
  step.output = {tracer.unwrap_rows(output).id, output.dims()};
  keep_conditions(step, scope);
  check_delay_lines(step);
  return step;
}

TracingShape batched_shape(const TracingInt& batch, const Dims& dims) {
  std::vector<TracingInt> sizes{batch};
  sizes.insert(sizes.end(), dims.begin(), dims.end());
  return sizes;
}

Dims output_dims(Module& layer, const Dims& inputs) {
  return trace_step(layer, batched_shape("batch", inputs)).output.dims;
}

Step trace_loss(Step step, const Loss& loss, const Dims& target_dims, bool is_modulator) {
  if (element_count(target_dims) == 0) {
    fail("one sample's target has the empty shape {}; give it entries", to_string(target_dims));
  }
  const ConditionScope scope;
  for (const TracingBool& condition : step.conditions) register_condition(condition);
  Tracer tracer(step);
  Graph& graph = step.graph;
  graph.set_location({});
  const std::vector<StepState> states = step.states;

  // A masked step must pass no gradient, even where the loss has no finite slope there.
  const Expr output{&graph, step.output.node};
  const Expr scored = select(port(graph, ports::kWeight, Rate::step, 1), output,
                             elementwise(Opcode::detach, {output}));
  const Expr target = port(graph, ports::kTarget, Rate::step, element_count(target_dims));
  const Value value =
      loss(tracer.wrap(scored, step.output.dims, true), tracer.wrap(target, target_dims, true));
  if (!is_modulator && (!value.batched() || element_count(value.dims()) != 1)) {
    fail("the loss has shape {}, but must give one value per sample; sum it over its other axes",
         value.shape().str());
  }
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (step.states[i].next == states[i].next) continue;
    fail("the loss sets the state '{}'; set states in the model's step", states[i].path);
  }
  const Expr given = tracer.unwrap_rows(value);
  Expr total = 1.0 / given->width * fold(Opcode::add, given, {{given->width}, {0}}, 1);
  if (step.penalty >= 0 && !is_modulator) total = total + Expr{&graph, step.penalty};
  step.loss = {expand(total, Rate::step).id, target_dims, tracer.target_classes,
               is_modulator ? ShapedNode{given.id, value.dims()} : ShapedNode{}};
  keep_conditions(step, scope);
  return step;
}

Tracer::Tracer(Step& step)
    : step_(step), serial_(++tracers_made), outer_(std::exchange(active_tracer, this)) {
  const auto index = [&](const auto& members) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i].handle) indices_[members[i].handle->identity()] = i;
    }
  };
  index(step.parameters);
  index(step.states);
}

Tracer::~Tracer() { active_tracer = outer_; }

Tracer& Tracer::active() {
  if (active_tracer == nullptr) {
    fail(
        "traced arrays, parameters and states can be used only inside a step or a loss, while it "
        "is compiled; outside, use the learner's run, parameters and state");
  }
  return *active_tracer;
}

Value Tracer::wrap(Expr x, Dims dims, bool batched) const {
  ensure(x->width == element_count(dims), "a value's shape matches its width");
  return {serial_, x.id, std::move(dims), batched ? std::optional(step_.batch) : std::nullopt};
}

Expr Tracer::unwrap(const Value& value) {
  if (value.tracer_ != serial_) {
    fail("this array comes from another trace; to keep a value between steps, put it in a State");
  }
  return {&graph(), value.node_};
}

std::size_t Tracer::index_of(const void* identity, const char* kind,
                             const SourceLocation& where) const {
  const auto found = indices_.find(identity);
  if (found == indices_.end()) {
    fail(
        "the {} made at {} is not part of the model; make it a member of a module, before the "
        "step runs",
        kind, where.str());
  }
  return found->second;
}

StepParameter& Tracer::declaration_of(const Param& parameter) {
  return step_.parameters[index_of(parameter.identity(), "Param", parameter.location())];
}

Value Tracer::read(const Param& parameter) {
  return wrap({&graph(), declaration_of(parameter).node}, parameter.initial().dims(), false);
}

Value Tracer::read(const State& state) {
  const std::size_t index = index_of(state.identity(), "State", state.location());
  return wrap({&graph(), step_.states[index].next}, state.dims(), true);
}

void Tracer::write(const State& state, const Value& value) {
  StepState& target = step_.states[index_of(state.identity(), "State", state.location())];
  const Value current = read(state);
  const std::optional<Expr> fitted = broadcast_onto(value, {current.dims(), true});
  if (!fitted) {
    fail("the state '{}' has shape {}, but was set to an array of shape {}; make them agree",
         target.path, current.shape().str(), value.shape().str());
  }
  if (target.packed && (*fitted)->domain != Domain::binary) {
    fail<TypeError>(
        "'{}' holds spikes as bits, but was given a value that may be other than 0 or 1; apply "
        "binarize, or have it hold numbers",
        target.path);
  }
  if ((*fitted)->domain > target.domain) {
    fail<TypeError>(
        "the state '{}' holds {}, but was set to a value that may be something else; "
        "{}, or declare the state as a float",
        target.path, target.domain == Domain::binary ? "booleans" : "integers",
        target.domain == Domain::binary ? "use a comparison" : "apply floor");
  }
  const bool passes_gradient = target.domain == Domain::real || target.packed;
  target.next =
      expand(passes_gradient ? *fitted : elementwise(Opcode::detach, {*fitted}), Rate::step).id;
}

void Tracer::note(const SourceLocation& where) {
  if (!attributed_) graph().set_location(where);
}

Attribution::Attribution(const SourceLocation& where) {
  if (active_tracer == nullptr || active_tracer->attributed_ || !where.known()) return;
  tracer_ = active_tracer;
  tracer_->note(where);
  tracer_->attributed_ = true;
}

Attribution::~Attribution() {
  if (tracer_ != nullptr) tracer_->attributed_ = false;
}

}  // namespace spiketrace

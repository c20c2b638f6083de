#include "base/fail.h"
#include "bindings/arrays.h"
#include "graph/broadcast.h"
#include "graph/trace.h"
#include "spiketrace/spiketrace.h"

namespace spiketrace::python {
namespace {

/// What Python passes for a C++ parameter.
template <class T>
struct Passed {
  using Type = T;
  static T convert(T value) { return value; }
};
template <>
struct Passed<const Operand&> {
  using Type = const Value&;
  static Operand convert(Type value) { return value; }
};
template <>
struct Passed<const std::vector<Operand>&> {
  using Type = const Values&;
  static std::vector<Operand> convert(Type values) { return {values.begin(), values.end()}; }
};
template <>
struct Passed<const TracingShape&> {
  using Type = const std::vector<TracingInt>&;
  static TracingShape convert(Type sizes) { return sizes; }
};

/// Binds a function whose operations are attributed to the user's line of Python.
template <class... Args>
void def_traced(nb::module_& module, const char* name, Value (*function)(Args...)) {
  module.def(name, [function](typename Passed<Args>::Type... arguments) {
    const Attribution attribution(user_line());
    return function(Passed<Args>::convert(arguments)...);
  });
}

template <class T>
Value lift(T thing) {
  return Operand(thing);
}

/// Any row of the table of opcodes, so that a new one needs no binding of its own.
Value apply_by_name(const std::string& name, const std::vector<Operand>& operands) {
  const std::optional<Opcode> opcode = find_opcode(name);
  ensure(opcode.has_value(), "Python names an opcode of the table");
  return apply(name, *opcode, {operands.begin(), operands.end()});
}

/// The opcodes that a step can hold, each with its arity.
nb::dict step_opcodes() {
  nb::dict arities;
  for (const OpcodeInfo& info : kOpcodes) {
    if (!info.is(OpcodeInfo::kFused)) arities[std::string(info.name).c_str()] = info.arity;
  }
  return arities;
}

void bind_elementwise(nb::module_& module) {
  def_traced(module, "elementwise", apply_by_name);
  module.def("opcodes", step_opcodes);
  // Python's operators, and the functions that are made of several opcodes.
  using Unary = std::pair<const char*, Value (*)(const Operand&)>;
  using Binary = std::pair<const char*, Value (*)(const Operand&, const Operand&)>;
  for (const auto& [name, function] : std::initializer_list<Unary>{
           {"negative", operator-}, {"logical_not", logical_not}, {"abs", abs}, {"sign", sign},
           {"floor", floor}, {"softplus", softplus}, {"relu", relu}, {"binarize", binarize}, {"exprel", exprel}, {"silu", silu}}) {
    def_traced(module, name, function);
  }
  for (const auto& [name, function] : std::initializer_list<Binary>{
           {"add", operator+}, {"subtract", operator-}, {"multiply", operator*}, {"divide", operator/},
           {"less", operator<}, {"less_equal", operator<=}, {"greater", operator>}, {"greater_equal", operator>=},
           {"equal", equal}, {"not_equal", not_equal}, {"logical_and", logical_and}, {"logical_or", logical_or},
           {"power", power}, {"matmul", matmul}}) {
    def_traced(module, name, function);
  }
  def_traced(module, "gelu", gelu);
  def_traced(module, "clip", clip);
  def_traced(module, "where", where);
}

void bind_array_functions(nb::module_& module) {
  def_traced(module, "number", lift<double>);
  def_traced(module, "size_value", lift<const TracingInt&>);
  def_traced(module, "condition_value", lift<const TracingBool&>);
  def_traced(
      module, "constant",
      +[](nb::handle values) { return constant(BorrowedArray(values, "a constant").view()); });
  def_traced(module, "record", record);
  def_traced(module, "sum", sum);
  def_traced(module, "mean", mean);
  def_traced(module, "max", max);
  def_traced(module, "min", min);
  def_traced(module, "logsumexp", logsumexp);
  def_traced(module, "softmax", softmax);
  def_traced(module, "log_softmax", log_softmax);
  def_traced(module, "one_hot", one_hot);
  def_traced(module, "reshape", reshape);
  def_traced(module, "broadcast_to", broadcast_to);
  def_traced(module, "transpose", transpose);
  def_traced(
      module, "slice",
      +[](const Operand& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
          std::int64_t step) { return slice(x, axis, start, stop, step); });
  def_traced(module, "concatenate", concatenate);
  def_traced(module, "stack", stack);
  def_traced(module, "roll", roll);
  def_traced(module, "spike", spike);
  nb::class_<ConvOptions>(module, "ConvOptions").def(nb::init<Dims, Dims, Dims, std::int64_t>());
  def_traced(module, "conv", conv);
  def_traced(module, "average_pool", average_pool);
  def_traced(module, "max_pool", max_pool);
  def_traced(module, "einsum", einsum);
  def_traced(module, "embedding", embedding);
  def_traced(module, "training", training);
  def_traced(module, "scheduled", scheduled);
  module.def("exponential_euler", [](const std::vector<std::pair<State, Value>>& pairs, double dt) {
    const Attribution attribution(user_line());
    std::vector<Equation> equations;
    for (const auto& [state, rate] : pairs) equations.push_back({state, rate});
    exponential_euler(equations, dt);
  });
  module.def("add_loss", [](const Value& x) {
    const Attribution attribution(user_line());
    add_loss(x);
  });
  def_traced(module, "random_uniform", random_uniform);
  def_traced(
      module, "sparse_matmul",
      +[](const Operand& x, const Connectivity& matrix) { return matmul(x, matrix); });
  def_traced(
      module, "weighted_matmul",
      +[](const Operand& x, const Connectivity& matrix, const Operand& weights) {
        return matmul(x, matrix, weights);
      });
  def_traced(
      module, "plastic",
      +[](const Connectivity& matrix, const Operand& weights, const Operand& spikes,
          const Operand& trace, const WeightBounds& bounds) {
        return update_on_pre(matrix, weights, spikes, trace, bounds);
      });
  def_traced(module, "cross_entropy", losses::cross_entropy);
  def_traced(module, "squared_error", losses::squared_error);
  module.def(
      "surrogate",
      [](const std::string& name, std::optional<double> sharpness) {
        return surrogate(name, sharpness);
      },
      nb::arg(), nb::arg().none());
}

void bind_control_flow(nb::module_& module) {
  using Branch = std::function<Values()>;
  module.def("check", &check);
  module.def("cond", [](const Value& predicate, const Branch& if_true, const Branch& if_false) {
    return cond(predicate, if_true, if_false);
  });
  module.def("fori_loop", &fori_loop);
  module.def("while_loop", &while_loop);
}

void bind_members(nb::module_& module) {
  nb::class_<Param>(module, "Param", nb::dynamic_attr())
      .def(
          "__init__",
          [](Param* self, nb::handle initial, double low, double high) {
            new (self)
                Param(BorrowedArray(initial, "a Param's value").view(), low, high, user_line());
          },
          nb::arg().none(), nb::arg(), nb::arg())
      .def("shown_transposed", shown_transposed)
      .def("bounds", [](const Param& self) { return std::pair(self.low(), self.high()); })
      .def("initial", [](const Param& self) { return to_numpy(Tensor(self.initial().view())); })
      .def("dims", [](const Param& self) { return self.initial().dims(); });
  def_traced(module, "read_param", lift<const Param&>);

  nb::class_<State>(module, "State", nb::dynamic_attr())
      .def("__init__",
           [](State* self, const Dims& dims, nb::handle initial, const std::string& dtype,
              bool trace, bool packed) {
             const Tensor values(BorrowedArray(initial, "a State's initial value").view());
             new (self) State(dims, {values, parse_dtype(dtype), trace, packed}, user_line());
           })
      .def("dims", &State::dims)
      .def("read", &State::value)
      .def("write", [](const State& self, const Value& value) {
        const Attribution attribution(user_line());
        self.set(value);
      });
}

}  // namespace

void bind_tracing(nb::module_& module) {
  nb::class_<Value>(module, "Value").def("shape", [](const Value& self) {
    return self.shape().dims();
  });
  bind_members(module);
  bind_elementwise(module);
  bind_array_functions(module);
  bind_control_flow(module);
}

}  // namespace spiketrace::python

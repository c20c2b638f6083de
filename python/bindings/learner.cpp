#include "bindings/borrowed_batch.h"
#include "bindings/shared_learner.h"
#include "bindings/steps.h"
#include "bindings/training.h"
#include "compiler/driver.h"
#include "compiler/learning_rule.h"
#include "exchange/checkpoint_file.h"
#include "spiketrace/spiketrace.h"

namespace spiketrace::python {
namespace {

using OptionalInt = std::optional<std::int64_t>;

using TraceFields = std::map<std::string, std::int64_t>;

TraceFields fields_of(const ExecutionTrace& trace) {
  TraceFields fields;
  for_each_trace_field([&](const char* name, auto field) { fields[name] = trace.*field; });
  return fields;
}

ExecutionTrace trace_of(const TraceFields& fields) {
  ExecutionTrace trace;
  for_each_trace_field([&](const char* name, auto field) { trace.*field = fields.at(name); });
  return trace;
}

CallOptions interruptible(CallOptions options) {
  options.poll = SharedLearner::signal_check();
  return options;
}

struct ParameterFacts {
  double low, high;
  bool is_statistic, is_of_rule;
};

struct HeldTape {
  std::shared_ptr<const Tape> tape;
};

void bind_settings(nb::module_& module) {
  const auto none = nb::arg().none();
  nb::enum_<Reduction>(module, "Reduction")
      .value("mean", Reduction::mean)
      .value("sum", Reduction::sum);
  nb::class_<CallOptions>(module, "CallOptions")
      .def(nb::init<Reduction, bool, bool, std::vector<std::string>, std::vector<std::string>>())
      .def_rw("outputs_on_device", &CallOptions::outputs_on_device)
      .def_rw("grads_on_device", &CallOptions::grads_on_device);
  nb::class_<Rule>(module, "Rule")
      .def(nb::init<std::string>())
      .def_ro("name", &Rule::name)
      .def_rw("window", &Rule::window)
      .def_rw("decay", &Rule::decay)
      .def_rw("factorization", &Rule::factorization)
      .def_rw("recursion", &Rule::recursion)
      .def_rw("scope", &Rule::scope)
      .def_rw("signal", &Rule::signal)
      .def_rw("kappa", &Rule::kappa)
      .def_rw("order", &Rule::order)
      .def_rw("input_decay", &Rule::input_decay)
      .def_rw("feedback_seed", &Rule::feedback_seed)
      .def("to_str", [](const Rule& self) { return to_string(self); })
      .def("is_modulated", [](const Rule& self) { return LearningRule(self).follows_modulator(); });
  nb::class_<ParameterFacts>(module, "ParameterFacts")
      .def_ro("low", &ParameterFacts::low)
      .def_ro("high", &ParameterFacts::high)
      .def_ro("is_statistic", &ParameterFacts::is_statistic)
      .def_ro("is_of_rule", &ParameterFacts::is_of_rule);
  nb::class_<DeviceOptions>(module, "DeviceOptions")
      .def(nb::init<std::string, std::optional<int>, bool>(), nb::arg(), none, nb::arg());
}

void bind_results(nb::module_& module) {
  const nb::class_<HeldTape> tape(module, "Tape",
                                  "What `Learner.forward` keeps for `Learner.backward`.");
  nb::class_<Result>(module, "Result")
      .def_ro("loss", &Result::loss)
      .def_ro("weight", &Result::weight)
      .def("outputs", [](const Result& self) { return to_numpy(self.outputs); })
      .def("input_grads", [](const Result& self) { return to_numpy(self.input_grads); })
      .def("tape",
           [](const Result& self) {
             return self.tape ? std::optional(HeldTape{self.tape}) : std::nullopt;
           })
      .def_ro("device_outputs", &Result::device_outputs)
      .def_ro("device_grads", &Result::device_grads)
      .def_ro("device_input_grads", &Result::device_input_grads)
      .def("grads", [](const Result& self) { return to_numpy(self.grads); })
      .def("spikes",
           [](const Result& self) {
             nb::dict records;
             for (const auto& [name, record] : self.spikes) {
               records[nb::cast(name)] = nb::make_tuple(
                   to_numpy(record.steps), to_numpy(record.samples), to_numpy(record.neurons));
             }
             return records;
           })
      .def("recorded", [](const Result& self) { return to_numpy(self.recorded); });
  module.def("add_traces", [](const TraceFields& a, const TraceFields& b) {
    return fields_of(trace_of(a) + trace_of(b));
  });
}

void bind_calls(nb::class_<SharedLearner>& type) {
  const auto def_call = [&](const char* name, auto call) {
    type.def(name, [call](SharedLearner& self, const nb::tuple& parts, const CallOptions& options) {
      const BorrowedBatch batch(parts);
      return self.use([&](Learner& learner) {
        return call(learner, batch.get(learner.input_dims()), interruptible(options));
      });
    });
  };
  using Options = const CallOptions&;
  def_call("run", [](Learner& l, const Batch& b, Options o) { return l.run(b.inputs, o); });
  def_call("evaluate", [](Learner& l, const Batch& b, Options o) { return l.evaluate(b, o); });
  def_call("grad", [](Learner& l, const Batch& b, Options o) { return l.grad(b, o); });
  def_call("train", [](Learner& l, const Batch& b, Options o) { return l.train(b, o); });
  def_call("backward", [](Learner& l, const Batch& b, Options o) {
    return l.backward(b.inputs, b.targets.value(), o);
  });
  type.def("forward", [](SharedLearner& self, const nb::tuple& parts, Options options,
                         bool input_grads, bool training) {
    const BorrowedBatch batch(parts);
    return self.use([&](Learner& learner) {
      return learner.forward(batch.get(learner.input_dims()).inputs, interruptible(options),
                             {input_grads, training});
    });
  });
  type.def("backward_from", [](SharedLearner& self, const HeldTape& held, nb::handle given) {
    const BorrowedArray grads(given, "output_grads");
    return self.use([&](Learner& learner) {
      return learner.backward(*held.tape, grads.view(), SharedLearner::signal_check());
    });
  });
  type.def("backward_on_device",
           [](SharedLearner& self, const HeldTape& held, const DeviceTensor& grads) {
             return self.use([&](Learner& learner) {
               return learner.backward_on_device(*held.tape, grads, SharedLearner::signal_check());
             });
           });
}

void bind_gradient_check(nb::module_& module, nb::class_<SharedLearner>& type) {
  nb::class_<Agreement>(module, "Agreement")
      .def_ro("cosine", &Agreement::cosine)
      .def_ro("relative_error", &Agreement::relative_error);
  nb::class_<RuleCheck>(module, "RuleCheck")
      .def_ro("rule", &RuleCheck::rule)
      .def_ro("skipped", &RuleCheck::skipped)
      .def_ro("overall", &RuleCheck::overall)
      .def_ro("parameters", &RuleCheck::parameters)
      .def_ro("seconds", &RuleCheck::seconds)
      .def_ro("peak_bytes", &RuleCheck::peak_bytes);
  module.def("describe_checks",
             [](const std::vector<RuleCheck>& checks) { return to_string(checks); });
  type.def("check",
           [](SharedLearner& self, const nb::tuple& parts, const std::vector<Rule>& rules) {
             const BorrowedBatch batch(parts);
             return self.use([&](Learner& learner) {
               return check_gradients(learner, batch.get(learner.input_dims()), rules,
                                      SharedLearner::signal_check());
             });
           });
}

void bind_contents(nb::class_<SharedLearner>& type) {
  const auto def_getter = [&](const char* name, NamedTensors (Learner::*get)() const) {
    type.def(name, [get](SharedLearner& self) { return to_numpy(self.use(std::mem_fn(get))); });
  };
  const auto def_setter = [&](const char* name, void (Learner::*set)(const NamedTensors&)) {
    type.def(name, [set](SharedLearner& self, const nb::dict& arrays) {
      const NamedTensors values = copy_named(arrays);
      self.use([&](Learner& learner) { (learner.*set)(values); });
    });
  };
  def_getter("parameters", &Learner::parameters);
  def_getter("state", &Learner::state);
  def_setter("set_parameters", &Learner::set_parameters);
  def_setter("set_state", &Learner::set_state);
  def_setter("apply", &Learner::apply);
  type.def("device_parameters",
           [](SharedLearner& self) { return self.use(std::mem_fn(&Learner::device_parameters)); })
      .def("set_device_parameters", [](SharedLearner& self, const DeviceTensors& values) {
        self.use([&](Learner& l) { l.set_device_parameters(values); });
      });
  type.def("reset", [](SharedLearner& self) { self.use([](Learner& l) { l.reset(); }); })
      .def("reset",
           [](SharedLearner& self, const std::vector<std::int64_t>& samples) {
             self.use([&](Learner& l) { l.reset(samples); });
           })
      .def("optimizer",
           [](SharedLearner& self) { return self.use(std::mem_fn(&Learner::optimizer)); })
      .def("set_optimizer",
           [](SharedLearner& self, const Optimizer& optimizer) {
             self.use([&](Learner& l) { l.set_optimizer(optimizer); });
           })
      .def("set_loss", [](SharedLearner& self,
                          const Loss& loss) { self.use([&](Learner& l) { l.set_loss(loss); }); })
      .def("set_program_loss",
           [](SharedLearner& self, const ProgramLoss& loss) {
             self.use([&](Learner& l) { l.set_program_loss(loss); });
           })
      .def("completion",
           [](SharedLearner& self) { return self.use(std::mem_fn(&Learner::completion)); })
      .def("set_completion",
           [](SharedLearner& self, double share) {
             self.use([&](Learner& l) { l.set_completion(share); });
           })
      .def("reseed", [](SharedLearner& self,
                        std::uint64_t seed) { self.use([&](Learner& l) { l.reseed(seed); }); })
      .def(
          "rule",
          [](SharedLearner& self) { return self.use([](Learner& l) { return l.options().rule; }); })
      .def(
          "is_int8",
          [](SharedLearner& self) { return self.use([](Learner& l) { return l.options().int8; }); })
      .def("device",
           [](SharedLearner& self) {
             return self.use([](Learner& l) { return l.options().device.name; });
           })
      .def("input_dims",
           [](SharedLearner& self) { return self.use(std::mem_fn(&Learner::input_dims)); })
      .def("parameter_facts",
           [](SharedLearner& self) {
             std::map<std::string, ParameterFacts> facts;
             const auto graph = self.use(std::mem_fn(&Learner::graph));
             for (const StepParameter& one : graph->step.parameters)
               facts[one.path] = {one.low, one.high, one.momentum.has_value(), one.of_rule};
             return facts;
           })
      .def("report", [](SharedLearner& self) { return self.use(std::mem_fn(&Learner::report)); })
      .def("execution_trace",
           [](SharedLearner& self) {
             return fields_of(self.use(std::mem_fn(&Learner::execution_trace)));
           })
      .def("total_execution_trace",
           [](SharedLearner& self) {
             return fields_of(self.use(std::mem_fn(&Learner::total_execution_trace)));
           })
      .def("save", [](SharedLearner& self, const std::filesystem::path& path) {
        self.use([&](Learner& l) { save(l, path); });
      });
}

/// What `save` would write, as its text and its arrays, with the device's options.
void bind_pickling(nb::module_& module, nb::class_<SharedLearner>& type) {
  type.def("content", [](SharedLearner& self) {
    const auto [content, device] = self.use([](Learner& learner) {
      return std::pair(exchange::content_to_save(learner), learner.options().device);
    });
    std::map<std::string, nb::bytes> text;
    for (const auto& [name, value] : content.text)
      text.emplace(name, nb::bytes(value.data(), value.size()));
    const auto& [name, threads, is_required] = device;
    return nb::make_tuple(text, to_numpy(content.tensors), name, threads, is_required);
  });
  module.def("load_content", [](const std::map<std::string, nb::bytes>& text,
                                const nb::dict& arrays, const DeviceOptions& device) {
    Snapshot content{.tensors = copy_named(arrays)};
    for (const auto& [name, value] : text) content.text[name] = {value.c_str(), value.size()};
    const nb::gil_scoped_release release;
    return SharedLearner(exchange::load_content(std::move(content), "the pickled learner", device));
  });
}

}  // namespace

void bind_learner(nb::module_& module) {
  bind_settings(module);
  bind_results(module);
  nb::class_<SharedLearner> type(module, "Learner");
  bind_calls(type);
  bind_steps(type);
  bind_training(module, type);
  bind_pickling(module, type);
  bind_gradient_check(module, type);
  bind_contents(type);
  module.def(
      "compile",
      [](Module& model, const std::vector<TracingInt>& inputs, const Rule& rule,
         const std::string& dtype, OptionalInt block, const DeviceOptions& device, bool int8) {
        return SharedLearner(
            Learner(model, inputs, {}, {rule, parse_dtype(dtype), block, device, int8}));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("load", [](const std::filesystem::path& path, const DeviceOptions& device) {
    const nb::gil_scoped_release release;
    return SharedLearner(load(path, device));
  });
}

}  // namespace spiketrace::python

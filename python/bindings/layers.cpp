#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "nn/catalog.h"
#include "spiketrace/spiketrace.h"

namespace spiketrace::python {
namespace {

using ModulePtr = std::shared_ptr<Module>;
using Members = std::vector<std::pair<std::string, std::variant<Param, State>>>;

/// A model written in Python. Its members come with their whole paths.
class PythonModel : public Module {
 public:
  PythonModel(const Members& members, std::function<Value(const Value&)> body)
      : body_(std::move(body)) {
    for (const auto& entry : members) {
      std::visit([&](const auto& member) { add(entry.first, member); }, entry.second);
    }
  }

 private:
  Value step(const Value& input) override { return body_(input); }

  std::function<Value(const Value&)> body_;
};

/// A layer whose diagnostics point at the user's line of Python.
template <class Layer, class... Arguments>
ModulePtr make(const Arguments&... arguments) {
  return std::make_shared<Layer>(arguments..., user_line());
}

/// What Python is told of an option. nn/_options.py has a converter for each kind.
struct ListedOption {
  std::string name, kind;
  nb::object initial = nb::none();
  std::vector<std::string> choices;
  bool takes_array = false;
};

struct OptionLister {
  ListedOption operator()(bool* field) const { return {name, "flag", nb::cast(*field)}; }
  ListedOption operator()(std::int64_t* field) const { return {name, "integer", nb::cast(*field)}; }
  ListedOption operator()(double* field) const { return {name, "real", nb::cast(*field)}; }
  ListedOption operator()(Dims* field) const { return {name, "sizes", nb::cast(*field)}; }
  ListedOption operator()(const nn::Choice& choice) const {
    return {name, "choice", nb::cast(choice.names[choice.get()]), choice.names};
  }
  ListedOption operator()(nn::TimeConstant* field) const {
    return {name, "time constant", nb::cast(*field, nb::rv_policy::copy)};
  }
  ListedOption operator()(const nn::Slope& slope) const {
    return {name, "surrogate", nb::cast(*slope.field)};
  }
  ListedOption operator()(Tensor* field) const {
    return {name, "array", nb::cast(to_numpy(*field))};
  }
  ListedOption operator()(std::optional<Tensor>* field) const {
    return {name, "optional array", *field ? nb::cast(to_numpy(**field)) : nb::none()};
  }

  const std::string& name;
};

/// Stores a value that nn/_options.py has converted.
struct OptionWriter {
  template <class T>
  void operator()(T* field) const {
    *field = nb::cast<T>(value);
  }
  void operator()(const nn::Choice& choice) const { choice.set(nb::cast<std::size_t>(value)); }
  void operator()(const nn::Slope& slope) const { (*this)(slope.field); }
  void operator()(Tensor* field) const { *field = array(); }
  void operator()(std::optional<Tensor>* field) const {
    *field = value.is_none() ? std::nullopt : std::optional(array());
  }

  Tensor array() const { return Tensor(BorrowedArray(value, name.c_str()).view()); }

  const std::string& name;
  nb::handle value;
};

std::vector<ListedOption> list_options(const nn::Blueprint& blueprint) {
  std::vector<ListedOption> listed;
  for (const nn::Option& option : blueprint.options) {
    listed.push_back(std::visit(OptionLister{option.name}, option.field));
    listed.back().takes_array = option.arrays != nullptr;
  }
  return listed;
}

ModulePtr build_layer(const nn::Blueprint& blueprint, const Dims& sizes, std::uint64_t seed,
                      const std::map<std::string, nb::object>& values) {
  for (const nn::Option& option : blueprint.options) {
    if (!values.contains(option.name)) continue;
    const OptionWriter writer{option.name, values.at(option.name)};
    if (option.arrays != nullptr && nb::hasattr(writer.value, "shape")) {
      (*option.arrays)[option.name] = writer.array();
    } else {
      std::visit(writer, option.field);
    }
  }
  return blueprint.build(sizes, Random(seed), user_line());
}

nn::Catalog whole_catalog() {
  nn::Catalog catalog{{"readout", nn::readout_blueprint}};
  catalog.merge(nn::filter_catalog());
  catalog.merge(nn::neuron_catalog());
  catalog.merge(nn::cell_catalog());
  catalog.merge(nn::linear_catalog());
  return catalog;
}

void bind_blueprints(nb::module_& module) {
  nb::class_<nn::TimeConstant>(module, "TimeConstant")
      .def(nb::init<>())
      .def_rw("steps", &nn::TimeConstant::steps)
      .def_rw("spread", &nn::TimeConstant::spread)
      .def_rw("learn", &nn::TimeConstant::learn)
      .def("set_each", [](nn::TimeConstant& self, nb::handle steps) {
        self.each = Tensor(BorrowedArray(steps, "a time constant").view());
      });
  nb::class_<ListedOption>(module, "Option")
      .def_ro("name", &ListedOption::name)
      .def_ro("kind", &ListedOption::kind)
      .def_ro("default", &ListedOption::initial)
      .def_ro("choices", &ListedOption::choices)
      .def_ro("takes_array", &ListedOption::takes_array);
  nb::class_<nn::Blueprint>(module, "Blueprint")
      .def("options", &list_options)
      .def("build", &build_layer);
  module.def("blueprint", [](const std::string& kind) { return whole_catalog().at(kind)(); });
  module.def("blueprint_kinds", [] {
    std::vector<std::string> kinds;
    for (const auto& [kind, fresh] : whole_catalog()) kinds.push_back(kind);
    return kinds;
  });
  module.def("projection_blueprint", &nn::projection_blueprint);
}

/// The layers that take no struct of options.
void bind_plain_layers(nb::module_& module) {
  using Size = std::int64_t;
  nb::enum_<nn::Signal>(module, "Signal")
      .value("spikes", nn::Signal::spikes)
      .value("numbers", nn::Signal::numbers);
  module.def("history", [](Size size, Size steps, nn::Signal signal) {
    return make<nn::History>(size, steps, signal);
  });
  module.def("delay", [](Size size, Size steps, nn::Signal signal) {
    return make<nn::Delay>(size, steps, signal);
  });
  module.def("exponential_synapse",
             [](Size size, const nn::TimeConstant& tau, std::uint64_t seed) -> ModulePtr {
               return make<nn::ExponentialSynapse>(size, tau, Random(seed));
             });
  module.def("refractory", [](Size size, Size steps) { return make<nn::Refractory>(size, steps); });
  module.def("poisson", [](Size size, nb::handle probability) {
    return make<nn::Poisson>(size, BorrowedArray(probability, "probability").view());
  });
  module.def("embedding_layer", [](Size entries, Size size, std::uint64_t seed) {
    return make<nn::Embedding>(entries, size, Random(seed));
  });
  module.def("time_average", [](Size size) { return make<nn::TimeAverage>(size); });
  module.def("dropout", [](double probability) { return make<nn::Dropout>(probability); });
  module.def("scale", [](nb::handle factor, nb::handle offset) {
    return make<nn::Scale>(BorrowedArray(factor, "factor").view(),
                           BorrowedArray(offset, "offset").view());
  });
  module.def("rms_norm", [](Size size) { return make<nn::RmsNorm>(size); });
  module.def("layer_norm", [](Size size) { return make<nn::LayerNorm>(size); });
}

}  // namespace

void bind_layers(nb::module_& module) {
  nb::class_<Module>(module, "Module", nb::dynamic_attr())
      .def("members", &Module::members, nb::rv_policy::copy)
      .def("step", [](Module& self, const Value& input) { return self(input); });
  module.def(
      "model",
      [](const Members& members, const std::function<Value(const Value&)>& body) -> ModulePtr {
        return std::make_shared<PythonModel>(members, body);
      });
  bind_blueprints(module);
  bind_plain_layers(module);
}

}  // namespace spiketrace::python

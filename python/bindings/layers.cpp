#include "spiketrace/nn/layers.h"

#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/nn/synapses.h"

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

template <class Layer, class Options>
ModulePtr make_weighted(std::int64_t inputs, std::int64_t outputs, std::uint64_t seed,
                        const Options& options) {
  return std::make_shared<Layer>(inputs, outputs, Random(seed), options, user_line());
}

template <class Neurons, class Options>
ModulePtr make_neurons(std::int64_t size, std::uint64_t seed, const Options& options) {
  return std::make_shared<Neurons>(size, Random(seed), options, user_line());
}

void bind_simulation(nb::module_& module) {
  using Size = std::int64_t;
  nb::enum_<nn::Signal>(module, "Signal")
      .value("spikes", nn::Signal::spikes)
      .value("numbers", nn::Signal::numbers);
  module.def("history", [](Size size, Size steps, nn::Signal signal) -> ModulePtr {
    return std::make_shared<nn::History>(size, steps, signal, user_line());
  });
  module.def("delay", [](Size size, Size steps, nn::Signal signal) -> ModulePtr {
    return std::make_shared<nn::Delay>(size, steps, signal, user_line());
  });
  module.def("projection",
             [](const Connectivity& matrix, nb::handle delays, nn::Signal signal,
                bool learn) -> ModulePtr {
               const nn::ProjectionOptions options{Tensor(BorrowedArray(delays, "delay").view()),
                                                   signal, learn};
               return std::make_shared<nn::Projection>(matrix, options, user_line());
             });
  module.def("exponential_synapse",
             [](Size size, const nn::TimeConstant& tau, std::uint64_t seed) -> ModulePtr {
               return std::make_shared<nn::ExponentialSynapse>(size, tau, Random(seed),
                                                               user_line());
             });
  module.def("refractory", [](Size size, Size steps) -> ModulePtr {
    return std::make_shared<nn::Refractory>(size, steps, user_line());
  });
  module.def("poisson", [](Size size, nb::handle probability) -> ModulePtr {
    return std::make_shared<nn::Poisson>(size, BorrowedArray(probability, "probability").view(),
                                         user_line());
  });
}

}  // namespace

void bind_layers(nb::module_& module) {
  nb::class_<Module>(module, "Module")
      .def("members", &Module::members, nb::rv_policy::copy)
      .def("step", [](Module& self, const Value& input) { return self(input); });
  module.def(
      "model",
      [](const Members& members, const std::function<Value(const Value&)>& body) -> ModulePtr {
        return std::make_shared<PythonModel>(members, body);
      });

  nb::class_<nn::TimeConstant>(module, "TimeConstant").def(nb::init<double, double, bool>());
  nb::class_<nn::LinearOptions>(module, "LinearOptions").def(nb::init<bool, double>());
  nb::class_<nn::ReadoutOptions>(module, "ReadoutOptions")
      .def(nb::init<nn::LinearOptions, nn::TimeConstant>());
  nb::enum_<nn::Reset>(module, "Reset")
      .value("subtract", nn::Reset::subtract)
      .value("zero", nn::Reset::zero);
  nb::class_<nn::LifOptions>(module, "LifOptions")
      .def(nb::init<nn::TimeConstant, double, nn::Reset, bool, Surrogate, bool, double,
                    std::int64_t>());
  nb::class_<nn::AdaptiveLifOptions>(module, "AdaptiveLifOptions")
      .def(nb::init<nn::LifOptions, nn::TimeConstant, double>());
  nb::class_<nn::CurrentLifOptions>(module, "CurrentLifOptions")
      .def(nb::init<nn::LifOptions, nn::TimeConstant>());

  bind_simulation(module);
  module.def("linear", &make_weighted<nn::Linear, nn::LinearOptions>);
  module.def("gru", &make_weighted<nn::Gru, nn::LinearOptions>);
  module.def("leaky_readout", &make_weighted<nn::LeakyReadout, nn::ReadoutOptions>);
  module.def("lif", &make_neurons<nn::Lif, nn::LifOptions>);
  module.def("adaptive_lif", &make_neurons<nn::AdaptiveLif, nn::AdaptiveLifOptions>);
  module.def("current_lif", &make_neurons<nn::CurrentLif, nn::CurrentLifOptions>);
  module.def("time_average", [](std::int64_t size) -> ModulePtr {
    return std::make_shared<nn::TimeAverage>(size, user_line());
  });
}

}  // namespace spiketrace::python

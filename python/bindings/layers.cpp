#include "bindings/arrays.h"
#include "bindings/bindings.h"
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

template <class Layer, class Options>
ModulePtr make_weighted(std::int64_t inputs, std::int64_t outputs, std::uint64_t seed,
                        const Options& options) {
  return make<Layer>(inputs, outputs, Random(seed), options);
}

template <class Neurons, class Options>
ModulePtr make_neurons(std::int64_t size, std::uint64_t seed, const Options& options) {
  return make<Neurons>(size, Random(seed), options);
}

void bind_simulation(nb::module_& module) {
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
  module.def("projection",
             [](const Connectivity& matrix, nb::handle delays, nn::Signal signal,
                bool learn) -> ModulePtr {
               const nn::ProjectionOptions options{Tensor(BorrowedArray(delays, "delay").view()),
                                                   signal, learn};
               return make<nn::Projection>(matrix, options);
             });
  module.def("exponential_synapse",
             [](Size size, const nn::TimeConstant& tau, std::uint64_t seed) -> ModulePtr {
               return make<nn::ExponentialSynapse>(size, tau, Random(seed));
             });
  module.def("refractory", [](Size size, Size steps) { return make<nn::Refractory>(size, steps); });
  module.def("poisson", [](Size size, nb::handle probability) {
    return make<nn::Poisson>(size, BorrowedArray(probability, "probability").view());
  });
}

void bind_weighted(nb::module_& module) {
  using Size = std::int64_t;
  using Options = const nn::LinearOptions&;
  nb::class_<nn::LinearOptions>(module, "LinearOptions")
      .def(
          "__init__",
          [](nn::LinearOptions* self, bool bias, double scale, bool standardize, nb::handle signs,
             nb::handle mask) {
            const auto copy = [](nb::handle array, const char* name) {
              return array.is_none() ? std::nullopt
                                     : std::optional(Tensor(BorrowedArray(array, name).view()));
            };
            new (self) nn::LinearOptions{bias, scale, standardize, copy(signs, "signs"),
                                         copy(mask, "mask")};
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("linear", &make_weighted<nn::Linear, nn::LinearOptions>);
  module.def("rnn", &make_weighted<nn::Rnn, nn::LinearOptions>);
  module.def("gru", &make_weighted<nn::Gru, nn::LinearOptions>);
  module.def("mgu", &make_weighted<nn::Mgu, nn::LinearOptions>);
  module.def("lstm", &make_weighted<nn::Lstm, nn::LinearOptions>);
  module.def("ur_lstm", &make_weighted<nn::UrLstm, nn::LinearOptions>);
  module.def("minimal_rnn", &make_weighted<nn::MinimalRnn, nn::LinearOptions>);
  module.def("min_gru", &make_weighted<nn::MinGru, nn::LinearOptions>);
  module.def("min_lstm", &make_weighted<nn::MinLstm, nn::LinearOptions>);
  module.def("cfn", &make_weighted<nn::Cfn, nn::LinearOptions>);
  module.def("lru", &make_weighted<nn::Lru, nn::LinearOptions>);
  module.def("grouped_linear",
             [](Size groups, Size inputs, Size outputs, std::uint64_t seed, Options options) {
               return make<nn::GroupedLinear>(groups, inputs, outputs, Random(seed), options);
             });
  module.def("low_rank_linear",
             [](Size rank, Size inputs, Size outputs, std::uint64_t seed, Options options) {
               return make<nn::LowRankLinear>(inputs, outputs, rank, Random(seed), options);
             });
  module.def("conv_layer", [](const Dims& kernel, const ConvOptions& windows, Size channels,
                              Size outputs, std::uint64_t seed, Options options) {
    return make<nn::Conv>(channels, outputs, kernel, Random(seed), windows, options);
  });
  module.def("embedding_layer", [](Size entries, Size size, std::uint64_t seed) {
    return make<nn::Embedding>(entries, size, Random(seed));
  });
}

void bind_unweighted(nb::module_& module) {
  module.def("time_average", [](std::int64_t size) { return make<nn::TimeAverage>(size); });
  module.def("dropout", [](double probability) { return make<nn::Dropout>(probability); });
  module.def("layer_norm", [](std::int64_t size) { return make<nn::LayerNorm>(size); });
  module.def("rate_penalty", [](std::int64_t size, double target, double strength, double tau) {
    return make<nn::RatePenalty>(size, nn::RateOptions{target, strength, tau});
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
  bind_weighted(module);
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

  nb::class_<nn::ResonatorOptions>(module, "ResonatorOptions")
      .def(nb::init<nn::LifOptions, nn::TimeConstant>());
  nb::class_<nn::SecondOrderLifOptions>(module, "SecondOrderLifOptions")
      .def(nb::init<nn::LifOptions, nn::TimeConstant, double, double>());
  nb::class_<nn::IzhikevichOptions>(module, "IzhikevichOptions")
      .def(nb::init<double, double, double, double, double, Surrogate>());

  bind_simulation(module);
  bind_unweighted(module);
  module.def("leaky_readout", &make_weighted<nn::LeakyReadout, nn::ReadoutOptions>);
  module.def("lif", &make_neurons<nn::Lif, nn::LifOptions>);
  module.def("adaptive_lif", &make_neurons<nn::AdaptiveLif, nn::AdaptiveLifOptions>);
  module.def("current_lif", &make_neurons<nn::CurrentLif, nn::CurrentLifOptions>);
  module.def("integrate_and_fire", &make_neurons<nn::IntegrateAndFire, nn::LifOptions>);
  module.def("resonator", &make_neurons<nn::Resonator, nn::ResonatorOptions>);
  module.def("second_order_lif", &make_neurons<nn::SecondOrderLif, nn::SecondOrderLifOptions>);
  module.def("izhikevich", &make<nn::Izhikevich, std::int64_t, nn::IzhikevichOptions>);
}

}  // namespace spiketrace::python

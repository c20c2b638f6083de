#include "bindings/training.h"

#include "bindings/borrowed_batch.h"
#include "spiketrace/spiketrace.h"

namespace spiketrace::python {
namespace {

/// Make and destroy it with the GIL held.
class PythonBatches : public BatchSource {
 public:
  /// `begin()` gives an iterator over one pass.
  PythonBatches(SharedLearner& shared, nb::callable begin, std::optional<std::int64_t> size)
      : shared_(shared),
        begin_(std::move(begin)),
        size_(size),
        input_dims_(shared.use([](const Learner& learner) { return learner.input_dims(); })) {}

  void start(std::int64_t /*epoch*/) override {
    shared_.pause([&] { iterator_ = begin_(); });
  }
  std::optional<Batch> next() override {
    shared_.pause([&] {
      current_.reset();
      const nb::object parts = nb::steal(PyIter_Next(iterator_.ptr()));
      if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) throw nb::python_error();
      if (parts) current_.emplace(nb::cast<nb::tuple>(parts));
    });
    return current_ ? std::optional(current_->get(input_dims_)) : std::nullopt;
  }
  std::optional<std::int64_t> size() const override { return size_; }

 private:
  SharedLearner& shared_;
  nb::callable begin_;
  std::optional<std::int64_t> size_;
  Dims input_dims_;
  nb::object iterator_;
  std::optional<BorrowedBatch> current_;
};

using PythonMetrics = std::map<std::string, nb::callable>;

/// The result must not outlive `functions`.
Metrics as_metrics(SharedLearner& shared, const PythonMetrics& functions) {
  Metrics metrics;
  for (const auto& entry : functions) {
    metrics[entry.first] = [&shared, &entry](const Tensor& outputs, const Batch& batch) {
      double value = 0;
      shared.pause([&] {
        value = nb::cast<double>(entry.second(copied_or_none(outputs.view()),
                                              copied_or_none(batch.targets),
                                              copied_or_none(batch.mask)));
      });
      return value;
    };
  }
  return metrics;
}

void bind_optimizer(nb::module_& module) {
  nb::class_<ParameterSettings>(module, "ParameterSettings")
      .def(nb::init<std::string>())
      .def_ro("match", &ParameterSettings::match)
      .def_rw("learning_rate", &ParameterSettings::learning_rate)
      .def_rw("weight_decay", &ParameterSettings::weight_decay)
      .def_rw("frozen", &ParameterSettings::frozen)
      .def_rw("low", &ParameterSettings::low)
      .def_rw("high", &ParameterSettings::high);
  nb::class_<Optimizer>(module, "Optimizer")
      .def(nb::init<std::string>())
      .def_ro("name", &Optimizer::name)
      .def_rw("learning_rate", &Optimizer::learning_rate)
      .def_rw("momentum", &Optimizer::momentum)
      .def_rw("beta1", &Optimizer::beta1)
      .def_rw("beta2", &Optimizer::beta2)
      .def_rw("epsilon", &Optimizer::epsilon)
      .def_rw("weight_decay", &Optimizer::weight_decay)
      .def_rw("clip_norm", &Optimizer::clip_norm)
      .def_rw("update_every", &Optimizer::update_every)
      .def_rw("gradient_leak", &Optimizer::gradient_leak)
      .def_rw("parameters", &Optimizer::parameters, nb::rv_policy::copy);
}

void bind_fit_options(nb::module_& module) {
  nb::class_<Schedule>(module, "Schedule")
      .def(nb::init<std::string, double, double, double, std::int64_t, double,
                    std::vector<double>>())
      .def_rw("function", &Schedule::function);
  nb::class_<EpochSelection>(module, "EpochSelection")
      .def(nb::init<std::string, std::optional<bool>, bool, std::optional<std::int64_t>>(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none());
  nb::class_<FitOptions>(module, "FitOptions")
      .def(nb::init<std::int64_t, Schedule>())
      .def_rw("selection", &FitOptions::selection)
      .def_rw("class_weights", &FitOptions::class_weights);
}

void bind_scores(nb::module_& module) {
  nb::class_<Score>(module, "Score")
      .def("loss", &Score::loss)
      .def("accuracy", &Score::accuracy)
      .def("metrics", &Score::metrics);
  nb::class_<TensorBoardLog>(module, "TensorBoardLog")
      .def(nb::init<std::filesystem::path>())
      .def("add", nb::overload_cast<const std::string&, std::int64_t, const Score&>(
                      &TensorBoardLog::add, nb::const_));
}

/// `listener` has the methods on_batch and on_epoch.
void fit_from_python(SharedLearner& self, const nb::callable& begin,
                     std::optional<std::int64_t> size,
                     const std::optional<nb::callable>& begin_validation, FitOptions options,
                     const PythonMetrics& metrics, nb::handle listener) {
  PythonBatches batches(self, begin, size);
  std::optional<PythonBatches> validation;
  if (begin_validation)
    options.validation = &validation.emplace(self, *begin_validation, std::nullopt);
  options.metrics = as_metrics(self, metrics);
  const auto on_batch = [&](const Progress& progress) {
    self.pause([&] { listener.attr("on_batch")(Score(progress.score)); });
  };
  const auto on_epoch = [&](const Progress& progress, const Score& training) {
    self.pause([&] {
      listener.attr("on_epoch")(Score(training), std::optional(progress.validation),
                                progress.best.number == progress.epoch);
    });
  };
  const FitCallbacks callbacks{on_batch, on_epoch, SharedLearner::signal_check()};
  self.use([&](Learner& learner) { fit(learner, batches, options, callbacks); });
}

}  // namespace

void bind_training(nb::module_& module, nb::class_<SharedLearner>& type) {
  bind_optimizer(module);
  bind_fit_options(module);
  bind_scores(module);
  type.def("fit", fit_from_python, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg());
  type.def("score",
           [](SharedLearner& self, const nb::callable& begin, const PythonMetrics& functions) {
             PythonBatches batches(self, begin, std::nullopt);
             const Metrics metrics = as_metrics(self, functions);
             return self.use([&](Learner& learner) {
               return score(learner, batches, metrics, SharedLearner::signal_check());
             });
           });
  module.def("augment", [](nb::handle x, const std::vector<std::int64_t>& labels,
                           std::int64_t shift, double stretch, double jitter, double blend,
                           std::uint64_t seed) {
    const BorrowedArray array(x, "x");
    return to_numpy(augment(array.view(), labels, {shift, stretch, jitter, blend}, Random(seed)));
  });
}

}  // namespace spiketrace::python

#include <nanobind/stl/array.h>

#include <algorithm>
#include <utility>

#include "bindings/shared_learner.h"
#include "exchange/nir/stepping.h"
#include "recipe/run/training.h"

namespace spiketrace::python {
namespace {

using OptionalPath = std::optional<std::filesystem::path>;
/// Inputs and labels.
using DataPaths = std::pair<OptionalPath, OptionalPath>;

std::optional<std::string> name_of(const OptionalPath& path) {
  return path ? std::optional(path->string()) : std::nullopt;
}

/// Passes a run's news to the methods of a Python object. It is called without the GIL.
class PythonObserver : public recipe::Observer {
 public:
  explicit PythonObserver(nb::handle listener) : listener_(listener) {}

  void note(const std::string& message) override { tell("note", message); }
  void unused(const std::string& message) override { tell("warn", message); }
  void warn(const std::string& message) override { tell("warn", message); }
  void poll() override { check_signals_(); }

  void on_epoch(const recipe::EpochResult& epoch) override {
    const nb::gil_scoped_acquire gil;
    listener_.attr("on_epoch")(epoch.number, Score(epoch.training),
                               std::optional(epoch.validation));
  }

 private:
  /// As bytes, since a message may quote a file's, which need not be UTF-8.
  void tell(const char* method, const std::string& message) const {
    const nb::gil_scoped_acquire gil;
    listener_.attr(method)(nb::bytes(message.data(), message.size()));
  }

  nb::handle listener_;
  std::function<void()> check_signals_ = SharedLearner::signal_check();
};

/// Overrides get the user's line, so they are checked and reported as those of a config are.
recipe::Sources read_sources(const OptionalPath& config,
                             const std::map<std::string, std::string>& overrides) {
  recipe::Sources sources;
  if (config) sources.read_config(*config);
  SourceLocation where = user_line();
  where.line = std::max(where.line, 1);
  for (const auto& [key, text] : overrides) sources.overrides[key] = {text, where};
  return sources;
}

struct FinishedRun {
  SharedLearner learner;
  recipe::TrainingResult result;
  std::vector<std::string> classes;
};

FinishedRun train_recipe(const recipe::Request& request, nb::handle listener) {
  PythonObserver observer(listener);
  const nb::gil_scoped_release release;
  recipe::Plan plan = recipe::plan_training(request, observer);
  recipe::TrainingResult result = recipe::train(plan, request, observer);
  return {SharedLearner(std::move(plan.learner)), std::move(result), plan.recipe.classes};
}

void bind_request(nb::module_& module) {
  using recipe::Request;
  nb::class_<recipe::Sources>(module, "Sources");  // NOLINT(bugprone-unused-raii): it registers.
  module.def("read_sources", read_sources, nb::arg().none(), nb::arg());
  nb::class_<Request>(module, "Request")
      .def(nb::init<recipe::Sources>())
      .def("set_data",
           [](Request& self, const DataPaths& data, const DataPaths& test) {
             self.data = {name_of(data.first), name_of(data.second)};
             self.test = {name_of(test.first), name_of(test.second)};
           })
      .def(
          "set_model",
          [](Request& self, const OptionalPath& model, const std::optional<std::string>& reset) {
            self.model = name_of(model);
            if (reset) self.reset = exchange::nir::parse_reset(*reset);
          },
          nb::arg().none(), nb::arg().none())
      .def("set_folder",
           [](Request& self, const std::filesystem::path& folder) { self.folder = folder; })
      .def_rw("recording", &Request::recording)
      .def_rw("device", &Request::device)
      .def_rw("resume", &Request::resume)
      .def_rw("checkpoint_seconds", &Request::checkpoint_seconds);
}

}  // namespace

void bind_recipe(nb::module_& module) {
  bind_request(module);
  nb::class_<FinishedRun>(module, "FinishedRun")
      .def_ro("learner", &FinishedRun::learner)
      .def("classes",
           [](const FinishedRun& self) {
             std::vector<nb::bytes> names;
             for (const std::string& name : self.classes)
               names.emplace_back(name.data(), name.size());
             return names;
           })
      .def("model",
           [](const FinishedRun& self) { return std::filesystem::path(self.result.model); })
      .def("history", [](const FinishedRun& self) { return self.result.history.rows; })
      .def("validation", [](const FinishedRun& self) { return self.result.validation; })
      .def("test", [](const FinishedRun& self) { return self.result.test; })
      .def("best_epoch", [](const FinishedRun& self) { return self.result.best_epoch; })
      .def("seconds", [](const FinishedRun& self) { return self.result.seconds; });
  module.def("train_recipe", train_recipe);
}

}  // namespace spiketrace::python

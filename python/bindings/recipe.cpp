#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <utility>

#include "bindings/shared_learner.h"
#include "exchange/nir/stepping.h"
#include "formats/config.h"
#include "recipe/run/training.h"

namespace spiketrace::python {
namespace {

using OptionalPath = std::optional<std::filesystem::path>;
/// Inputs and labels.
using DataPaths = std::pair<OptionalPath, OptionalPath>;

std::optional<std::string> name_of(const OptionalPath& path) {
  return path ? std::optional(path->string()) : std::nullopt;
}

/// Python gets bytes, since a path, or a message that quotes a file, need not be UTF-8.
nb::bytes bytes_from(const std::string& text) { return nb::bytes(text.data(), text.size()); }
std::string text_from(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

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
  void tell(const char* method, const std::string& message) const {
    const nb::gil_scoped_acquire gil;
    listener_.attr(method)(bytes_from(message));
  }

  nb::handle listener_;
  std::function<void()> check_signals_ = SharedLearner::signal_check();
};

// Python holds a recipe's sources as plain data, so that they pickle. Stored pickles have this
// form.
/// By key: the text, and the file and line that set it.
using PlainSettings = std::map<std::string, std::tuple<nb::bytes, nb::bytes, int>>;
/// The config's file, its settings, and the overrides.
using PlainSources = std::tuple<std::optional<nb::bytes>, PlainSettings, PlainSettings>;

PlainSettings to_plain(const formats::Settings& settings) {
  PlainSettings plain;
  for (const auto& [key, setting] : settings)
    plain[key] = {bytes_from(setting.text), bytes_from(setting.where.file), setting.where.line};
  return plain;
}

formats::Settings from_plain(const PlainSettings& plain) {
  formats::Settings settings;
  for (const auto& [key, setting] : plain) {
    const auto& [text, file, line] = setting;
    settings[key] = {text_from(text), {text_from(file), line}};
  }
  return settings;
}

/// Overrides get the user's line, so they are checked and reported as those of a config are.
PlainSources read_sources(const OptionalPath& config,
                          const std::map<std::string, std::string>& overrides) {
  recipe::Sources sources;
  if (config) sources.read_config(*config);
  SourceLocation where = user_line();
  where.line = std::max(where.line, 1);
  for (const auto& [key, text] : overrides)
    formats::add_setting(key, {text, where}, sources.overrides);
  return {config ? std::optional(bytes_from(*sources.config_file)) : std::nullopt,
          to_plain(sources.config), to_plain(sources.overrides)};
}

void make_request(recipe::Request* self, const PlainSources& plain) {
  const auto& [file, config, overrides] = plain;
  new (self) recipe::Request{
      .sources = {.config_file = file ? std::optional(text_from(*file)) : std::nullopt,
                  .config = from_plain(config),
                  .overrides = from_plain(overrides)}};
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
  module.def("read_sources", read_sources, nb::arg().none(), nb::arg());
  nb::class_<Request>(module, "Request")
      .def("__init__", make_request)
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
             for (const std::string& name : self.classes) names.push_back(bytes_from(name));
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

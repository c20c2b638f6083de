#include <mutex>
#include <utility>

#include "bindings/arrays.h"
#include "bindings/shared_learner.h"
#include "logic/ground/watch.h"
#include "logic/syntax/clingo.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::python {
namespace {

using BatchTrace = logic::EpistemicGpuBatchExecutionTrace;
using Counters = std::map<std::string, std::uint64_t>;
using TextPairs = std::vector<std::pair<std::string, std::string>>;

Counters to_counters(const BatchTrace& trace) {
  Counters counters;
  logic::for_each_counter([&](const char* name, auto count) { counters[name] = count; }, trace);
  return counters;
}

BatchTrace from_counters(const Counters& counters) {
  BatchTrace trace;
  logic::for_each_counter(
      [&](const char* name, auto& count) {
        if (__builtin_add_overflow(counters.at(name), 0, &count))
          fail("{} is {}, which overflows its {} bits", name, counters.at(name), 8 * sizeof count);
      },
      trace);
  return trace;
}

/// A program that Python's threads take turns with.
struct SharedProgram {
  std::optional<logic::Program> program;
  std::mutex turn;
  /// Those that Python has not yet been given.
  std::vector<std::string> warnings;
};

void open_program(SharedProgram& shared, const TextPairs& texts,
                  const std::vector<std::filesystem::path>& files, logic::ProgramOptions options) {
  options.poll = SharedLearner::signal_check();
  options.on_warning = [&shared](const std::string& message) {
    const nb::gil_scoped_acquire acquire;
    shared.warnings.push_back(message);
  };
  const ForkGuard::Use use(logic::clingo_guard);
  const nb::gil_scoped_release release;
  std::vector<logic::Source> sources;
  for (const auto& [name, text] : texts) sources.push_back({name, text});
  for (const std::filesystem::path& file : files) sources.push_back(logic::Source::read(file));
  shared.program.emplace(sources, options);
}

logic::Answer solve_program(SharedProgram& shared, std::int64_t models, nb::handle worlds,
                            nb::handle weights,
                            const std::map<std::string, double>& probabilities) {
  const bool is_compact = nb::isinstance<CompactBinary>(worlds);
  const OptionalArray array(is_compact ? nb::none() : worlds, "worlds"), scales(weights, "weights");
  logic::SolveOptions options{
      .models = models, .weights = scales.view(), .probabilities = probabilities};
  if (is_compact) options.worlds = nb::cast<CompactBinary>(worlds);
  if (array.view()) options.worlds = *array.view();
  const ForkGuard::Use use(logic::clingo_guard);
  const nb::gil_scoped_release release;
  const std::scoped_lock lock(shared.turn);
  return shared.program->solve(options);
}

logic::ProgramOptions program_options(std::optional<std::string> semantics,
                                      std::map<std::string, std::string> constants,
                                      const TextPairs& facts, std::vector<std::string> inputs,
                                      std::vector<std::filesystem::path> module_path,
                                      DeviceOptions device, bool force_search,
                                      logic::Limits limits) {
  return {std::move(semantics),
          std::move(constants),
          {facts.begin(), facts.end()},
          std::move(inputs),
          std::move(module_path),
          std::move(device),
          force_search,
          limits};
}

}  // namespace

void bind_logic(nb::module_& module) {
  using logic::Answer, logic::WorldView;
  const auto arg = nb::arg();
  const auto none = nb::arg().none();
  module.def("prefer_clingo", &logic::clingo::prefer_library);
  module.def("add_batch_traces", [](const std::vector<Counters>& results) {
    std::vector<BatchTrace> traces;
    for (const Counters& counters : results) traces.push_back(from_counters(counters));
    return to_counters(BatchTrace::from_component_results(traces));
  });
  nb::class_<logic::Limits>(module, "Limits")
      .def(nb::init<std::int64_t, double, std::optional<std::int64_t>>(), arg, arg, none);
  nb::class_<logic::ProgramOptions>(module, "ProgramOptions")
      .def(nb::new_(&program_options), none, arg, arg, arg, arg, arg, arg, arg);
  nb::class_<WorldView>(module, "WorldView")
      .def_ro("known", &WorldView::known)
      .def_ro("possible", &WorldView::possible)
      .def("status", [](const WorldView& view,
                        const std::string& atom) { return static_cast<int>(view.status(atom)); })
      .def("probability", &WorldView::probability);
  nb::class_<logic::QueryAnswer>(module, "QueryAnswer")
      .def_ro("predicate", &logic::QueryAnswer::predicate)
      .def_ro("rows", &logic::QueryAnswer::rows);
  nb::class_<Answer>(module, "Answer")
      .def_ro("world_views", &Answer::world_views)
      .def_ro("reason", &Answer::reason)
      .def_ro("queries", &Answer::queries)
      .def("trace", [](const Answer& answer) { return to_counters(answer.trace); });
  nb::class_<SharedProgram>(module, "Program")
      .def(nb::init<>())
      .def("open", &open_program)
      .def("solve", &solve_program, arg, none, none, arg)
      .def("shows", [](const SharedProgram& shared,
                       const std::string& atom) { return shared.program->shows(atom); })
      .def("warnings", [](SharedProgram& shared) { return std::exchange(shared.warnings, {}); });
}

}  // namespace spiketrace::python

#include <mutex>
#include <utility>

#include "bindings/arrays.h"
#include "bindings/shared_learner.h"
#include "logic/ground/watch.h"
#include "logic/syntax/clingo.h"
#include "spiketrace/logic/loss.h"
#include "sum_product/circuit.h"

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

/// Calls `use(sources)` without the GIL. Warnings are added to `warnings`.
auto with_sources(const TextPairs& texts, const std::vector<std::filesystem::path>& files,
                  logic::ProgramOptions& options, std::vector<std::string>& warnings, auto&& use) {
  options.poll = SharedLearner::signal_check();
  options.on_warning = [&warnings](const std::string& message) {
    const nb::gil_scoped_acquire acquire;
    warnings.push_back(message);
  };
  const ForkGuard::Use guard(logic::clingo_guard);
  const nb::gil_scoped_release release;
  std::vector<logic::Source> sources;
  for (const auto& [name, text] : texts) sources.push_back({name, text});
  for (const std::filesystem::path& file : files) sources.push_back(logic::Source::read(file));
  return use(sources);
}

void open_program(SharedProgram& shared, const TextPairs& texts,
                  const std::vector<std::filesystem::path>& files, logic::ProgramOptions& options) {
  with_sources(texts, files, options, shared.warnings,
               [&](const auto& sources) { shared.program.emplace(sources, options); });
}

/// `shared` serves only to hold the warnings.
ProgramLoss compile_loss(SharedProgram& shared, const TextPairs& texts,
                         const std::vector<std::filesystem::path>& files,
                         logic::ProgramOptions& options, const ProgramLossOptions& loss) {
  return with_sources(texts, files, options, shared.warnings, [&](const auto& sources) {
    return logic::compile_loss(sources, loss, options);
  });
}

/// Each column is a list of strings, or an array of int64, uint64 or float64.
void add_relation(logic::ProgramOptions& options, const std::string& name, const nb::list& columns,
                  std::vector<std::string> names) {
  logic::Relation relation{.names = std::move(names)};
  for (const nb::handle column : columns) {
    if (nb::isinstance<nb::list>(column)) {
      relation.columns.emplace_back(nb::cast<std::vector<std::string>>(column));
      continue;
    }
    const Tensor values(BorrowedArray(column, "a column").view());
    const auto add = [&]<class T>(T) {
      relation.columns.emplace_back(
          std::vector(values.values<T>().begin(), values.values<T>().end()));
    };
    if (values.dtype() == DType::int64) add(std::int64_t{});
    if (values.dtype() == DType::uint64) add(std::uint64_t{});
    if (values.dtype() == DType::float64) add(double{});
  }
  options.relations.emplace(name, std::move(relation));
}

nb::list rows_of(const logic::QueryAnswer& query) {
  nb::list rows;
  for (const std::vector<logic::Cell>& row : query.rows) rows.append(nb::tuple(nb::cast(row)));
  return rows;
}

nb::tuple evaluate_loss(const ProgramLoss& loss, nb::handle outputs, nb::handle targets,
                        nb::handle mask) {
  const BorrowedArray given(outputs, "the outputs");
  const OptionalArray observed(targets, "the targets"), weights(mask, "the mask");
  ProgramLoss::Evaluation result;
  {
    const nb::gil_scoped_release release;
    result = loss.evaluate(given.view(), observed.view(), weights.view());
  }
  return nb::make_tuple(result.loss, to_numpy(result.grads), to_numpy(result.posteriors));
}

void bind_program_loss(nb::module_& module) {
  const auto arg = nb::arg();
  const auto none = nb::arg().none();
  nb::class_<ProgramLossOptions>(module, "ProgramLossOptions")
      .def(nb::init<std::int64_t, std::vector<std::string>, std::string,
                    std::optional<std::int64_t>, bool>(),
           arg, arg, arg, none, arg);
  nb::class_<ProgramLoss>(module, "ProgramLoss")
      .def("evaluate", &evaluate_loss, arg, none, none)
      .def("outputs", &ProgramLoss::outputs)
      .def("outcomes", &ProgramLoss::outcomes)
      .def("size", &ProgramLoss::size)
      .def("content", [](const ProgramLoss& loss) {
        Snapshot snapshot;
        sum_product::save(loss.circuit(), snapshot);
        return nb::make_tuple(snapshot.text, to_numpy(snapshot.tensors));
      });
  module.def("load_program_loss",
             [](std::map<std::string, std::string> text, const nb::dict& arrays) {
               return ProgramLoss(sum_product::load({std::move(text), copy_named(arrays)}));
             });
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

logic::ProgramOptions program_options(std::map<std::string, std::string> constants,
                                      const TextPairs& facts,
                                      std::vector<std::filesystem::path> module_path,
                                      logic::Limits limits) {
  return {.constants = std::move(constants),
          .facts = {facts.begin(), facts.end()},
          .module_path = std::move(module_path),
          .limits = limits};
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
  bind_program_loss(module);
  nb::class_<logic::Limits>(module, "Limits")
      .def(nb::init<std::int64_t, double, std::optional<std::int64_t>, std::int64_t>(), arg, arg,
           none, arg);
  nb::class_<logic::ProgramOptions>(module, "ProgramOptions")
      .def(nb::new_(&program_options), arg, arg, arg, arg)
      .def("add_relation", &add_relation)
      .def_rw("semantics", &logic::ProgramOptions::semantics, nb::arg().none())
      .def_rw("inputs", &logic::ProgramOptions::inputs)
      .def_rw("device", &logic::ProgramOptions::device)
      .def_rw("force_search", &logic::ProgramOptions::force_search)
      .def_rw("queries_only", &logic::ProgramOptions::queries_only)
      .def_rw("explain", &logic::ProgramOptions::explain);
  nb::class_<WorldView>(module, "WorldView")
      .def_ro("known", &WorldView::known)
      .def_ro("possible", &WorldView::possible)
      .def("status", [](const WorldView& view,
                        const std::string& atom) { return static_cast<int>(view.status(atom)); })
      .def("probability", &WorldView::probability)
      .def("log_probability", &WorldView::log_probability)
      .def("explain", &WorldView::explain);
  nb::class_<logic::QueryAnswer>(module, "QueryAnswer")
      .def_ro("predicate", &logic::QueryAnswer::predicate)
      .def_ro("columns", &logic::QueryAnswer::columns)
      .def("rows", &rows_of);
  nb::class_<Answer>(module, "Answer")
      .def_ro("world_views", &Answer::world_views)
      .def_ro("reason", &Answer::reason)
      .def_ro("queries", &Answer::queries)
      .def_ro("probabilities", &Answer::probabilities)
      .def_ro("log_probabilities", &Answer::log_probabilities)
      .def("trace", [](const Answer& answer) { return to_counters(answer.trace); });
  nb::class_<SharedProgram>(module, "Program")
      .def(nb::init<>())
      .def("open", &open_program)
      .def("compile_loss", &compile_loss)
      .def("solve", &solve_program, arg, none, none, arg)
      .def("shows", [](const SharedProgram& shared,
                       const std::string& atom) { return shared.program->shows(atom); })
      .def("warnings", [](SharedProgram& shared) { return std::exchange(shared.warnings, {}); });
}

}  // namespace spiketrace::python

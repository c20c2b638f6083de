#include "spiketrace/logic/program.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/open_device.h"
#include "base/fail.h"
#include "base/text.h"
#include "formats/text.h"
#include "logic/solve/answer.h"
#include "logic/solve/single_model.h"
#include "logic/syntax/fact_rows.h"
#include "logic/syntax/lp.h"
#include "logic/syntax/terms.h"
#include "logic/syntax/xlog.h"

namespace spiketrace::logic {
namespace {

bool is_xlog(const Source& source) { return lower_case(source.name).ends_with(".xlog"); }

void add_lp_facts(const std::string& predicate, const std::filesystem::path& path,
                  Translation& out) {
  for (const FactRow& row : read_fact_rows(out.keep(Source::read(path)), {}, out)) {
    std::vector<std::string> terms;
    for (const FactCell& cell : row) {
      std::optional<Number> number = parse_number(cell.text);
      // A spreadsheet may write 3 as 3.0.
      const double* real = number ? std::get_if<double>(&*number) : nullptr;
      if (real != nullptr && std::abs(*real) < 0x1p31 && *real == std::floor(*real))
        number = static_cast<__int128>(*real);
      terms.push_back(number ? number_term(*number) : text_term(cell.text));
      if (!number || !terms.back().starts_with(kHidden)) continue;
      if (cell.is_quoted) terms.back() = text_term(cell.text);
      if (!cell.is_quoted)
        out.error(
            cell.position,
            fmt::format(
                "{} is none of clingo's 32-bit integers; scale it, put it in quotes, or use xlog",
                cell.text));
    }
    out.add_line(fmt::format("{}({}).", predicate, join(terms, ",")), row[0].position);
  }
}

}  // namespace

class Program::Impl {
 public:
  Impl(const std::vector<Source>& sources, const ProgramOptions& options)
      : translation(std::make_shared<Translation>()),
        options_(options),
        device_(open_device(options.device)) {
    const Watch watch(options.limits, options.poll);
    const std::vector<std::string> names{"g91", "faeel", "xlog"};
    if (options.semantics && std::ranges::count(names, *options.semantics) == 0)
      fail("unknown semantics '{}'; {}", *options.semantics, suggest(*options.semantics, names));
    for (const auto& [predicate, path] : options.facts) {
      if (!is_name(predicate))
        fail("the facts of {} are to be called '{}'; give a name that begins with a small letter",
             path.string(), predicate);
    }
    std::ranges::any_of(sources, is_xlog) ? read_xlog(sources) : read_lp(sources);
    translation->throw_errors();
    announce_warnings();
    grounding_ = ground(translation, options_, watch);
    announce_warnings();
  }

  Answer solve(const SolveOptions& options) {
    const Watch watch(options_.limits, options_.poll);
    if (options.models < 0)
      fail("models is {}; give a positive number, or 0 for all", options.models);
    const std::vector<Factor> factors = read_factors(*translation, options);
    const bool needs_all = !translation->queries.empty() || !grounding_.aggregated.empty();
    const ViewOptions settings{semantics_ == "faeel", options_.force_search,
                               needs_all ? 0 : options.models};
    const ViewProduct product = semantics_ == "xlog" ? evaluate_singly(watch)
                                                     : find_world_views(grounding_.program, factors,
                                                                        settings, *device_, watch);
    Answer answer = make_answer(product, grounding_, *translation, options.models, watch);
    warn_of_disputed_rows(product);
    EpistemicGpuBatchExecutionTrace& trace = answer.trace;
    std::tie(trace.know_operator_count, trace.possible_operator_count,
             trace.not_know_operator_count, trace.not_possible_operator_count) =
        std::tuple_cat(translation->operators);
    if (options_.device.require_device) trace.certify();
    return answer;
  }

  std::shared_ptr<Translation> translation;

 private:
  void announce_warnings() {
    while (options_.on_warning && announced_ < translation->warnings.size())
      options_.on_warning(formats::escape_stray_bytes(translation->warnings[announced_++]));
  }

  void warn_of_disputed_rows(const ViewProduct& product) {
    const std::optional<std::string> query = disputed_query(product, grounding_, *translation);
    if (!query || std::exchange(has_disputed_, true)) return;
    translation->warnings.push_back(fmt::format(
        "warning: there are several world views, and the query of {} leaves out rows that only "
        "some of them know; ask for all models to see those, or choose the semantics xlog for the "
        "one "
        "model that xlog prints",
        *query));
    announce_warnings();
  }

  void read_lp(const std::vector<Source>& sources) {
    semantics_ = options_.semantics.value_or("g91");
    if (semantics_ == "xlog") fail("the semantics xlog is for .xlog files; choose g91 or faeel");
    for (const auto& [name, value] : options_.constants)
      check_lp_constant(name, value, *translation);
    for (const std::string& atom : options_.inputs) add_lp_input(atom, *translation);
    for (const auto& [predicate, path] : options_.facts)
      add_lp_facts(predicate, path, *translation);
    translate_lp(sources, *translation);
  }

  void read_xlog(const std::vector<Source>& sources) {
    if (!std::ranges::all_of(sources, is_xlog))
      fail("some of the files are .xlog and some are not; use one language");
    if (!options_.constants.empty())
      fail("xlog has no constants to set; leave '{}' out", options_.constants.begin()->first);
    const xlog::Pragmas pragmas = xlog::translate(sources, options_, *translation);
    semantics_ = options_.semantics.value_or(pragmas.epistemic_mode);
    rounds_ = pragmas.max_recursion_depth;
    if (semantics_ == "xlog" && translation->inputs > 0)
      fail(
          "the semantics xlog has one world, and so no inputs or probabilities; choose g91 or "
          "faeel");
  }

  ViewProduct evaluate_singly(const Watch& watch) const {
    const std::vector<bool> model = single_model(grounding_.program, rounds_, watch);
    ViewProduct product{.trace = {.component_count = 1, .cpu_world_view_validations = 1}};
    for (const bool holds : model)
      product.settled.push_back(holds ? Status::known : Status::impossible);
    std::set<int> violated;
    for (const auto& [symbol, atom] : grounding_.violations) {
      if (model[atom]) violated.insert(clingo::number_of(clingo::arguments_of(symbol)[0]));
    }
    if (!violated.empty() && *violated.begin() < 0)
      product.failure = {.violated_at = translation->modal_constraints[-1 - *violated.begin()]};
    if (!product.failure && !violated.empty())
      fail("{}", translation->constraints[*violated.begin()].describe(
                     "error", fmt::format("Constraint {} violated", *violated.begin())));
    return product;
  }

  ProgramOptions options_;
  std::unique_ptr<Device> device_;
  std::string semantics_;
  std::int64_t rounds_ = 0;
  Grounding grounding_;
  std::size_t announced_ = 0;
  bool has_disputed_ = false;
};

Program::Program(const std::vector<Source>& sources, const ProgramOptions& options)
    : impl_(std::make_unique<Impl>(sources, options)) {}
Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

Answer Program::solve(const SolveOptions& options) { return impl_->solve(options); }
const std::vector<std::string>& Program::warnings() const { return impl_->translation->warnings; }

bool Program::shows(const std::string& atom) const {
  const auto& shown = impl_->translation->shown;
  return !shown || shown->contains(signature_of(atom));
}

}  // namespace spiketrace::logic

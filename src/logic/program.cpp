#include "spiketrace/logic/program.h"

#include <set>

#include "backends/open_device.h"
#include "base/fail.h"
#include "logic/ground/ground.h"
#include "logic/solve/answer.h"
#include "logic/solve/single_model.h"
#include "logic/syntax/front_end.h"

namespace spiketrace::logic {

class Program::Impl {
 public:
  Impl(const std::vector<Source>& sources, const ProgramOptions& options)
      : options_{.device = options.device,
                 .force_search = options.force_search,
                 .limits = options.limits,
                 .poll = options.poll,
                 .on_warning = options.on_warning},
        device_(open_device(options.device)) {
    const Watch watch(options.limits, options.poll);
    const auto made = std::make_shared<Translation>();
    const ForkGuard::Use use(clingo_guard);
    translate(sources, options, *made);
    made->announce_warnings(options.on_warning);
    Grounding grounding = ground(made, options, watch);
    made->announce_warnings(options.on_warning);
    if (!made->lists_views() && !grounding.program.inputs.empty())
      drop_unqueried_rules({}, grounding);
    program_ = std::make_shared<const GroundSources>(GroundSources{made, std::move(grounding)});
  }

  Answer solve(const SolveOptions& options) {
    const Watch watch(options_.limits, options_.poll);
    if (options.models < 0)
      fail("models is {}; give a positive number, or 0 for all", options.models);
    const Grounding& grounding = program_->grounding;
    const std::vector<Factor> factors = read_factors(grounding, options);
    const bool needs_all =
        !grounding.query_rows.empty() || !grounding.asked.empty() || !grounding.aggregated.empty();
    const ViewOptions settings{translation().semantics == "faeel", options_.force_search,
                               needs_all ? 0 : options.models};
    const ViewProduct product =
        translation().semantics == "xlog"
            ? evaluate_singly(watch)
            : find_world_views(grounding.program, factors, settings, *device_, watch);
    Answer answer = make_answer(product, program_, options.models, watch);
    translation().announce_warnings(options_.on_warning);
    EpistemicGpuBatchExecutionTrace& trace = answer.trace;
    std::tie(trace.know_operator_count, trace.possible_operator_count,
             trace.not_know_operator_count, trace.not_possible_operator_count) =
        std::tuple_cat(translation().operators);
    if (options_.device.require_device) trace.certify();
    return answer;
  }

  Translation& translation() const { return *program_->translation; }

 private:
  ViewProduct evaluate_singly(const Watch& watch) const {
    const Grounding& grounding = program_->grounding;
    const std::vector<bool> model =
        single_model(grounding.program, translation().most_rounds, watch);
    ViewProduct product{.trace = {.component_count = 1, .cpu_world_view_validations = 1}};
    for (const bool holds : model)
      product.settled.push_back(holds ? Status::known : Status::impossible);
    std::set<int> violated;
    for (const auto& [symbol, atom] : grounding.violations) {
      if (model[atom]) violated.insert(clingo::number_of(clingo::arguments_of(symbol)[0]));
    }
    if (!violated.empty() && *violated.begin() < 0)
      product.failure = {.violated_at = translation().modal_constraints[-1 - *violated.begin()]};
    if (!product.failure && !violated.empty())
      fail("{}", translation().constraints[*violated.begin()].describe(
                     "error", fmt::format("Constraint {} violated", *violated.begin())));
    return product;
  }

  /// Only those that solving needs.
  ProgramOptions options_;
  std::unique_ptr<Device> device_;
  std::shared_ptr<const GroundSources> program_;
};

Program::Program(const std::vector<Source>& sources, const ProgramOptions& options)
    : impl_(std::make_unique<Impl>(sources, options)) {}
Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

Answer Program::solve(const SolveOptions& options) { return impl_->solve(options); }
const std::vector<std::string>& Program::warnings() const { return impl_->translation().warnings; }

bool Program::shows(const std::string& atom) const {
  const auto& shown = impl_->translation().shown;
  return !shown || shown->contains(signature_of(atom));
}

}  // namespace spiketrace::logic

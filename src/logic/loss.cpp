#include "spiketrace/logic/loss.h"

#include "base/fail.h"
#include "base/text.h"
#include "logic/circuit/loss_compiler.h"
#include "logic/ground/ground.h"
#include "logic/syntax/front_end.h"
#include "logic/syntax/lp.h"
#include "logic/syntax/neural.h"
#include "sum_product/symmetry.h"

namespace spiketrace::logic {
namespace {

void refuse_options_of_solving(const ProgramOptions& program) {
  if (!program.inputs.empty() || program.semantics || program.force_search ||
      program.queries_only || program.explain || program.device.name != "cpu" ||
      program.device.require_device)
    fail(
        "a loss takes no inputs, semantics, device, force_search, queries_only or explain; leave "
        "them out");
}

void check_translation(Translation& translation) {
  translation.throw_errors();
  if (translation.networks.empty())
    fail(
        "the program declares no network, so it cannot be a loss; add one, as in "
        "'nn(ear, [X], D, [0, 1, 2]) :: heard(X, D).'");
  if (translation.operators != decltype(translation.operators){})
    fail(
        "a loss cannot have modal literals, since knowledge has no gradient; read the atoms "
        "themselves");
  if (translation.has_queries)
    translation.warn_once(
        "queries have no effect in a loss; name the atoms that targets are about in observed");
}

void warn_of_symmetry(const sum_product::Circuit& circuit, Translation& translation) {
  constexpr std::size_t kMostListed = 10;
  const std::optional<sum_product::Symmetry> symmetry = find_symmetry(circuit);
  if (!symmetry) return;
  const auto& [name, labels] = translation.networks[symmetry->network];
  std::vector<std::string> moves;
  for (std::int64_t k = 0; const std::int64_t other : symmetry->replacements) {
    if (other != k && moves.size() < kMostListed)
      moves.push_back(labels[k] + " as " + labels[other]);
    ++k;
  }
  translation.warn_once(
      fmt::format("the rules hold just as well if {} takes {}, so they alone cannot teach its "
                  "labels; start from a model that has learned some",
                  name, join(moves)));
}

}  // namespace

ProgramLoss compile_loss(const std::vector<Source>& sources, const ProgramLossOptions& options,
                         const ProgramOptions& program) {
  sum_product::check_options(options);
  refuse_options_of_solving(program);
  const Watch watch(program.limits, program.poll);
  const ForkGuard::Use use(clingo_guard);
  const auto translation = std::make_shared<Translation>();
  translation->group = options.group;
  translate(sources, program, *translation);
  for (std::size_t k = 0; k < options.observed.size(); ++k)
    add_observation(options.observed[k], k, *translation);
  declare_previous_atoms(*translation);
  check_translation(*translation);
  translation->announce_warnings(program.on_warning);
  Grounding grounding = ground(translation, program, watch);
  translation->announce_warnings(program.on_warning);
  grounding.query_rows.clear();
  grounding.asked.clear();
  const auto circuit = std::make_shared<const sum_product::Circuit>(
      compile_sum_product(std::move(grounding), translation->networks, options, watch));
  warn_of_symmetry(*circuit, *translation);
  translation->announce_warnings(program.on_warning);
  return ProgramLoss(circuit);
}

}  // namespace spiketrace::logic

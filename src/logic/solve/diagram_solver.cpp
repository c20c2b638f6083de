#include "logic/solve/diagram_solver.h"

#include <algorithm>
#include <cmath>

#include "logic/circuit/marginals.h"

namespace spiketrace::logic {
namespace {

class DiagramSolver {
 public:
  DiagramSolver(const GroundProgram& local, const Factors& factors, const Watch& watch)
      : circuit_(model_circuit(local)), objective_(local.objective_atoms()), watch_(watch) {
    Atom first = 1;
    for (const Factor* factor : factors) {
      Variable& cases = variables_.emplace_back();
      std::vector<WideReal>& weights = weights_.emplace_back();
      for (const auto& [holding, weight] : distinct_cases(*factor, first)) {
        cases.push_back(holding);
        weights.push_back(weight);
      }
      first += static_cast<Atom>(factor->inputs);
    }
  }

  /// Sets `view` to that of the reduct in which these modal atoms hold, if it has a stable model.
  /// Returns why it could not, or else null.
  const char* solve(const std::vector<Atom>& modals, std::optional<LocalView>& view) {
    if (!circuit_) return kHardDisjunction;
    const auto weigh = [&](Compilation& compilation) {
      const Compilation::Worlds worlds = compilation.derive(modals);
      if (worlds.stable == kFalse) return view.reset();
      const bool has_several = compilation.project(worlds.stable).several != kFalse;
      view = view_of(marginals_of(compilation, worlds, objective_, weights_), has_several);
    };
    if (compile_circuit(*circuit_, variables_, {watch_.limits().circuit_size}, watch_, weigh))
      return nullptr;
    return "the decision diagram of its component passed the limit on a circuit's size; raise "
           "that, ask with query(...) only for what you need, or tie fewer facts together";
  }

 private:
  static LocalView view_of(const std::vector<Marginal>& marginals, bool has_several) {
    LocalView view{.refusal = has_several ? kSeveralModels : kUnderflow};
    for (Atom atom = 0; const auto& [status, exact] : marginals) {
      view.statuses.push_back(status);
      if (has_several) continue;
      const double probability = std::min(static_cast<double>(exact), 1.0);
      const bool underflows = !exact.is_zero() && !std::isnormal(probability);
      view.probabilities.push_back(underflows ? std::nan("") : probability);
      if (underflows) view.tiny_logs[atom] = exact.log();
      ++atom;
    }
    return view;
  }

  std::optional<Circuit> circuit_;
  Atom objective_;
  const Watch& watch_;
  std::vector<Variable> variables_;
  std::vector<std::vector<WideReal>> weights_;
};

}  // namespace

bool is_better_compiled(const Factors& factors, bool is_on_gpu) {
  constexpr double kMostListed = 1 << 12;
  constexpr double kLogOfLightest = -650;
  double worlds = 1;
  double log_of_lightest = 0;
  for (const Factor* factor : factors) {
    // Supplied worlds are listed already, and may be too many for one variable.
    if (!factor->is_choice && factor->cases > kMostDistinctCases) return false;
    if (!factor->is_choice) continue;
    worlds *= factor->cases;
    log_of_lightest += std::log(std::ranges::min(factor->weights));
  }
  return (worlds > kMostListed && !is_on_gpu) || log_of_lightest < kLogOfLightest;
}

Solution weigh_views(const GroundProgram& local, const Factors& factors,
                     const std::function<Solution()>& search, const Watch& watch) {
  DiagramSolver solver(local, factors, watch);
  std::optional<LocalView> weighed;
  const char* refusal = local.modals.empty() ? solver.solve({}, weighed) : nullptr;
  if (local.modals.empty() && refusal == nullptr) {
    Solution solution{.trace = {.cpu_candidate_enumerations = 1,
                                .cpu_world_view_validations = 1,
                                .cpu_probability_recomputations = 1,
                                .rejected_candidates = weighed ? 0U : 1U}};
    if (weighed) solution.views.push_back(std::move(*weighed));
    return solution;
  }
  Solution solution = search();
  for (LocalView& view : solution.views) {
    std::vector<Atom> holding;
    for (const Modal& modal : local.modals) {
      if (view.holds(modal)) holding.push_back(modal.atom);
    }
    if (refusal == nullptr) refusal = solver.solve(holding, weighed);
    if (refusal == nullptr) {
      view = *weighed;
      ++solution.trace.cpu_probability_recomputations;
    } else {
      view.refusal = refusal;
    }
  }
  return solution;
}

}  // namespace spiketrace::logic

// Guess and check, with two solvers. A *candidate* gives each modal atom a truth value. The
// generator lists those that one belief set agrees with, and the tester looks for a belief set that
// contradicts one. Such a counterexample is added to the generator, so that it skips every
// candidate that fails in the same way. Where one world view will do, a proof without cases is
// tried first.

#include "logic/solve/search.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

#include "logic/circuit/circuit.h"
#include "logic/solve/counterexample.h"
#include "logic/solve/foundedness.h"
#include "logic/solve/goal_guide.h"
#include "logic/solve/propagator.h"
#include "logic/solve/stable_models.h"

namespace spiketrace::logic {
namespace {

/// Adds an atom that is true in a belief set that contradicts the candidate.
Atom add_contradiction(GroundProgram& program) {
  const Atom contradiction = program.add_atom();
  for (const Modal& modal : program.modals) {
    const int sign = modal.is_know ? 1 : -1;
    program.rules.push_back({{contradiction}, {sign * modal.atom, -sign * modal.target}});
  }
  return contradiction;
}

/// Adds what keeps out the candidates that the bounds refute.
GroundProgram with_bounds(const GroundProgram& local, GroundProgram program) {
  const Circuit bounds = bounds_circuit(local);
  const Atom objective = local.objective_atoms();
  const Atom offset = program.atoms;
  const auto place = [&](Atom row) {
    return row > objective && row <= local.atoms ? row : offset + row;
  };
  program.atoms += bounds.rows;
  for (const Circuit::Stratum& stratum : bounds.strata) {
    for (GroundRule rule : stratum.rules) {
      rule.head = rule.head[0] == 0 ? std::vector<Atom>{} : std::vector{place(rule.head[0])};
      for (Literal& literal : rule.body) literal = literal < 0 ? -place(-literal) : place(literal);
      // The belief set violates whichever of the program's own constraints the bounds would.
      const bool is_implied = rule.head.empty() && std::ranges::none_of(rule.body, [&](Literal l) {
                                return std::abs(l) <= offset;
                              });
      if (!is_implied) program.rules.push_back(std::move(rule));
    }
  }
  return program;
}

/// The reduct by a candidate, with all that needs no search taken out.
GroundProgram simplified_reduct(GroundProgram program, const std::vector<Literal>& candidate) {
  program.modals.clear();
  for (const Literal literal : candidate) {
    if (literal > 0) program.rules.push_back({{literal}});
  }
  const Propagator propagator(program, false);
  GroundProgram rest{program.atoms};
  for (Atom atom = 1; atom <= program.atoms; ++atom) {
    if (propagator[atom] == Propagator::Value::yes) rest.rules.push_back({{atom}});
  }
  for (std::int32_t rule = 0; rule < std::ssize(program.rules); ++rule) {
    if (propagator.is_live(rule)) rest.rules.push_back(propagator.remainder(rule));
  }
  return rest;
}

class Search {
 public:
  Search(const GroundProgram& local, const Factors& factors, bool is_founded)
      : local_(local),
        objective_(local.objective_atoms()),
        base_(with_inputs_chosen(local, factors)) {
    for (const Modal& modal : local.modals) modals_.push_back(modal.atom);
    if (is_founded && has_knowledge_cycle(local)) foundedness_.emplace(local, factors);
  }

  void run(std::int64_t wanted) {
    constexpr std::size_t kLarge = 1000;
    if (modals_.empty()) return try_on_its_reduct({});
    const auto is_done = [&] { return !solution.views.empty() || is_stopped_; };
    // With no choices there is likely just one belief set, so that any candidate is as good.
    const bool has_choices = std::ranges::any_of(
        base_.rules, [](const GroundRule& rule) { return rule.is_choice || rule.head.size() > 1; });
    if (wanted == 1 && has_choices) try_a_proof();
    if (is_done()) return;
    GroundProgram program = with_free_modals(base_);
    contradiction_ = add_contradiction(program);
    program.rules.push_back({.body = {contradiction_}});
    // Loading a large program into the solver costs more than searching it, so try the least first.
    if (wanted == 1 && program.rules.size() > kLarge) {
      load(generator_, program, 1, 0, modals_);
      try_first_candidate();
    }
    if (wanted == 1 && !has_choices && !is_done()) try_a_proof();
    if (is_done()) return;
    GroundProgram generating = with_bounds(local_, program);
    program.rules.pop_back();
    load(tester_, program, 1, objective_);
    for (bool is_refined = true; std::exchange(is_refined, false) && !is_stopped_;) {
      load(generator_, generating, 1, 0, modals_);
      for_each_candidate([&](const Candidate& candidate) {
        if (accepted_.contains(candidate)) return true;
        const std::optional<std::vector<bool>> against = find_counterexample(candidate);
        judge(candidate, against ? std::nullopt : view_of(candidate, candidate));
        is_refined = against && refine(generating, *against);
        return !is_refined && !is_stopped_ && (wanted == 0 || std::ssize(solution.views) < wanted);
      });
    }
  }

  void stop() {
    const std::scoped_lock lock(loading_);
    is_stopped_ = true;
    if (tester_) tester_->interrupt();
    if (generator_) generator_->interrupt();
    if (foundedness_) foundedness_->models().interrupt();
  }

  Solution solution{.trace = {.cpu_solver_search_fallbacks = 1}};

 private:
  using Candidate = std::vector<Literal>;

  void load(std::optional<StableModels>& models, const GroundProgram& program, Atom first,
            Atom last, const std::vector<Atom>& projection = {}) {
    const std::scoped_lock lock(loading_);
    models.emplace(program, first, last, projection);
  }

  void for_each_candidate(const std::function<bool(const Candidate&)>& visit) {
    generator_->for_each({}, [&](const StableModels::IsTrue& is_true) {
      Candidate candidate;
      for (const Atom atom : modals_) candidate.push_back(is_true(atom) ? atom : -atom);
      return visit(candidate);
    });
  }

  /// The guide meets about one conflict for each modal atom that it tries in vain. With many more
  /// than that, there is probably no such proof.
  void try_a_proof() {
    constexpr std::int64_t kSpareConflicts = 200;
    const ProofProgram proofs(base_);
    GoalGuide guide(proofs);
    load(generator_, proofs.program, 1, 0);
    generator_->follow(guide, std::ssize(modals_) + kSpareConflicts);
    try_first_candidate();
  }

  void try_first_candidate() {
    for_each_candidate([&](const Candidate& first) {
      try_on_its_reduct(first);
      return false;
    });
  }

  void try_on_its_reduct(const Candidate& candidate) {
    load(tester_, simplified_reduct(base_, candidate), 1, objective_);
    judge(candidate, view_of(candidate, {}));
  }

  void judge(const Candidate& candidate, std::optional<LocalView> view) {
    EpistemicGpuBatchExecutionTrace& trace = solution.trace;
    ++trace.cpu_candidate_enumerations;
    ++trace.cpu_world_view_validations;
    ++trace.per_candidate_host_round_trips;
    if (view && (!foundedness_ || foundedness_->is_founded(*view))) {
      accepted_.insert(candidate);
      solution.views.push_back(std::move(*view));
    } else {
      ++trace.rejected_candidates;
    }
  }

  /// A belief set that contradicts the candidate. Most candidates fail here.
  std::optional<std::vector<bool>> find_counterexample(Candidate assumed) {
    std::optional<std::vector<bool>> found;
    assumed.push_back(contradiction_);
    tester_->for_each(assumed, [&](const StableModels::IsTrue& is_true) {
      found.emplace(1);
      for (Atom atom = 1; atom <= base_.atoms; ++atom) found->push_back(is_true(atom));
      return false;
    });
    return found;
  }

  /// Starting the generator again must cost no more than the failures that led to it.
  bool refine(GroundProgram& generating, const std::vector<bool>& counterexample) {
    constexpr std::size_t kMostRules = 1 << 21;
    constexpr int kMostCopies = 64;
    if (++failures_ <= copies_ || copies_ == kMostCopies ||
        generating.rules.size() + base_.rules.size() > kMostRules)
      return false;
    failures_ = 0;
    ++copies_;
    return add_counterexample(base_, counterexample, generating);
  }

  std::optional<LocalView> view_of(const Candidate& candidate, const Candidate& assumed) {
    const std::optional<std::vector<Atom>> possible = tester_->brave(assumed);
    if (!possible) return std::nullopt;
    LocalView view{std::vector(objective_ + 1, Status::impossible)};
    for (const Atom atom : *possible) view.statuses[atom] = Status::possible;
    for (const Atom atom : tester_->cautious(assumed).value_or(std::vector<Atom>{}))
      view.statuses[atom] = Status::known;
    for (std::size_t k = 0; k < candidate.size(); ++k) {
      if (view.holds(local_.modals[k]) != (candidate[k] > 0)) return std::nullopt;
    }
    return view;
  }

  const GroundProgram& local_;
  Atom objective_;
  GroundProgram base_;
  Atom contradiction_ = 0;
  std::vector<Atom> modals_;
  std::optional<StableModels> tester_, generator_;
  std::optional<FoundednessTest> foundedness_;
  std::set<Candidate> accepted_;
  int copies_ = 0, failures_ = 0;
  std::mutex loading_;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace

Solution search_views(const GroundProgram& local, const Factors& factors, bool is_founded,
                      std::int64_t wanted, const Watch& watch) {
  Search search(local, factors, is_founded);
  watch.supervise([&] { search.run(wanted); }, [&] { search.stop(); }, false, kDeepStack);
  return std::move(search.solution);
}

void keep_founded(const GroundProgram& local, const Factors& factors, Solution& solution,
                  const Watch& watch) {
  if (solution.views.empty() || !has_knowledge_cycle(local)) return;
  FoundednessTest test(local, factors);
  solution.trace.cpu_world_view_validations += solution.views.size();
  solution.trace.per_candidate_host_round_trips += solution.views.size();
  const auto drop = [&] {
    solution.trace.rejected_candidates += std::erase_if(
        solution.views, [&](const LocalView& view) { return !test.is_founded(view); });
  };
  watch.supervise(drop, [&] { test.models().interrupt(); }, false);
}

}  // namespace spiketrace::logic

#include "logic/search.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "logic/circuit.h"
#include "logic/stable_models.h"

namespace spiketrace::logic {
namespace {

/// The program in which modal atoms are free, so that assuming them gives a reduct.
GroundProgram with_free_modals(const GroundProgram& local, const Factors& factors) {
  GroundProgram program = with_inputs_chosen(local, factors);
  for (const Modal& modal : local.modals)
    program.rules.push_back({.head = {modal.atom}, .is_choice = true});
  return program;
}

/// Adds an atom that is true in a belief set that contradicts the candidate.
Atom add_contradiction(GroundProgram& program) {
  const Atom contradiction = program.add_atom();
  for (const Modal& modal : program.modals) {
    const int sign = modal.is_know ? 1 : -1;
    program.rules.push_back({{contradiction}, {sign * modal.atom, -sign * modal.target}});
  }
  return contradiction;
}

/// Its models are the candidates that one belief set bears out, and that the bounds do not refute.
GroundProgram generator_program(const GroundProgram& local, GroundProgram program,
                                Atom contradiction) {
  program.rules.push_back({.body = {contradiction}});
  const Circuit bounds = bounds_circuit(local);
  const Atom objective = local.atoms - static_cast<Atom>(local.modals.size()),
             offset = program.atoms;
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

/// Finds unfounded sets (Cabalar, Fandinno and Fariñas del Cerro 2019) without listing belief sets.
///
/// A model of its program is a belief set with a subset X that no rule supports, if knowledge of
/// the suspect atoms counts as no support. The suspects begin as all that is known, and shrink to
/// those in some such X. Any that remain are unfounded.
class FoundednessTest {
 public:
  FoundednessTest(const GroundProgram& local, const Factors& factors)
      : local_(local),
        program_(with_free_modals(local, factors)),
        offset_(program_.atoms),
        models_(build(), offset_ + 1, offset_ + objective()) {}

  bool is_founded(const LocalView& view) {
    std::vector<Atom> suspects;
    for (const Modal& modal : local_.modals) {
      if (modal.is_supported && view.holds(modal)) suspects.push_back(modal.target);
    }
    for (std::size_t before = 0; !suspects.empty() && suspects.size() != before;) {
      before = suspects.size();
      std::vector<Literal> assumed;
      for (const Modal& modal : local_.modals) {
        const bool is_suspect =
            modal.is_supported && std::ranges::count(suspects, modal.target) > 0;
        assumed.insert(assumed.end(), {view.holds(modal) ? modal.atom : -modal.atom,
                                       is_suspect ? doubted(modal.atom) : -doubted(modal.atom)});
      }
      const std::vector<Atom> reached = models_.brave(assumed).value_or(std::vector<Atom>{});
      std::erase_if(suspects,
                    [&](Atom atom) { return std::ranges::count(reached, doubted(atom)) == 0; });
    }
    return suspects.empty();
  }

  const StableModels& models() const { return models_; }

 private:
  Atom objective() const { return local_.atoms - static_cast<Atom>(local_.modals.size()); }
  /// An objective atom that is in X, or a modal one whose target is suspect.
  Atom doubted(Atom atom) const { return offset_ + atom; }
  /// True and not doubted.
  Atom firm(Atom atom) const { return offset_ + local_.atoms + atom; }

  const GroundProgram& build() {
    program_.atoms += 2 * local_.atoms;
    for (Atom atom = 1; atom <= local_.atoms; ++atom) {
      if (atom > std::ssize(local_.inputs))
        program_.rules.push_back({{doubted(atom)},
                                  atom > objective() ? std::vector<Literal>{} : std::vector{atom},
                                  true});
      program_.rules.push_back({{firm(atom)}, {atom, -doubted(atom)}});
    }
    for (GroundRule rule : local_.rules) {
      if (rule.is_constraint()) continue;
      const std::vector<Atom> head = std::exchange(rule.head, {program_.add_atom()});
      std::vector<Literal> supports{rule.head[0], 0};
      for (const Atom atom : head) {
        if (!rule.is_choice) supports.push_back(-firm(atom));
      }
      for (const Atom atom : head) {
        supports[1] = doubted(atom);
        program_.rules.push_back({.body = supports});
      }
      for (Literal& literal : rule.body) literal = literal > 0 ? firm(literal) : literal;
      rule.is_choice = false;
      program_.rules.push_back(std::move(rule));
    }
    return program_;
  }

  const GroundProgram& local_;
  GroundProgram program_;
  Atom offset_;
  StableModels models_;
};

class Search {
 public:
  Search(const GroundProgram& local, const Factors& factors, bool is_founded)
      : local_(local),
        objective_(local.atoms - static_cast<Atom>(local.modals.size())),
        program_(with_free_modals(local, factors)),
        contradiction_(add_contradiction(program_)),
        tester_(program_, 1, objective_) {
    for (const Modal& modal : local.modals) modals_.push_back(modal.atom);
    if (!modals_.empty())
      generator_.emplace(generator_program(local, program_, contradiction_), 1, 0, modals_);
    if (is_founded && has_knowledge_cycle(local)) foundedness_.emplace(local, factors);
  }

  void run(std::int64_t wanted) {
    if (!generator_) return try_candidate({});
    generator_->for_each({}, [&](const StableModels::IsTrue& is_true) {
      std::vector<Literal> candidate;
      for (const Atom atom : modals_) candidate.push_back(is_true(atom) ? atom : -atom);
      try_candidate(candidate);
      return !is_stopped_ && (wanted == 0 || std::ssize(solution.views) < wanted);
    });
  }

  void stop() {
    is_stopped_ = true;
    tester_.interrupt();
    if (generator_) generator_->interrupt();
    if (foundedness_) foundedness_->models().interrupt();
  }

  Solution solution{.trace = {.cpu_solver_search_fallbacks = 1}};

 private:
  void try_candidate(const std::vector<Literal>& candidate) {
    EpistemicGpuBatchExecutionTrace& trace = solution.trace;
    ++trace.cpu_candidate_enumerations;
    ++trace.cpu_world_view_validations;
    ++trace.per_candidate_host_round_trips;
    std::optional<LocalView> view = view_of(candidate);
    if (view && (!foundedness_ || foundedness_->is_founded(*view)))
      return solution.views.push_back(std::move(*view));
    ++trace.rejected_candidates;
  }

  std::optional<LocalView> view_of(std::vector<Literal> candidate) {
    // Most candidates fail here, at the cost of one model.
    candidate.push_back(contradiction_);
    if (generator_ && tester_.exists(candidate)) return std::nullopt;
    candidate.pop_back();
    const std::optional<std::vector<Atom>> possible = tester_.brave(candidate);
    if (!possible) return std::nullopt;
    LocalView view{std::vector(objective_ + 1, Status::impossible)};
    for (const Atom atom : *possible) view.statuses[atom] = Status::possible;
    for (const Atom atom : tester_.cautious(candidate).value_or(std::vector<Atom>{}))
      view.statuses[atom] = Status::known;
    for (std::size_t k = 0; k < candidate.size(); ++k) {
      if (view.holds(local_.modals[k]) != (candidate[k] > 0)) return std::nullopt;
    }
    return view;
  }

  const GroundProgram& local_;
  Atom objective_;
  GroundProgram program_;
  Atom contradiction_;
  std::vector<Atom> modals_;
  StableModels tester_;
  std::optional<StableModels> generator_;
  std::optional<FoundednessTest> foundedness_;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace

Solution search_views(const GroundProgram& local, const Factors& factors, bool is_founded,
                      std::int64_t wanted, const Watch& watch) {
  Search search(local, factors, is_founded);
  watch.supervise([&] { search.run(wanted); }, [&] { search.stop(); }, false);
  for (LocalView& view : search.solution.views) {
    if (has_weights(factors))
      view.refusal =
          "its component went to a search, which gives no exact sum; tie fewer probabilities "
          "together";
  }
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

#pragma once

#include <memory_resource>
#include <unordered_map>

#include "logic/ground/ground_program.h"
#include "logic/syntax/clingo.h"
#include "logic/syntax/translation.h"

namespace spiketrace::logic {

/// A ground program, and what its atoms stand for. The facts that no rule mentions, which are most
/// of a database, all share one atom.
struct Grounding {
  struct Named {
    std::string_view name;
    Atom atom;
  };
  struct Hidden {
    clingo::Symbol symbol;
    Atom atom;
  };

  /// 0 if no atom has that name.
  Atom find(std::string_view name) const;
  /// A copy that lasts as long as the grounding does.
  std::string_view keep(std::string_view name);

  GroundProgram program;
  /// The user's atoms, in order of name. If no world view is to be listed, facts may be missing.
  std::vector<Named> named;
  /// By query. A row's cells are its last arguments.
  std::vector<std::vector<Hidden>> query_rows;
  /// Those of __st_asked, __st_observed, and xlog's __st_violated.
  std::vector<Hidden> asked, observed, violations;
  /// The translation's, and then one for each instance of a probabilistic rule. Their options are
  /// the last inputs, in order.
  std::vector<Choice> choices;
  /// Atoms that must turn out to be facts, since an aggregate counted them as such.
  std::vector<std::pair<Atom, Position>> aggregated;
  /// By rule, where it is written. Constraints are always here, and others if they are explained.
  std::unordered_map<std::int32_t, Position> origins;
  /// Holds the names end to end, since there may be many millions.
  std::unique_ptr<std::pmr::monotonic_buffer_resource> name_storage =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
};

inline constexpr const char* kUncertainRows =
    "these rows are uncertain; findall needs rows that follow from the facts alone, and sum, min, "
    "max and logsumexp need those or rows that have probabilities; use count, or list the cases in "
    "rules";

/// Gives the atoms that are `facts` their rules, and numbers all atoms anew.
void merge_facts(const std::vector<bool>& facts, Grounding& grounding);

/// Empties the rules that can change neither a query, nor `also_wanted`, nor which belief sets
/// there are.
void drop_unqueried_rules(std::vector<Atom> also_wanted, Grounding& grounding);

}  // namespace spiketrace::logic

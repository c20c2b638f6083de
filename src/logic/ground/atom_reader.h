#pragma once

#include <map>

#include "logic/ground/grounding.h"

namespace spiketrace::logic {

/// Sorts clingo's atoms, once it has ground a program, into the user's and each kind of ours.
class AtomReader {
 public:
  /// `totalled` has the rows that must be facts. An atom is left unnamed if it is among `unnamed`.
  AtomReader(Translation& translation, const std::map<clingo::Symbol, Position>& totalled,
             const std::vector<bool>& unnamed, Grounding& out);

  void read(clingo::Symbol symbol, Atom atom);
  /// Takes the marks out of the rules, and adds the choices of probabilistic rules. Until then,
  /// names are as clingo spells them, and in no order.
  void finish();

 private:
  void read_hidden(std::string_view name, clingo::Symbol symbol, Atom atom);
  void remove_marks();
  void add_instances();

  Translation& translation_;
  const std::map<clingo::Symbol, Position>& totalled_;
  const std::vector<bool>& unnamed_;
  Grounding& out_;
  /// By name and arity, the queries of a whole relation.
  std::multimap<std::pair<std::string_view, std::size_t>, std::size_t> whole_queries_;
  /// Atoms that are in a body only to tell something, with where that rule is written if they tell
  /// it.
  std::unordered_map<Atom, const Position*> marks_;
  /// The options of each instance of a probabilistic rule, in the order of grounding.
  std::vector<Grounding::Hidden> options_;
  /// Places among the named atoms.
  std::vector<std::pair<std::size_t, clingo::Symbol>> to_respell_;
  std::string spelling_;
};

}  // namespace spiketrace::logic

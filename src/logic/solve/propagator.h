#pragma once

#include <optional>

#include "logic/ground/ground_program.h"

namespace spiketrace::logic {

/// Settles the atoms that are true in every belief set of every world view, or in none, as far as
/// that follows without search.
class Propagator {
 public:
  enum class Value : std::uint8_t { open, yes, no };

  /// With `is_founded`, knowledge that supports only itself is false.
  Propagator(const GroundProgram& program, bool is_founded);

  Value operator[](Atom atom) const { return values_[atom]; }
  void for_each_modal_of(Atom target, auto&& visit) const {
    for (std::int32_t m = first_modal_[target]; m >= 0; m = next_modal_[m])
      visit(program_.modals[m]);
  }
  /// For a modal atom whose target has been solved.
  void settle(Atom atom, bool holds);
  /// A constraint whose body has become true.
  std::optional<std::int32_t> violated() const { return violated_; }

  /// Whether a rule can still matter.
  bool is_live(std::int32_t rule) const;
  /// A live rule, without its settled atoms.
  GroundRule remainder(std::int32_t rule) const;

 private:
  void assign(Atom atom, Value value);
  void review(std::int32_t rule);
  void propagate();
  void refute_underivable(bool is_founded);

  const GroundProgram& program_;
  Occurrences occurrences_;
  /// The modal atoms of each target, as linked lists of indices that end at -1.
  std::vector<std::int32_t> first_modal_, next_modal_;
  std::vector<Value> values_;
  /// By rule: the weight that must still become true, and that which may still become false.
  std::vector<std::int64_t> missing_, slack_;
  std::vector<bool> is_dead_;
  /// By atom: the rules that may yet derive it.
  std::vector<std::int32_t> supports_;
  std::vector<Atom> pending_;
  std::optional<std::int32_t> violated_;
};

}  // namespace spiketrace::logic

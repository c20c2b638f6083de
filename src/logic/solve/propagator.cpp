#include "logic/solve/propagator.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace spiketrace::logic {

Propagator::Propagator(const GroundProgram& program, bool is_founded)
    : program_(program),
      occurrences_(program),
      first_modal_(program.atoms + 1, -1),
      values_(program.atoms + 1),
      is_dead_(program.rules.size()),
      supports_(program.atoms + 1) {
  for (const Modal& modal : program.modals)
    next_modal_.push_back(std::exchange(first_modal_[modal.target], std::ssize(next_modal_)));
  for (const GroundRule& rule : program.rules) {
    missing_.push_back(rule.needed());
    slack_.push_back(-rule.needed());
    for (std::size_t k = 0; k < rule.body.size(); ++k) slack_.back() += rule.weight(k);
    for (const Atom atom : rule.head) ++supports_[atom];
  }
  for (std::int32_t rule = 0; rule < std::ssize(program.rules); ++rule) review(rule);
  propagate();
  refute_underivable(is_founded);
}

void Propagator::refute_underivable(bool is_founded) {
  std::vector<Atom> given = program_.inputs;
  std::vector<Modal> links;
  for (const Modal& modal : program_.modals) {
    if (values_[modal.atom] == Value::no) continue;
    if (is_founded && modal.is_supported) {
      links.push_back(modal);
    } else {
      given.push_back(modal.atom);
    }
  }
  const std::vector<bool> derivable = least_model(
      program_, occurrences_, given, [&](Atom atom) { return values_[atom] != Value::yes; }, links);
  for (Atom atom = 1; atom <= program_.atoms; ++atom) {
    if (!derivable[atom]) assign(atom, Value::no);
  }
  propagate();
}

void Propagator::settle(Atom atom, bool holds) {
  assign(atom, holds ? Value::yes : Value::no);
  propagate();
}

void Propagator::assign(Atom atom, Value value) {
  if (values_[atom] != Value::open) return;
  values_[atom] = value;
  pending_.push_back(atom);
}

void Propagator::review(std::int32_t rule) {
  const GroundRule& found = program_.rules[rule];
  if (is_dead_[rule]) return;
  if (slack_[rule] < 0) {
    is_dead_[rule] = true;
    for (const Atom atom : found.head) {
      if (--supports_[atom] == 0) assign(atom, Value::no);
    }
  } else if (missing_[rule] <= 0 && !found.is_choice) {
    if (found.head.size() == 1) assign(found.head[0], Value::yes);
    if (found.head.empty() && !violated_) violated_ = rule;
  }
}

void Propagator::propagate() {
  while (!pending_.empty()) {
    const Atom atom = pending_.back();
    pending_.pop_back();
    for_each_modal_of(atom, [&](const Modal& modal) { assign(modal.atom, values_[atom]); });
    for (const auto& [rule, is_positive, weight] : occurrences_[atom]) {
      (is_positive == (values_[atom] == Value::yes) ? missing_ : slack_)[rule] -= weight;
      review(rule);
    }
  }
}

bool Propagator::is_live(std::int32_t rule) const {
  const GroundRule& found = program_.rules[rule];
  const auto has = [&](Value value) {
    return std::ranges::any_of(found.head, [&](Atom atom) { return values_[atom] == value; });
  };
  return !is_dead_[rule] &&
         (found.is_constraint() || (has(Value::open) && (found.is_choice || !has(Value::yes))));
}

GroundRule Propagator::remainder(std::int32_t rule) const {
  const GroundRule& found = program_.rules[rule];
  GroundRule rest{.is_choice = found.is_choice};
  std::ranges::copy_if(found.head, std::back_inserter(rest.head),
                       [&](Atom atom) { return values_[atom] == Value::open; });
  for (std::size_t k = 0; missing_[rule] > 0 && k < found.body.size(); ++k) {
    if (values_[std::abs(found.body[k])] != Value::open) continue;
    rest.body.push_back(found.body[k]);
    if (!found.weights.empty()) rest.weights.push_back(found.weights[k]);
  }
  if (!rest.weights.empty()) rest.bound = missing_[rule];
  return rest;
}

}  // namespace spiketrace::logic

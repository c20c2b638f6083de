#include "logic/solve/split.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/components.h"

namespace spiketrace::logic {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::int32_t find(std::int32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(std::int32_t a, std::int32_t b) { parents_[find(a)] = find(b); }

 private:
  std::vector<std::int32_t> parents_;
};

class Splitter {
 public:
  Splitter(const GroundProgram& program, const Propagator& propagator)
      : program_(program),
        propagator_(propagator),
        targets_(program.atoms + 1),
        sets_(program.atoms + 1),
        component_of_(program.atoms + 1) {
    for (const Modal& modal : program.modals) targets_[modal.atom] = modal.target;
  }

  std::vector<Component> run(const std::vector<std::vector<Atom>>& ties) {
    for (const std::vector<Atom>& tied : ties) {
      for (const Atom atom : tied) sets_.join(atom, tied[0]);
    }
    std::vector<std::pair<std::int32_t, Atom>> anchored;
    std::vector<std::int32_t> subjective;
    for (std::int32_t rule = 0; rule < std::ssize(program_.rules); ++rule) {
      if (!propagator_.is_live(rule)) continue;
      Atom anchor = 0;
      for_each_open(rule, [&](Atom atom) {
        if (targets_[atom] != 0) return;
        if (anchor == 0) anchor = atom;
        sets_.join(atom, anchor);
      });
      anchor == 0 ? subjective.push_back(rule) : anchored.push_back({rule, anchor});
    }
    group(anchored);
    for (const auto& [rule, anchor] : anchored) add_rule(rule, component_of_[anchor]);
    for (const std::int32_t rule : subjective) add_subjective_constraint(rule);
    for (Component& component : components_) {
      for (const std::int32_t needed : component.needs) {
        component.layer = std::max(component.layer, components_[needed].layer + 1);
        components_[needed].is_needed = true;
      }
    }
    return std::move(components_);
  }

 private:
  bool is_open(Atom atom) const { return propagator_[atom] == Propagator::Value::open; }

  void for_each_open(std::int32_t rule, auto&& visit) const {
    for (const auto* literals : {&program_.rules[rule].head, &program_.rules[rule].body}) {
      for (const Literal literal : *literals) {
        if (is_open(std::abs(literal))) visit(std::abs(literal));
      }
    }
  }

  void group(const std::vector<std::pair<std::int32_t, Atom>>& anchored) {
    std::vector<std::int32_t> node_of(program_.atoms + 1, -1);
    std::vector<std::vector<std::int32_t>> needs;
    const auto is_member = [&](Atom atom) { return is_open(atom) && targets_[atom] == 0; };
    for (Atom atom = 1; atom <= program_.atoms; ++atom) {
      if (!is_member(atom) || node_of[sets_.find(atom)] >= 0) continue;
      node_of[sets_.find(atom)] = static_cast<std::int32_t>(needs.size());
      needs.emplace_back();
    }
    for (const auto& [rule, anchor] : anchored) {
      for_each_open(rule, [&, from = node_of[sets_.find(anchor)]](Atom atom) {
        if (targets_[atom] != 0) needs[from].push_back(node_of[sets_.find(targets_[atom])]);
      });
    }
    std::vector<std::int32_t> component_of_node(needs.size());
    for (const std::vector<std::int32_t>& nodes : strong_components(needs)) {
      for (const std::int32_t node : nodes)
        component_of_node[node] = static_cast<std::int32_t>(components_.size());
      components_.emplace_back();
    }
    is_cyclic_.resize(components_.size());
    for (Atom atom = 1; atom <= program_.atoms; ++atom) {
      if (is_member(atom))
        components_[component_of_[atom] = component_of_node[node_of[sets_.find(atom)]]]
            .atoms.push_back(atom);
    }
  }

  void add_rule(std::int32_t rule, std::int32_t index) {
    components_[index].rules.push_back(rule);
    for_each_open(rule, [&](Atom atom) {
      if (targets_[atom] == 0) return;
      const std::int32_t read = component_of_[targets_[atom]];
      if (read == index) is_cyclic_[index] = true;
      if (read != index) components_[index].needs.push_back(read);
    });
  }

  /// It joins the one component that it speaks of, if that has candidates for it to prune.
  void add_subjective_constraint(std::int32_t rule) {
    std::vector<std::int32_t> read;
    for_each_open(rule, [&](Atom atom) { read.push_back(component_of_[targets_[atom]]); });
    if (!read.empty() && std::ranges::count(read, read[0]) == std::ssize(read) &&
        is_cyclic_[read[0]])
      return add_rule(rule, read[0]);
    components_.push_back({.rules = {rule}, .needs = read});
  }

  const GroundProgram& program_;
  const Propagator& propagator_;
  /// By atom: its target if it is modal, and otherwise 0.
  std::vector<Atom> targets_;
  DisjointSets sets_;
  std::vector<std::int32_t> component_of_;
  std::vector<Component> components_;
  std::vector<bool> is_cyclic_;
};

}  // namespace

std::vector<Component> split_program(const GroundProgram& program, const Propagator& propagator,
                                     const std::vector<std::vector<Atom>>& ties) {
  return Splitter(program, propagator).run(ties);
}

std::vector<Component> merge_components(const std::vector<Component>& components,
                                        const std::vector<bool>& chosen) {
  DisjointSets sets(components.size());
  for (std::int32_t c = 0; c < std::ssize(components); ++c) {
    for (const std::int32_t needed : components[c].needs) {
      if (chosen[needed]) sets.join(c, needed);
    }
  }
  std::vector<Component> merged(components.size());
  for (std::int32_t c = 0; c < std::ssize(components); ++c) {
    if (!chosen[c]) continue;
    std::ranges::copy(components[c].rules, std::back_inserter(merged[sets.find(c)].rules));
    std::ranges::copy(components[c].atoms, std::back_inserter(merged[sets.find(c)].atoms));
  }
  std::erase_if(merged, [](const Component& component) { return component.atoms.empty(); });
  return merged;
}

Localizer::Localizer(const GroundProgram& program, const Propagator& propagator)
    : program_(program),
      propagator_(propagator),
      modal_(program.atoms + 1, -1),
      input_(program.atoms + 1, -1),
      local_(program.atoms + 1) {
  for (std::int32_t m = 0; m < std::ssize(program.modals); ++m) modal_[program.modals[m].atom] = m;
  for (std::int32_t i = 0; i < std::ssize(program.inputs); ++i) input_[program.inputs[i]] = i;
}

LocalProgram Localizer::operator()(const Component& component) {
  LocalProgram local;
  GroundProgram& program = local.program;
  std::ranges::copy_if(component.atoms, std::back_inserter(local.globals),
                       [&](Atom atom) { return propagator_[atom] == Propagator::Value::open; });
  std::ranges::sort(local.globals, {}, [&](Atom atom) {
    return std::pair(static_cast<std::uint32_t>(input_[atom]), atom);
  });
  for (const Atom atom : local.globals) {
    local_[atom] = program.add_atom();
    if (input_[atom] >= 0) program.inputs.push_back(local_[atom]);
  }
  std::vector<Atom> modals;
  const auto renumber = [&](Literal& literal) {
    const Atom atom = std::abs(literal);
    if (modal_[atom] >= 0 && local_[atom] == 0) {
      const Modal& modal = program_.modals[modal_[atom]];
      program.modals.push_back({local_[atom] = program.add_atom(), local_[modal.target],
                                modal.is_know, modal.is_supported});
      modals.push_back(atom);
    }
    literal = literal < 0 ? -local_[atom] : local_[atom];
  };
  for (const std::int32_t index : component.rules) {
    if (!propagator_.is_live(index)) continue;
    GroundRule& rule = program.rules.emplace_back(propagator_.remainder(index));
    std::ranges::for_each(rule.head, renumber);
    std::ranges::for_each(rule.body, renumber);
  }
  for (const Atom atom : modals) local_[atom] = 0;
  return local;
}

}  // namespace spiketrace::logic

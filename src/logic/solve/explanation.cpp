#include "logic/solve/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <limits>
#include <ranges>

#include "base/text.h"
#include "logic/syntax/lexer.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

constexpr std::size_t kMostListed = 6;

std::string some_of(std::vector<std::string> all, const char* separator) {
  const std::size_t count = all.size();
  all.resize(std::min(count, kMostListed));
  return join(all, separator) +
         (count > kMostListed ? fmt::format(" and {} more", count - kMostListed) : "");
}

/// By atom. Those that a translation or the grounder added have none.
std::vector<std::string> names_of_atoms(const Grounding& grounding) {
  std::vector<std::string> names(grounding.program.atoms + 1);
  for (const auto& [name, atom] : grounding.named) names[atom] = name;
  for (const Modal& modal : grounding.program.modals) {
    if (!names[modal.target].empty())
      names[modal.atom] = fmt::format("&{}{{{}}}", modal.is_know ? 'k' : 'm', names[modal.target]);
  }
  return names;
}

std::string spelt_constraint(std::int32_t rule, const std::vector<std::string>& names,
                             const Grounding& grounding) {
  std::vector<std::string> literals;
  for (const Literal literal : grounding.program.rules[rule].body) {
    const std::string& name = names[std::abs(literal)];
    literals.push_back((literal < 0 ? "not " : "") + (name.empty() ? "..." : name));
  }
  const auto written = grounding.origins.find(rule);
  const bool is_written = written != grounding.origins.end();
  const std::string place = is_written ? written->second.place() : "";
  if (!literals.empty())
    return fmt::format(":- {}.{}", some_of(literals, ", "), is_written ? " (" + place + ")" : "");
  return fmt::format("{}, by the facts alone.",
                     is_written ? "the one at " + place
                                : "one that a rule's head implies, or the ban on both a and -a");
}

/// Finds for each known atom a rule whose body is known, and was explained before it, so that no
/// explanation goes round in a circle. An atom that has none is known only by cases.
class Derivations {
 public:
  Derivations(const Grounding& grounding, std::vector<Status> statuses)
      : grounding_(grounding),
        rules_(grounding.program.rules),
        names_(names_of_atoms(grounding)),
        statuses_(std::move(statuses)),
        occurrences_(grounding.program),
        inputs_(grounding.program.inputs.begin(), grounding.program.inputs.end()),
        known_targets_(statuses_.size()),
        rules_of_(statuses_.size()),
        reasons_(statuses_.size(), kUnexplained) {
    for (const Modal& modal : grounding.program.modals) {
      const bool holds =
          statuses_[modal.target] >= (modal.is_know ? Status::known : Status::possible);
      statuses_[modal.atom] = holds ? Status::known : Status::impossible;
      if (holds && statuses_[modal.target] == Status::known)
        known_targets_[modal.atom] = modal.target;
      if (holds) explain(modal.atom, kByCases);
    }
    for (std::int32_t r = 0; r < std::ssize(rules_); ++r) {
      missing_.push_back(rules_[r].needed());
      for (std::size_t k = 0; k < rules_[r].body.size(); ++k) {
        if (rules_[r].body[k] < 0 && is_known(rules_[r].body[k]))
          missing_[r] -= rules_[r].weight(k);
      }
      for (const Atom atom : rules_[r].head) rules_of_[atom].push_back(r);
      try_rule(r);
    }
    propagate();
    const std::vector<std::int32_t> ranks = rank_atoms(grounding.program.atoms, rules_, true);
    std::vector<Atom> rest;
    std::ranges::copy_if(
        std::views::iota(1, grounding.program.atoms + 1), std::back_inserter(rest), [&](Atom atom) {
          return is_known(atom) && reasons_[atom] == kUnexplained && !inputs_.contains(atom);
        });
    std::ranges::stable_sort(rest, {}, [&](Atom atom) { return ranks[atom]; });
    for (const Atom atom : rest) {
      explain(atom, kByCases);
      propagate();
    }
  }

  /// The atom's own lines come first, and then those of its premises.
  std::string text_for(Atom goal) {
    std::string text;
    std::vector<bool> is_shown(statuses_.size());
    for (premises_ = {goal}; !premises_.empty(); premises_.pop_front()) {
      const Atom atom = premises_.front();
      if (is_shown[atom]) continue;
      is_shown[atom] = true;
      text += reasons_[atom] >= 0 ? line_for(atom, reasons_[atom]) : cases_for(atom);
    }
    return text;
  }

 private:
  static constexpr std::int32_t kUnexplained = -1, kByCases = -2;

  bool is_known(Literal literal) const {
    return statuses_[std::abs(literal)] == (literal > 0 ? Status::known : Status::impossible);
  }

  void explain(Atom atom, std::int32_t reason) {
    if (reasons_[atom] != kUnexplained) return;
    reasons_[atom] = reason;
    pending_.push_back(atom);
  }

  void try_rule(std::int32_t r) {
    const GroundRule& rule = rules_[r];
    if (missing_[r] <= 0 && !rule.is_choice && rule.head.size() == 1) explain(rule.head[0], r);
  }

  void propagate() {
    for (; !pending_.empty(); pending_.pop_front()) {
      for (const auto& [rule, is_positive, weight] : occurrences_[pending_.front()]) {
        missing_[rule] -= is_positive ? weight : 0;
        try_rule(rule);
      }
    }
  }

  std::string cases_for(Atom atom) {
    std::vector<std::int32_t> open;
    std::ranges::copy_if(rules_of_[atom], std::back_inserter(open), [&](std::int32_t r) {
      return !rules_[r].weights.empty() ||
             std::ranges::none_of(rules_[r].body,
                                  [&](Literal literal) { return is_known(-literal); });
    });
    std::string text = fmt::format(
        is_known(atom)
            ? fmt::runtime("% {} holds in every belief set, by cases or by the constraints:\n")
            : fmt::runtime("% {} holds in some belief sets:\n"),
        names_[atom]);
    for (const std::int32_t r : open | std::views::take(kMostListed)) text += line_for(atom, r);
    if (open.size() > kMostListed)
      text += fmt::format("% and {} more rules\n", open.size() - kMostListed);
    return text;
  }

  /// An atom with no name is replaced by the literals that derived it.
  std::vector<std::string> spelt_body(const GroundRule& rule) {
    std::vector<std::string> literals;
    std::set<Literal> seen;
    for (std::vector<Literal> open(rule.body.rbegin(), rule.body.rend()); !open.empty();) {
      const Literal literal = open.back();
      open.pop_back();
      const Atom atom = std::abs(literal);
      if (!seen.insert(literal).second) continue;
      if (!names_[atom].empty()) {
        literals.push_back((literal < 0 ? "not " : "") + names_[atom]);
        if (literal > 0 && known_targets_[atom] != 0) premises_.push_back(known_targets_[atom]);
        if (literal > 0 && is_known(atom) && names_[atom][0] != '&') premises_.push_back(atom);
      } else if (inputs_.contains(atom)) {
        literals.emplace_back("(given, or by chance)");
      } else if (literal > 0 && reasons_[atom] >= 0) {
        std::ranges::copy_if(std::views::reverse(rules_[reasons_[atom]].body),
                             std::back_inserter(open),
                             [&](Literal below) { return is_known(below); });
      } else if ((literal > 0 || !is_known(literal)) && std::ranges::count(literals, "...") == 0) {
        literals.emplace_back("...");
      }
    }
    return literals;
  }

  std::string line_for(Atom atom, std::int32_t r) {
    const GroundRule& rule = rules_[r];
    std::vector<std::string> heads;
    for (const Atom head : rule.is_choice ? std::vector{atom} : rule.head)
      heads.push_back(names_[head]);
    const std::string head = rule.is_choice ? "{" + heads[0] + "}" : join(heads, "; ");
    const std::vector<std::string> body = spelt_body(rule);
    const auto origin = grounding_.origins.find(r);
    return fmt::format("{}{}{}.{}\n", head, body.empty() ? "" : " :- ", join(body),
                       origin == grounding_.origins.end() ? "" : "  % " + origin->second.place());
  }

  const Grounding& grounding_;
  const std::vector<GroundRule>& rules_;
  std::vector<std::string> names_;
  std::vector<Status> statuses_;
  Occurrences occurrences_;
  /// One is known only through the constraints, and so explains nothing.
  std::set<Atom> inputs_;
  /// By modal atom that holds: its target, if that is known.
  std::vector<Atom> known_targets_;
  std::vector<std::vector<std::int32_t>> rules_of_;
  /// By atom: the rule that explains it, or one of the two above.
  std::vector<std::int32_t> reasons_;
  /// By rule: the weight of its body that is not explained yet.
  std::vector<std::int64_t> missing_;
  std::deque<Atom> pending_, premises_;
};

/// The same for "a" and a, and for 2 and 2.00, which xlog takes for one value.
std::string loosely_spelt(std::string_view atom) {
  const Source source{"", std::string(atom)};
  std::string text;
  for (const Token& token : tokenize(source, Language::xlog)) {
    const std::optional<double> real = parse_real(token.text);
    const bool is_string = token.kind == Token::Kind::string;
    text += real && token.text.size() < std::numeric_limits<double>::digits10
                ? fmt::format("{}", *real)
                : std::string(is_string ? token.text.substr(1, token.text.size() - 2) : token.text);
  }
  return text;
}

std::string explain_absence(const std::string& atom, const Grounding& grounding) {
  const std::string wanted = loosely_spelt(atom);
  const std::string opening = atom.substr(0, atom.find('(')) + "(";
  auto named = std::ranges::lower_bound(grounding.named, opening, {}, &Grounding::Named::name);
  for (; named != grounding.named.end() && named->name.starts_with(opening); ++named) {
    if (loosely_spelt(named->name) == wanted)
      return fmt::format("% No atom is spelt {}; did you mean {}?\n", atom, named->name);
  }
  return fmt::format("% {} is impossible: no rule can derive it.\n", atom);
}

}  // namespace

std::string explain_failure(const ViewProduct::Failure& failure, const Grounding& grounding) {
  if (failure.violated_at)
    return "a constraint with a modal literal is violated: the one at " +
           failure.violated_at->place();
  const std::vector<std::string> names = names_of_atoms(grounding);
  std::vector<std::string> atoms, constraints;
  for (const Atom atom : failure.atoms) {
    if (!names[atom].empty()) atoms.push_back(names[atom]);
  }
  for (const std::int32_t rule : failure.constraints)
    constraints.push_back(spelt_constraint(rule, names, grounding));
  std::ranges::sort(atoms);
  if (atoms.empty() && !constraints.empty())
    return "this constraint is violated: " + some_of(constraints, " ");
  return fmt::format("the component of {} has none{}", some_of(atoms, ", "),
                     constraints.empty() ? "" : ", given " + some_of(constraints, " "));
}

std::string explain_atom(const std::string& atom, const std::vector<Status>& statuses,
                         const Grounding& grounding) {
  const Atom goal = grounding.find(atom);
  if (goal == 0) return explain_absence(atom, grounding);
  if (statuses[goal] == Status::impossible)
    return fmt::format("% {} is impossible: no belief set has it.\n", atom);
  return fmt::format("% {} is {}.\n{}", atom,
                     statuses[goal] == Status::known ? "known" : "only possible",
                     Derivations(grounding, statuses).text_for(goal));
}

}  // namespace spiketrace::logic

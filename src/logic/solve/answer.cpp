#include "logic/solve/answer.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

/// Spells a failure's atoms and constraints.
class Explainer {
 public:
  Explainer(const Grounding& grounding, const Translation& translation)
      : grounding_(grounding),
        translation_(translation),
        program_(grounding.program),
        names_(program_.atoms + 1) {
    for (const auto& [name, atom] : grounding.named) names_[atom] = name;
    for (const Modal& modal : program_.modals) {
      if (!names_[modal.target].empty())
        names_[modal.atom] =
            fmt::format("&{}{{{}}}", modal.is_know ? 'k' : 'm', names_[modal.target]);
    }
  }

  std::string explain(const ViewProduct::Failure& failure) const {
    if (failure.violated_at)
      return "a constraint with a modal literal is violated: the one at " +
             failure.violated_at->place();
    std::vector<std::string> atoms, constraints;
    for (const Atom atom : failure.atoms) {
      if (!names_[atom].empty()) atoms.push_back(names_[atom]);
    }
    for (const std::int32_t rule : failure.constraints) constraints.push_back(constraint(rule));
    std::ranges::sort(atoms);
    if (atoms.empty() && !constraints.empty())
      return "this constraint is violated: " + some_of(constraints, " ");
    return fmt::format("the component of {} has none{}", some_of(atoms, ", "),
                       constraints.empty() ? "" : ", given " + some_of(constraints, " "));
  }

 private:
  static std::string some_of(std::vector<std::string> all, const char* separator) {
    constexpr std::size_t kMostListed = 6;
    const std::size_t count = all.size();
    all.resize(std::min(count, kMostListed));
    return join(all, separator) +
           (count > kMostListed ? fmt::format(" and {} more", count - kMostListed) : "");
  }

  std::string constraint(std::int32_t rule) const {
    std::vector<std::string> literals;
    for (const Literal literal : program_.rules[rule].body) {
      const std::string& name = names_[std::abs(literal)];
      literals.push_back((literal < 0 ? "not " : "") + (name.empty() ? "..." : name));
    }
    const auto written = grounding_.constraint_of.find(rule);
    const bool is_written = written != grounding_.constraint_of.end();
    const std::string place = is_written ? translation_.constraints[written->second].place() : "";
    if (!literals.empty())
      return fmt::format(":- {}.{}", some_of(literals, ", "), is_written ? " (" + place + ")" : "");
    return fmt::format("{}, by the facts alone.",
                       is_written ? "the one at " + place
                                  : "one that a rule's head implies, or the ban on both a and -a");
  }

  const Grounding& grounding_;
  const Translation& translation_;
  const GroundProgram& program_;
  std::vector<std::string> names_;
};

/// One view of each part.
WorldView combine(const ViewProduct& product, const Grounding& grounding,
                  const std::vector<std::size_t>& chosen) {
  std::vector<Status> statuses = product.settled;
  std::vector<std::variant<double, const char*>> chances(statuses.size());
  for (std::size_t p = 0; p < chosen.size(); ++p) {
    const LocalView& view = (*product.parts[p].views)[chosen[p]];
    for (std::size_t own = 1; const Atom atom : product.parts[p].atoms) {
      statuses[atom] = view.statuses[own];
      const bool is_refused = view.probabilities.empty() || std::isnan(view.probabilities[own]);
      is_refused ? chances[atom] = view.refusal : chances[atom] = view.probabilities[own];
      ++own;
    }
  }
  WorldView view;
  for (const auto& [name, atom] : grounding.named) {
    if (statuses[atom] == Status::impossible) continue;
    view.possible.push_back(name);
    view.chances.push_back(statuses[atom] == Status::known ? 1.0 : chances[atom]);
    if (statuses[atom] == Status::known) view.known.push_back(name);
  }
  return view;
}

std::vector<bool> known_in_every_view(const ViewProduct& product) {
  std::vector<bool> known;
  for (const Status status : product.settled) known.push_back(status == Status::known);
  for (const auto& [atoms, views] : product.parts) {
    for (std::size_t k = 0; k < atoms.size(); ++k)
      known[atoms[k]] = std::ranges::all_of(
          *views, [&](const LocalView& view) { return view.statuses[k + 1] == Status::known; });
  }
  return known;
}

void add_rows(const std::vector<bool>& known, const Grounding& grounding,
              std::vector<QueryAnswer>& queries) {
  for (const auto& [symbol, atom] : grounding.query_rows) {
    if (!known[atom]) continue;
    const std::span<const clingo::Symbol> arguments = clingo::arguments_of(symbol);
    std::ranges::transform(
        arguments.subspan(1),
        std::back_inserter(queries[clingo::number_of(arguments[0])].rows.emplace_back()), to_cell);
  }
  for (QueryAnswer& query : queries) std::ranges::sort(query.rows);
}

/// The grounder took each total over every row that may hold, which is right only if all of them
/// do.
void require_settled_aggregates(const ViewProduct& product, const Grounding& grounding) {
  if (grounding.aggregated.empty()) return;
  // A constraint may have made a row known by acting on a wrong total.
  const bool may_trust_views =
      !product.failure && std::ranges::none_of(grounding.program.rules, &GroundRule::is_constraint);
  const std::vector<bool> known = known_in_every_view(product);
  for (const auto& [atom, position] : grounding.aggregated) {
    if (product.settled[atom] == Status::known || (may_trust_views && known[atom])) continue;
    fail("{}",
         position.describe(
             "error",
             "these rows are uncertain, and sum, min, max and logsumexp are supported only over "
             "rows that follow from the facts alone; use count, or list the cases in rules"));
  }
}

}  // namespace

Answer make_answer(const ViewProduct& product, const Grounding& grounding,
                   const Translation& translation, std::int64_t models, const Watch& watch) {
  Answer answer{.trace = product.trace};
  for (const std::string& predicate : translation.queries) answer.queries.push_back({predicate});
  require_settled_aggregates(product, grounding);
  if (product.failure) {
    answer.reason = Explainer(grounding, translation).explain(*product.failure);
    return answer;
  }
  if (!answer.queries.empty()) add_rows(known_in_every_view(product), grounding, answer.queries);
  std::vector<std::size_t> chosen(product.parts.size());
  for (bool has_more = true;
       has_more && (models == 0 || std::ssize(answer.world_views) < models);) {
    watch.check();
    answer.world_views.push_back(combine(product, grounding, chosen));
    has_more = false;
    for (std::size_t p = 0; !has_more && p < chosen.size(); ++p)
      has_more = (chosen[p] = (chosen[p] + 1) % product.parts[p].views->size()) != 0;
  }
  return answer;
}

std::optional<std::string> disputed_query(const ViewProduct& product, const Grounding& grounding,
                                          const Translation& translation) {
  if (product.failure || grounding.query_rows.empty()) return std::nullopt;
  std::vector<bool> is_disputed(product.settled.size());
  for (const auto& [atoms, views] : product.parts) {
    for (std::size_t k = 0; k < atoms.size(); ++k) {
      const auto knowing = std::ranges::count_if(
          *views, [&](const LocalView& view) { return view.statuses[k + 1] == Status::known; });
      is_disputed[atoms[k]] = knowing > 0 && knowing < std::ssize(*views);
    }
  }
  for (const auto& [symbol, atom] : grounding.query_rows) {
    if (is_disputed[atom])
      return translation.queries[clingo::number_of(clingo::arguments_of(symbol)[0])];
  }
  return std::nullopt;
}

Status WorldView::status(const std::string& atom) const {
  const std::string name = without_spaces(atom);
  if (std::ranges::binary_search(known, name)) return Status::known;
  return std::ranges::binary_search(possible, name) ? Status::possible : Status::impossible;
}

double WorldView::probability(const std::string& atom) const {
  if (status(atom) == Status::impossible) return 0;
  const auto& chance =
      chances[std::ranges::lower_bound(possible, without_spaces(atom)) - possible.begin()];
  if (const auto* refusal = std::get_if<const char*>(&chance))
    fail("{} has no probability: {}", atom, *refusal);
  return std::get<double>(chance);
}

}  // namespace spiketrace::logic

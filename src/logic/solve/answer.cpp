#include "logic/solve/answer.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "logic/solve/explanation.h"
#include "logic/solve/query_rows.h"

namespace spiketrace::logic {
namespace {

using Chance = std::variant<double, const char*>;

/// One view of each part, by atom.
struct CombinedView {
  CombinedView(const ViewProduct& product, const std::vector<std::size_t>& chosen)
      : statuses(product.settled), chances(statuses.size()) {
    for (std::size_t p = 0; p < chosen.size(); ++p) {
      const auto& [atoms, views] = product.parts[p];
      const LocalView& view = (*views)[chosen[p]];
      for (std::size_t own = 1; own <= atoms.size(); ++own) {
        const bool is_refused = view.probabilities.empty() || std::isnan(view.probabilities[own]);
        statuses[atoms[own - 1]] = view.statuses[own];
        chances[atoms[own - 1]] = is_refused ? Chance(view.refusal) : view.probabilities[own];
      }
      for (const auto& [own, log] : view.tiny_logs) tiny_logs[atoms[own - 1]] = log;
    }
    for (std::size_t atom = 0; atom < statuses.size(); ++atom) {
      if (statuses[atom] != Status::possible)
        chances[atom] = statuses[atom] == Status::known ? 1.0 : 0.0;
    }
  }

  std::vector<Status> statuses;
  std::vector<Chance> chances;
  std::map<Atom, double> tiny_logs;
};

WorldView listed(const CombinedView& combined,
                 const std::shared_ptr<const GroundSources>& program) {
  const std::vector<Grounding::Named>& named = program->grounding.named;
  const auto count = [&](Status least) {
    return std::ranges::count_if(
        named, [&](const auto& one) { return combined.statuses[one.atom] >= least; });
  };
  WorldView view;
  view.known.reserve(count(Status::known));
  view.possible.reserve(count(Status::possible));
  view.chances.reserve(view.possible.capacity());
  WorldView::Details details{.partial = program->translation->partial};
  for (const auto& [name, atom] : named) {
    if (combined.statuses[atom] == Status::impossible) continue;
    view.possible.emplace_back(name);
    view.chances.push_back(combined.chances[atom]);
    if (combined.statuses[atom] == Status::known) view.known.emplace_back(name);
    if (combined.tiny_logs.contains(atom))
      details.tiny_logs.emplace(name, combined.tiny_logs.at(atom));
  }
  if (program->translation->explains) {
    details.program = program;
    details.statuses = combined.statuses;
  }
  view.details = std::make_shared<const WorldView::Details>(std::move(details));
  return view;
}

/// By atom: in how many of the world views it is known.
enum class Agreement : std::uint8_t { none, some, all };

std::vector<Agreement> agreement_in(const ViewProduct& product) {
  std::vector<Agreement> agreement;
  for (const Status status : product.settled)
    agreement.push_back(status == Status::known ? Agreement::all : Agreement::none);
  for (const auto& [atoms, views] : product.parts) {
    for (std::size_t k = 0; k < atoms.size(); ++k) {
      const auto knowing = std::ranges::count_if(
          *views, [&](const LocalView& view) { return view.statuses[k + 1] == Status::known; });
      agreement[atoms[k]] = knowing == 0                   ? Agreement::none
                            : knowing < std::ssize(*views) ? Agreement::some
                                                           : Agreement::all;
    }
  }
  return agreement;
}

void add_rows(const ViewProduct& product, const GroundSources& program, Answer& answer) {
  const std::vector<Agreement> agreement = agreement_in(product);
  for (std::size_t q = 0; q < answer.queries.size(); ++q) {
    QueryAnswer& query = answer.queries[q];
    std::vector<clingo::Symbol> known;
    bool is_disputed = false;
    for (const auto& [symbol, atom] : program.grounding.query_rows[q]) {
      if (agreement[atom] == Agreement::all) known.push_back(symbol);
      is_disputed = is_disputed || agreement[atom] == Agreement::some;
    }
    query.rows = sorted_rows(known, query.columns.size());
    if (is_disputed)
      program.translation->warn_once(fmt::format(
          "there are several world views, and the query of {} leaves out rows that only some of "
          "them know; ask for all models to see those, or choose the semantics xlog for the one "
          "model that xlog prints",
          query.predicate));
  }
}

void add_probabilities(const ViewProduct& product, const GroundSources& program, Answer& answer) {
  CombinedView view(product, std::vector<std::size_t>(product.parts.size()));
  for (const auto& [atoms, views] : product.parts) {
    for (const Atom atom : views->size() > 1 ? atoms : std::vector<Atom>())
      view.chances[atom] = "its component has several world views; look at each of them";
  }
  for (const auto& [symbol, atom] : program.grounding.asked) {
    const std::string name = spelt(clingo::arguments_of(symbol)[0]);
    const auto* refusal = std::get_if<const char*>(&view.chances[atom]);
    if (refusal == nullptr) {
      answer.probabilities[name] = std::get<double>(view.chances[atom]);
      answer.log_probabilities[name] = std::log(answer.probabilities[name]);
    } else if (*refusal == std::string_view(kUnderflow) && view.tiny_logs.contains(atom)) {
      answer.probabilities[name] = 0;
      answer.log_probabilities[name] = view.tiny_logs.at(atom);
    } else {
      const std::string message = fmt::format("{} has no probability: {}", name, *refusal);
      if (!program.translation->lists_views()) fail("{}", message);
      program.translation->warn_once(message);
    }
  }
}

/// The grounder took each total over every row that may hold, which is right only if all of them
/// do.
void require_settled_aggregates(const ViewProduct& product, const Grounding& grounding) {
  if (grounding.aggregated.empty()) return;
  // A constraint may have made a row known by acting on a wrong total.
  const bool may_trust_views =
      !product.failure && std::ranges::none_of(grounding.program.rules, &GroundRule::is_constraint);
  const std::vector<Agreement> agreement = agreement_in(product);
  for (const auto& [atom, position] : grounding.aggregated) {
    if (product.settled[atom] == Status::known) continue;
    if (may_trust_views && agreement[atom] == Agreement::all) continue;
    fail("{}", position.describe("error", kUncertainRows));
  }
}

}  // namespace

Answer make_answer(const ViewProduct& product, const std::shared_ptr<const GroundSources>& program,
                   std::int64_t models, const Watch& watch) {
  Answer answer{.trace = product.trace};
  for (const RowQuery& query : program->translation->queries)
    answer.queries.push_back({query.predicate, {}, query.columns});
  require_settled_aggregates(product, program->grounding);
  if (product.failure) {
    answer.reason = explain_failure(*product.failure, program->grounding);
    return answer;
  }
  if (!answer.queries.empty()) add_rows(product, *program, answer);
  if (!program->grounding.asked.empty()) add_probabilities(product, *program, answer);
  std::vector<std::size_t> chosen(product.parts.size());
  for (bool has_more = program->translation->lists_views();
       has_more && (models == 0 || std::ssize(answer.world_views) < models);) {
    watch.check();
    answer.world_views.push_back(listed({product, chosen}, program));
    has_more = false;
    for (std::size_t p = 0; !has_more && p < chosen.size(); ++p)
      has_more = (chosen[p] = (chosen[p] + 1) % product.parts[p].views->size()) != 0;
  }
  return answer;
}

}  // namespace spiketrace::logic

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/json_line.h"
#include "cli/subcommands.h"
#include "logic/solve/local_view.h"

namespace spiketrace::cli {
namespace {

/// Whether probabilities bear on any atom that is only possible.
bool has_probabilities(const logic::WorldView& view) {
  for (std::size_t k = 0; k < view.possible.size(); ++k) {
    const auto* refusal = std::get_if<const char*>(&view.chances[k]);
    if (refusal != nullptr ? *refusal != std::string_view(logic::kUnweighted)
                           : !std::ranges::binary_search(view.known, view.possible[k]))
      return true;
  }
  return false;
}

/// A world view, with only the atoms that are to be shown.
struct ShownView {
  ShownView(const logic::WorldView& view, const logic::Program& program, bool shows_all) {
    const bool expects_numbers = has_probabilities(view);
    for (std::size_t k = 0; k < view.possible.size(); ++k) {
      const std::string& atom = view.possible[k];
      if (!shows_all && !program.shows(atom)) continue;
      possible.push_back(atom);
      if (std::ranges::binary_search(view.known, atom)) {
        known.push_back(atom);
      } else if (const auto* chance = std::get_if<double>(&view.chances[k])) {
        probabilities[atom] = *chance;
      } else if (expects_numbers) {
        refusals[std::get<const char*>(view.chances[k])].push_back(atom);
      }
    }
  }

  std::vector<std::string> known, possible;
  std::map<std::string, double> probabilities;
  /// The atoms that have no probability, by the reason.
  std::map<std::string, std::vector<std::string>> refusals;
};

void warn_of_refusals(const std::vector<ShownView>& views) {
  constexpr std::ptrdiff_t kMostListed = 5;
  std::map<std::string, std::set<std::string>> refusals;
  for (const ShownView& view : views) {
    for (const auto& [why, atoms] : view.refusals) refusals[why].insert(atoms.begin(), atoms.end());
  }
  for (const auto& [why, atoms] : refusals) {
    const std::ptrdiff_t listed = std::min(std::ssize(atoms), kMostListed);
    const std::ptrdiff_t others = std::ssize(atoms) - listed;
    warn(fmt::format("no probability for {}{}: {}",
                     join({atoms.begin(), std::next(atoms.begin(), listed)}),
                     others > 0 ? fmt::format(" and {} more", others) : "", why));
  }
}

json from_cell(const logic::Cell& cell) {
  return std::visit([](const auto& value) { return json(value); }, cell);
}

json from_query(const logic::QueryAnswer& query) {
  return {{"predicate", query.predicate},
          {"rows", list_of(query.rows, [](const auto& row) { return list_of(row, from_cell); })}};
}

json from_view(const ShownView& view) {
  return {{"known", view.known},
          {"possible", view.possible},
          {"probabilities", view.probabilities},
          {"no_probability", view.refusals}};
}

void print_answer_json(const logic::Answer& answer, const std::vector<ShownView>& views) {
  json trace;
  logic::for_each_counter(
      [&](std::string name, auto count) {
        std::ranges::replace(name, '.', '/');
        trace[json::json_pointer("/" + name)] = count;
      },
      answer.trace);
  print_json({{"world_views", list_of(views, from_view)},
              {"reason", views.empty() ? json(answer.reason) : json()},
              {"queries", list_of(answer.queries, from_query)},
              {"trace", trace}});
}

void print_view(const ShownView& view) {
  std::vector<std::string> open;
  for (const std::string& atom : view.possible) {
    if (std::ranges::binary_search(view.known, atom)) continue;
    const auto chance = view.probabilities.find(atom);
    open.push_back(chance == view.probabilities.end()
                       ? atom
                       : fmt::format("{:.6g}::{}", chance->second, atom));
  }
  fmt::print("  known: {}\n  only possible: {}\n", join(view.known, " "), join(open, " "));
}

void print_query(const logic::QueryAnswer& query) {
  if (query.rows.size() == 1 && query.rows[0].empty())
    return fmt::print("{}: true\n", query.predicate);
  fmt::print("{}: {} row{}\n", query.predicate, query.rows.size(),
             query.rows.size() == 1 ? "" : "s");
  for (const std::vector<logic::Cell>& row : query.rows) {
    std::vector<std::string> cells;
    for (const logic::Cell& cell : row)
      cells.push_back(std::visit([](const auto& value) { return fmt::format("{}", value); }, cell));
    fmt::print("  {}\n", join(cells));
  }
}

std::pair<std::string, std::string> split_assignment(const std::string& text) {
  const std::size_t equals = text.find('=');
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace

void reason(const Arguments& arguments) {
  const LogicArguments& given = arguments.logic;
  logic::ProgramOptions options = given.options;
  options.device = arguments.device;
  options.on_warning = say_line;
  for (const std::string& constant : given.constants) {
    const auto [name, value] = split_assignment(constant);
    options.constants[name] = value;
  }
  for (const std::string& facts : given.facts) options.facts.insert(split_assignment(facts));
  std::vector<logic::Source> sources;
  for (const std::string& file : given.files) sources.push_back(logic::Source::read(file));

  logic::Program program(sources, options);
  const logic::Answer answer = program.solve({.models = given.models});
  std::vector<ShownView> views;
  for (const logic::WorldView& view : answer.world_views)
    views.emplace_back(view, program, given.shows_all);
  warn_of_refusals(views);
  if (arguments.json) return print_answer_json(answer, views);

  if (views.empty()) fmt::print("No world view: {}\n", answer.reason);
  for (std::size_t k = 0; k < views.size(); ++k) {
    fmt::print("World view {}\n", k + 1);
    print_view(views[k]);
  }
  std::ranges::for_each(answer.queries, print_query);
  if (arguments.stats)
    logic::for_each_counter(
        [](const char* name, auto count) { fmt::print("{:<48}{}\n", name, count); }, answer.trace);
}

}  // namespace spiketrace::cli

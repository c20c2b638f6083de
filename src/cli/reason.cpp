#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/json_line.h"
#include "cli/subcommands.h"
#include "logic/solve/local_view.h"

namespace spiketrace::cli {
namespace {

/// Such as "0.25", or from its logarithm "1e-800".
std::string spelt_probability(double log) {
  if (std::isinf(log) || std::isnormal(std::exp(log))) return fmt::format("{:.6g}", std::exp(log));
  constexpr double kRoundsUp = 1e-7;
  const double decimal = log / std::numbers::ln10;
  const double exponent = std::floor(decimal + kRoundsUp);
  return fmt::format("{:.6g}e{}", std::pow(10, decimal - exponent), exponent);
}

/// A world view, with only the atoms that are to be shown.
struct ShownView {
  ShownView(const logic::WorldView& view, const logic::Program& program, bool shows_all) {
    bool has_probabilities = false;
    known.reserve(view.known.size());
    auto next_known = view.known.begin();
    for (std::size_t k = 0; k < view.possible.size(); ++k) {
      const std::string& atom = view.possible[k];
      const bool is_known = next_known != view.known.end() && *next_known == atom;
      const auto* refusal = std::get_if<const char*>(&view.chances[k]);
      const std::string_view why = refusal != nullptr ? *refusal : "";
      next_known += is_known ? 1 : 0;
      has_probabilities |= !is_known && why != logic::kUnweighted;
      if (!shows_all && !program.shows(atom)) continue;
      (is_known ? known : open).push_back(atom);
      if (is_known) continue;
      if (refusal == nullptr) {
        probabilities[atom] = std::get<double>(view.chances[k]);
      } else if (why == logic::kUnderflow) {
        tiny_logs[atom] = view.log_probability(atom);
      } else {
        refusals[why].push_back(atom);
      }
    }
    if (!has_probabilities) refusals.clear();
  }

  /// Those that are known, and those that are only possible.
  std::vector<std::string_view> known, open;
  std::map<std::string_view, double> probabilities, tiny_logs;
  /// The atoms that have no probability, by the reason.
  std::map<std::string_view, std::vector<std::string_view>> refusals;
};

void warn_of_refusals(const std::vector<ShownView>& views) {
  constexpr std::ptrdiff_t kMostListed = 5;
  std::map<std::string_view, std::set<std::string_view>> refusals;
  for (const ShownView& view : views) {
    for (const auto& [why, atoms] : view.refusals) refusals[why].insert(atoms.begin(), atoms.end());
  }
  for (const auto& [why, atoms] : refusals) {
    const std::ptrdiff_t listed = std::min(std::ssize(atoms), kMostListed);
    const std::ptrdiff_t others = std::ssize(atoms) - listed;
    warn(fmt::format("no probability for {}{}: {}",
                     fmt::join(atoms.begin(), std::next(atoms.begin(), listed), ", "),
                     others > 0 ? fmt::format(" and {} more", others) : "", why));
  }
}

/// JSON has no infinity or NaN, so those are text.
json from_cell(const logic::Cell& cell) {
  if (const auto* real = std::get_if<double>(&cell); real != nullptr && !std::isfinite(*real))
    return fmt::format("{}", *real);
  return std::visit([](const auto& value) { return json(value); }, cell);
}

json from_query(const logic::QueryAnswer& query) {
  return {{"predicate", query.predicate},
          {"columns", query.columns},
          {"rows", list_of(query.rows, [](const auto& row) { return list_of(row, from_cell); })}};
}

json from_view(const ShownView& view) {
  std::vector<std::string_view> possible;
  std::ranges::merge(view.known, view.open, std::back_inserter(possible));
  return {{"known", view.known},
          {"possible", possible},
          {"probabilities", view.probabilities},
          {"log_probabilities", view.tiny_logs},
          {"no_probability", view.refusals}};
}

using Explanations = std::vector<std::pair<std::string, std::string>>;

void print_answer_json(const logic::Answer& answer, const std::vector<ShownView>& views,
                       const Explanations& explanations) {
  json trace;
  logic::for_each_counter(
      [&](std::string name, auto count) {
        std::ranges::replace(name, '.', '/');
        trace[json::json_pointer("/" + name)] = count;
      },
      answer.trace);
  print_json({{"world_views", list_of(views, from_view)},
              {"reason", answer.reason.empty() ? json() : json(answer.reason)},
              {"queries", list_of(answer.queries, from_query)},
              {"probabilities", answer.probabilities},
              {"log_probabilities", answer.log_probabilities},
              {"explanations",
               std::map<std::string, std::string>(explanations.begin(), explanations.end())},
              {"trace", trace}});
}

void print_view(const ShownView& view) {
  fmt::print("  known: ");
  for (const char* space = ""; const std::string_view atom : view.known)
    fmt::print("{}{}", std::exchange(space, " "), atom);
  fmt::print("\n  only possible: ");
  for (const char* space = ""; const std::string_view atom : view.open) {
    std::string chance;
    if (view.probabilities.contains(atom))
      chance = fmt::format("{:.6g}::", view.probabilities.at(atom));
    if (view.tiny_logs.contains(atom)) chance = spelt_probability(view.tiny_logs.at(atom)) + "::";
    fmt::print("{}{}{}", std::exchange(space, " "), chance, atom);
  }
  fmt::print("\n");
}

void print_query(const logic::QueryAnswer& query) {
  if (query.rows.size() == 1 && query.rows[0].empty())
    return fmt::print("{}: true\n", query.predicate);
  fmt::print("{}: {} row{}\n", query.predicate, query.rows.size(),
             query.rows.size() == 1 ? "" : "s");
  fmt::memory_buffer line;
  for (const std::vector<logic::Cell>& row : query.rows) {
    line.clear();
    for (const logic::Cell& cell : row) {
      line.append(std::string_view(line.size() == 0 ? "  " : ", "));
      std::visit([&](const auto& value) { fmt::format_to(fmt::appender(line), "{}", value); },
                 cell);
    }
    fmt::print("{}\n", std::string_view(line.data(), line.size()));
  }
}

std::pair<std::string, std::string> split_assignment(const std::string& text) {
  const std::size_t equals = text.find('=');
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// Queries and explanations are printed in place of world views, unless those are asked for.
bool wants_views(const Arguments& arguments) {
  return arguments.json || arguments.logic.shows_all || arguments.logic.models;
}

logic::Program open_program(const Arguments& arguments) {
  const LogicArguments& given = arguments.logic;
  logic::ProgramOptions options = given.options;
  options.device = arguments.device;
  options.on_warning = say_line;
  options.queries_only |= !wants_views(arguments);
  options.explain = !given.explained.empty();
  for (const std::string& constant : given.constants) {
    const auto [name, value] = split_assignment(constant);
    options.constants[name] = value;
  }
  for (const std::string& facts : given.facts) options.facts.insert(split_assignment(facts));
  std::vector<logic::Source> sources;
  for (const std::string& file : given.files) sources.push_back(logic::Source::read(file));
  return logic::Program(sources, options);
}

}  // namespace

void reason(const Arguments& arguments) {
  const LogicArguments& given = arguments.logic;
  logic::Program program = open_program(arguments);
  const logic::Answer answer = program.solve({.models = given.models.value_or(1)});
  std::vector<ShownView> views;
  for (const logic::WorldView& view : answer.world_views) {
    if (given.explained.empty() || wants_views(arguments))
      views.emplace_back(view, program, given.shows_all);
  }
  Explanations explanations;
  for (const std::string& atom : given.explained) {
    if (!answer.world_views.empty())
      explanations.emplace_back(atom, answer.world_views[0].explain(atom));
  }
  warn_of_refusals(views);
  if (arguments.json) return print_answer_json(answer, views, explanations);

  if (!answer.reason.empty()) fmt::print("No world view: {}\n", answer.reason);
  for (std::size_t k = 0; k < views.size(); ++k) {
    fmt::print("World view {}\n", k + 1);
    print_view(views[k]);
  }
  std::ranges::for_each(answer.queries, print_query);
  for (const auto& [atom, log] : answer.log_probabilities)
    fmt::print("{}::{}\n", spelt_probability(log), atom);
  if (answer.world_views.size() > 1 && !explanations.empty()) fmt::print("% In world view 1:\n");
  for (const auto& [atom, text] : explanations) fmt::print("{}", text);
  if (arguments.stats)
    logic::for_each_counter(
        [](const char* name, auto count) { fmt::print("{:<48}{}\n", name, count); }, answer.trace);
}

}  // namespace spiketrace::cli

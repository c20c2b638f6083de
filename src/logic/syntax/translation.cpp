#include "logic/syntax/translation.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "formats/text.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

constexpr std::size_t kMostErrors = 20, kMostWarnings = 20;
/// Probabilities that come from float32 add up only this well.
constexpr double kProbabilitySlack = 1e-6;

/// Positions count line feeds, and a file from an old Mac has only carriage returns.
std::string with_line_feeds(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace

Source Source::read(const std::filesystem::path& path) {
  constexpr std::uint64_t kMostBytes = 1 << 30;
  const formats::InputFile file(path);
  if (file.size() > kMostBytes)
    fail<FileError>("{} has {}, past the limit of {}; split it", file.name(),
                    format_bytes(file.size()), format_bytes(kMostBytes));
  return {file.name(), with_line_feeds(formats::read_text(file))};
}

std::string Position::place() const { return fmt::format("{}:{}", source->name, line); }

std::string Position::describe(const char* severity, const std::string& message) const {
  constexpr std::size_t kShownAround = 60;
  std::string_view rest = source->text;
  for (int skipped = 1; skipped < line; ++skipped)
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  rest = rest.substr(0, rest.find_first_of("\r\n"));
  const std::size_t at = std::min<std::size_t>(column - 1, rest.size()),
                    first = at - std::min(at, kShownAround);
  return fmt::format("{}:{}:{}: {}: {}\n  {}\n  {:>{}}", source->name, line, column, severity,
                     message, rest.substr(first, 2 * kShownAround), '^', at - first + 1);
}

void Position::advance(std::string_view text) {
  for (const char letter : text) {
    line += letter == '\n' ? 1 : 0;
    column = letter == '\n' ? 1 : column + 1;
  }
}

bool Choice::is_valid() const {
  double total = 0;
  for (const Option& option : options) total += option.probability >= 0 ? option.probability : 2;
  return total <= 1 + kProbabilitySlack;
}

std::vector<Choice::Case> Choice::cases() const {
  std::vector<Case> possible;
  double rest = 1;
  for (std::size_t k = 0; k < options.size(); ++k) {
    if (options[k].probability > 0) possible.push_back({k, options[k].probability});
    rest -= options[k].probability;
  }
  // What several options leave may be only their rounding. What a lone fact leaves is meant.
  if (rest > (options.size() > 1 ? kProbabilitySlack : 0)) possible.push_back({std::nullopt, rest});
  return possible;
}

const Source& Translation::keep(Source source) {
  source.text = with_line_feeds(formats::decode_text(source.name, std::move(source.text)));
  return sources_.emplace_back(std::move(source));
}

void Translation::add_verbatim(std::string_view lines, const Position& start) {
  origins_[lines_ + 1] = {start, true};
  (text += lines) += '\n';
  lines_ += static_cast<int>(std::ranges::count(lines, '\n')) + 1;
}

void Translation::add_line(const std::string& line, const Position& origin) {
  origins_[++lines_] = {origin, false};
  (text += line) += '\n';
}

void Translation::add_input(const std::string& atom, const Position& origin) {
  const std::string input = fmt::format("__st_input({})", inputs++);
  add_line(fmt::format("#external {}.", input), origin);
  add_rule(atom, {input}, origin);
}

void Translation::add_choice(Choice choice, const Position& origin) {
  if (!choice.is_valid()) error(origin, kInvalidChoice);
  for (const Choice::Option& option : choice.options) add_input(option.atom, origin);
  choices.push_back(std::move(choice));
}

void Translation::add_rule(const std::string& head, std::vector<std::string> body,
                           const Position& origin) {
  if (explains && !head.empty()) body.push_back(mark_rule(origin));
  add_line(body.empty() ? head + "." : fmt::format("{} :- {}.", head, join(body)), origin);
}

void Translation::add_facts(FactTable table) {
  if (!explains) {
    const std::string atom = general_atom(table.name, table.arity);
    add_line(fmt::format("{0} :- {0} = @facts({1}).", atom, facts.size()), table.origin);
    table.positions = std::vector<Position>();
    return facts.push_back(std::move(table));
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::string atom;
    spell(table.atom_at(row), false, atom);
    add_rule(atom, {}, table.positions.empty() ? table.origin : table.positions[row * table.arity]);
  }
}

void Translation::add_probability_query(const std::string& atom, bool is_ground,
                                        const Position& origin) {
  has_queries = true;
  // The external gives an answer, 0, even if nothing derives the atom.
  if (is_ground) add_line(fmt::format("#external __st_asked({}).", atom), origin);
  add_line(fmt::format("__st_asked({0}) :- {0}.", atom), origin);
}

std::string Translation::mark_rule(const Position& origin) {
  rules.push_back(origin);
  return fmt::format("__st_rule({})", rules.size() - 1);
}

std::string Translation::mark_constraint(const Position& origin) {
  constraints.push_back(origin);
  return fmt::format("__st_constraint({})", constraints.size() - 1);
}

std::optional<Position> Translation::origin_of(int line, int column) const {
  const auto after = origins_.upper_bound(line);
  if (after == origins_.begin()) return std::nullopt;
  const auto& [first, origin] = *std::prev(after);
  Position found = origin.start;
  if (!origin.is_verbatim) return found;
  const int below = std::min(line, lines_) - first;
  found.line += below;
  found.column = below == 0 ? found.column + column - 1 : column;
  return found;
}

void Translation::error(const Position& where, const std::string& message) {
  error(where.describe("error", message));
}

void Translation::error(const std::string& described) {
  errors.push_back(described);
  if (errors.size() >= kMostErrors) throw_errors();
}

void Translation::error(const FactTable& table, std::size_t cell, const std::string& message) {
  if (!table.positions.empty()) return error(table.positions[cell], message);
  error(fmt::format("{}, row {}, column {}: error: {}", table.origin.source->name,
                    cell / table.arity, cell % table.arity, message));
}

bool Translation::has_room_for_warning() {
  if (warnings.size() == kMostWarnings)
    warnings.emplace_back("warning: there are more warnings; mend these to see them");
  return warnings.size() < kMostWarnings;
}

void Translation::warn(const Position& where, const std::string& message) {
  if (has_room_for_warning()) warnings.push_back(where.describe("warning", message));
}

void Translation::warn_once(const std::string& message) {
  const std::string line = "warning: " + message;
  if (std::ranges::count(warnings, line) == 0 && has_room_for_warning()) warnings.push_back(line);
}

void Translation::warn_of_empty(const Position& where, const std::string& signature) {
  warn(where, fmt::format("atom does not occur in any rule head, so {} is false here; correct its "
                          "name, or give it facts or rules",
                          signature));
}

void Translation::announce_warnings(const std::function<void(const std::string&)>& on_warning) {
  while (on_warning && announced_ < warnings.size())
    on_warning(formats::escape_stray_bytes(warnings[announced_++]));
}

void Translation::throw_errors() const {
  if (!errors.empty()) fail("{}", join(errors, "\n"));
}

}  // namespace spiketrace::logic

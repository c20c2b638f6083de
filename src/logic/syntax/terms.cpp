#include "logic/syntax/terms.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <ranges>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::logic {
namespace {

constexpr const char* kWideNumber = "__st_number";
constexpr int kDeepestTerm = 1000;
constexpr std::size_t kLongestTerm = 1 << 24;

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::string text_of(const Number& number) {
  if (const auto* whole = std::get_if<__int128>(&number)) return fmt::format("{}", *whole);
  if (std::isnan(std::get<double>(number))) return "nan";  // Of either sign, as in xlog.
  const std::string text = fmt::format("{}", std::get<double>(number));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

bool is_narrow(const Number& number) {
  const auto* whole = std::get_if<__int128>(&number);
  return whole != nullptr && *whole > std::numeric_limits<int>::min() &&
         *whole <= std::numeric_limits<int>::max();
}

void quote(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  out += '"';
}

bool is_function(clingo::Symbol symbol, std::string_view name) {
  return clingo::api().symbol_type(symbol) == clingo::kFunction && clingo::name_of(symbol) == name;
}

void spell_at(clingo::Symbol symbol, bool for_users, std::string& out, int depth) {
  using namespace clingo;
  check_ground_term(depth, out.size());
  const int type = api().symbol_type(symbol);
  if (type == kString) return quote(string_of(symbol), out);
  if (type != kFunction) {
    out += type == kNumber ? std::to_string(number_of(symbol)) : type == kInfimum ? "#inf" : "#sup";
    return;
  }
  const std::string_view name = name_of(symbol);
  const std::span<const Symbol> arguments = arguments_of(symbol);
  if (for_users && name == kWideNumber) {
    out += string_of(arguments[0]);
  } else if (for_users && (name == "__st_cons" || name == "__st_nil")) {
    out += '[';
    for (const char* comma = ""; is_function(symbol, "__st_cons");
         symbol = arguments_of(symbol)[1], comma = ",")
      spell_at(arguments_of(symbol)[0], true, out += comma, depth + 1);
    if (!is_function(symbol, "__st_nil")) spell_at(symbol, true, out += '|', depth + 1);
    out += ']';
  } else {
    bool is_negative = false;
    require(api().symbol_is_negative(symbol, &is_negative));
    (out += is_negative ? "-" : "") += name;
    if (arguments.empty() && !name.empty()) return;
    out += '(';
    for (std::size_t k = 0; k < arguments.size(); ++k)
      spell_at(arguments[k], for_users, out += k > 0 ? "," : "", depth + 1);
    out += name.empty() && arguments.size() == 1 ? ",)" : ")";
  }
}

/// Calls `visit(character, is_quoted)` for each.
void for_each_character(std::string_view text, auto&& visit) {
  bool is_quoted = false, is_escaped = false;
  for (const char c : text) {
    if (c == '"' && !is_escaped) is_quoted = !is_quoted;
    is_escaped = c == '\\' && !is_escaped;
    visit(c, is_quoted);
  }
}

}  // namespace

void check_ground_term(int depth, std::size_t length) {
  if (depth > kDeepestTerm)
    fail("a ground term is nested more than {} deep; flatten it", kDeepestTerm);
  if (length > kLongestTerm)
    fail("a ground term is longer than {} characters; look for a rule that keeps doubling one",
         kLongestTerm);
}

std::optional<Number> parse_number(std::string_view text) {
  if (const auto whole = parse_whole<std::int64_t>(text)) return __int128{*whole};
  if (const auto whole = parse_whole<std::uint64_t>(text)) return __int128{*whole};
  const auto real = parse_whole<double>(text);
  if (!real || !std::isfinite(*real) || text.find_first_of(".eE") == std::string_view::npos)
    return std::nullopt;
  return *real;
}

std::optional<double> parse_real(std::string_view text) { return parse_whole<double>(text); }

double to_real(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::string number_term(const Number& number) {
  return is_narrow(number) ? text_of(number)
                           : fmt::format("{}(\"{}\")", kWideNumber, text_of(number));
}

clingo::Symbol number_symbol(const Number& number) {
  if (is_narrow(number)) return clingo::number(static_cast<int>(std::get<__int128>(number)));
  return clingo::function(kWideNumber, std::array{clingo::string(text_of(number).c_str())});
}

std::optional<Number> number_in(clingo::Symbol symbol) {
  if (clingo::api().symbol_type(symbol) == clingo::kNumber)
    return __int128{clingo::number_of(symbol)};
  if (!is_function(symbol, kWideNumber)) return std::nullopt;
  const std::string_view text = clingo::string_of(clingo::arguments_of(symbol)[0]);
  const std::optional<Number> finite = parse_number(text);
  return finite ? *finite : Number(*parse_real(text));
}

bool is_name(std::string_view text) {
  return !text.empty() && text[0] >= 'a' && text[0] <= 'z' && text != "not" &&
         std::ranges::all_of(
             text, [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); });
}

std::string text_term(std::string_view text) {
  if (is_name(text)) return std::string(text);
  std::string quoted;
  quote(text, quoted);
  return quoted;
}

clingo::Symbol text_symbol(const std::string& text) {
  return is_name(text) ? clingo::function(text.c_str(), {}) : clingo::string(text.c_str());
}

std::string applied(const std::string& name, const std::vector<std::string>& arguments) {
  return arguments.empty() ? name : fmt::format("{}({})", name, join(arguments, ","));
}

std::string general_atom(const std::string& name, std::size_t arity) {
  std::vector<std::string> variables;
  while (variables.size() < arity) variables.push_back(fmt::format("X{}", variables.size()));
  return applied(name, variables);
}

std::optional<std::vector<clingo::Symbol>> entries_of(clingo::Symbol symbol) {
  std::vector<clingo::Symbol> entries;
  for (; is_function(symbol, "__st_cons"); symbol = clingo::arguments_of(symbol)[1])
    entries.push_back(clingo::arguments_of(symbol)[0]);
  return is_function(symbol, "__st_nil") ? std::optional(std::move(entries)) : std::nullopt;
}

clingo::Symbol list_symbol(std::span<const clingo::Symbol> entries) {
  clingo::Symbol list = clingo::function("__st_nil", {});
  for (const clingo::Symbol entry : std::views::reverse(entries))
    list = clingo::function("__st_cons", std::array{entry, list});
  return list;
}

void spell(clingo::Symbol symbol, bool for_users, std::string& out) {
  spell_at(symbol, for_users, out, 0);
}

std::string spelt(clingo::Symbol symbol) {
  std::string text;
  spell(symbol, true, text);
  return text;
}

Cell to_cell(clingo::Symbol symbol) {
  if (const std::optional<Number> number = number_in(symbol)) {
    const auto* whole = std::get_if<__int128>(&*number);
    if (whole == nullptr) return std::get<double>(*number);
    return *whole > std::numeric_limits<std::int64_t>::max()
               ? Cell(static_cast<std::uint64_t>(*whole))
               : Cell(static_cast<std::int64_t>(*whole));
  }
  if (clingo::api().symbol_type(symbol) == clingo::kString)
    return std::string(clingo::string_of(symbol));
  return spelt(symbol);
}

std::string without_spaces(std::string_view atom) {
  std::string kept;
  for_each_character(atom, [&](unsigned char c, bool is_quoted) {
    if (is_quoted || std::isspace(c) == 0) kept += static_cast<char>(c);
  });
  return kept.ends_with("()") ? kept.substr(0, kept.size() - 2) : kept;
}

std::string signature_of(std::string_view atom) {
  int depth = 0, arity = 0;
  for_each_character(atom, [&](char c, bool is_quoted) {
    if (is_quoted) return;
    arity += (c == '(' && depth == 0) || (c == ',' && depth == 1) ? 1 : 0;
    depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
  });
  return fmt::format("{}/{}", atom.substr(0, atom.find('(')), arity);
}

}  // namespace spiketrace::logic

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "logic/syntax/clingo.h"
#include "spiketrace/logic/program.h"

// How terms are spelt, for clingo and for users.
namespace spiketrace::logic {

/// Begins the names that translations add. No user sees an atom that has one.
inline constexpr std::string_view kHidden = "__st_";

/// Any i64 or u64, or an f64.
using Number = std::variant<__int128, double>;

/// Infinity and NaN are not numbers here, since they are also names.
std::optional<Number> parse_number(std::string_view text);
/// Any f64, those two included.
std::optional<double> parse_real(std::string_view text);
double to_real(const Number& number);
/// clingo has only 32-bit integers, so any other number is a term that holds its text.
std::string number_term(const Number& number);
clingo::Symbol number_symbol(const Number& number);
std::optional<Number> number_in(clingo::Symbol symbol);

bool is_name(std::string_view text);
/// A name as it is, and any other text in quotes.
std::string text_term(std::string_view text);
clingo::Symbol text_symbol(const std::string& text);
/// `name(arguments)`, or the name alone if there are none.
std::string applied(const std::string& name, const std::vector<std::string>& arguments);
/// Such as `edge(X0,X1)`.
std::string general_atom(const std::string& name, std::size_t arity);

/// The entries of one of xlog's lists, if `symbol` is one.
std::optional<std::vector<clingo::Symbol>> entries_of(clingo::Symbol symbol);
clingo::Symbol list_symbol(std::span<const clingo::Symbol> entries);

/// Refuses a ground term that is nested too deep, or takes too many characters to spell.
void check_ground_term(int depth, std::size_t length);
/// As clingo spells it, or with `for_users`, with wide numbers and lists as xlog has them.
void spell(clingo::Symbol symbol, bool for_users, std::string& out);
/// For users.
std::string spelt(clingo::Symbol symbol);
Cell to_cell(clingo::Symbol symbol);

/// Outside quotes.
std::string without_spaces(std::string_view atom);
/// Such as "-open/1".
std::string signature_of(std::string_view atom);

}  // namespace spiketrace::logic

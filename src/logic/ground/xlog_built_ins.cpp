#include "logic/ground/xlog_built_ins.h"

#include <algorithm>

#include "logic/ground/xlog_values.h"

namespace spiketrace::logic::xlog {
namespace {

using clingo::Symbol;
using Symbols = std::vector<Symbol>;

Symbol solution(std::initializer_list<Symbol> arguments) {
  return clingo::function("solution", arguments);
}

Symbol number_for(std::size_t count) { return clingo::number(static_cast<int>(count)); }

/// A term's name, and then its arguments. A number or a symbol is its own name.
Symbols parts_of(Symbol term) {
  if (clingo::api().symbol_type(term) != clingo::kFunction || number_in(term)) return {term};
  Symbols parts{text_symbol(std::string(clingo::name_of(term)))};
  std::ranges::copy(clingo::arguments_of(term), std::back_inserter(parts));
  return parts;
}

Symbols take_apart(std::string_view name, Symbol term) {
  if (entries_of(term)) return {};
  const Symbols parts = parts_of(term);
  if (name == "functor") return {solution({term, parts[0], number_for(parts.size() - 1)})};
  return {solution({term, list_symbol(parts)})};
}

Symbols put_together(Symbol list, const Symbols& parts) {
  if (parts.size() == 1) return {solution({parts[0], list})};
  if (parts.empty() || !is_name(spelt(parts[0])) || number_in(parts[0])) return {};
  return {solution({clingo::function(spelt(parts[0]).c_str(), std::span(parts).subspan(1)), list})};
}

Symbols joined(Symbol first, Symbols entries, Symbol second) {
  const std::optional<Symbols> more = entries_of(second);
  if (!more) return {};
  entries.insert(entries.end(), more->begin(), more->end());
  return {solution({first, second, list_symbol(entries)})};
}

Symbols splits_of(Symbol list, std::span<const Symbol> entries) {
  Symbols solutions;
  for (std::size_t cut = 0; cut <= entries.size(); ++cut)
    solutions.push_back(
        solution({list_symbol(entries.first(cut)), list_symbol(entries.subspan(cut)), list}));
  return solutions;
}

}  // namespace

Symbols solve_built_in(std::string_view name, std::string_view mode,
                       std::span<const Symbol> given) {
  if (name == "functor" || (name == "=.." && mode[0] == '+')) return take_apart(name, given[0]);
  const Symbol list = given[0];
  std::optional<Symbols> entries = entries_of(list);
  if (!entries) return {};
  if (name == "=..") return put_together(list, *entries);
  if (name == "is_list") return {solution({list})};
  if (name == "length") return {solution({list, number_for(entries->size())})};
  if (name == "append")
    return mode[0] == '+' ? joined(list, *entries, given[1]) : splits_of(list, *entries);
  if (name == "sort" || name == "msort" || name == "list_to_set") {
    sort_values(*entries);
    if (name != "msort") entries->erase(std::ranges::unique(*entries).begin(), entries->end());
    return {solution({list, list_symbol(*entries)})};
  }
  Symbols solutions;
  for (const Symbol entry : *entries) {
    solutions.push_back(name == "nth" ? solution({number_for(solutions.size()), list, entry})
                                      : solution({entry, list}));
  }
  return solutions;
}

}  // namespace spiketrace::logic::xlog

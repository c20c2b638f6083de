#include "logic/ground/xlog_calls.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "logic/ground/xlog_arithmetic.h"
#include "logic/ground/xlog_built_ins.h"
#include "logic/ground/xlog_values.h"
#include "logic/syntax/number_types.h"

namespace spiketrace::logic::xlog {
namespace {

using clingo::Symbol;

Symbol total_of(std::string_view kind, Calls::Symbols values) {
  if (kind == "findall") return list_symbol(values);
  sort_values(values);
  if (kind == "min" || kind == "max") return kind == "min" ? values.front() : values.back();
  if (kind == "logsumexp") {
    const double largest = to_real(required_number(values.back()));
    if (!std::isfinite(largest)) return values.back();
    double sum = 0;
    for (const Symbol value : values) sum += std::exp(to_real(required_number(value)) - largest);
    return number_symbol(largest + std::log(sum));
  }
  __int128 sum = 0;
  for (const Symbol value : values) {
    const std::optional<Number> whole = as_type(required_number(value), "u64");
    if (!whole)
      fail("sum takes whole numbers from 0 up, as in xlog, and is given {}; scale or shift them",
           spelt(value));
    sum += std::get<__int128>(*whole);
  }
  return number_symbol(fitted(sum, "u64"));
}

/// The total of no rows is `#inf`.
Symbol folded(std::string_view kind, Symbol before, Symbol value) {
  Calls::Symbols values{kind == "count" ? clingo::number(1) : value};
  if (clingo::api().symbol_type(before) != clingo::kInfimum) values.push_back(before);
  return total_of(kind, std::move(values));
}

}  // namespace

Calls::Symbols Calls::operator()(std::string_view name, std::span<const Symbol> arguments) {
  const int call = clingo::number_of(arguments[0]);
  try {
    return answer(name, call, arguments.subspan(1));
  } catch (const ValueError& error) {
    fail("{}", translation_.calls.at(call).position.describe("error", error.what()));
  }
}

Calls::Symbols Calls::answer(std::string_view name, int call, std::span<const Symbol> given) {
  if (name == "evaluate") {
    const auto& [position, formula] = translation_.calls.at(call);
    const auto [value, warning] = evaluate(*formula, given, translation_.semantics == "xlog");
    if (!warning.empty() && warned_.insert(call).second) translation_.warn(position, warning);
    return {number_symbol(value)};
  }
  if (name == "compare") {
    const std::strong_ordering order = order_of(given[0], given[1]);
    return {clingo::number(std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0)};
  }
  if (name == "differ") return {clingo::number(differ(given[0], given[1]) ? 1 : 0)};
  if (name == "solve")
    return solve_built_in(clingo::string_of(given[0]), clingo::string_of(given[1]),
                          given.subspan(2));
  if (name == "fold") return {folded(clingo::string_of(given[0]), given[1], given[2])};
  if (name != "groups") return {about_group(name, call, given)};
  Symbols groups;
  for (const auto& [group, noted] : noted_[given[0]]) groups.push_back(group);
  sort_values(groups);
  return groups;
}

Symbol Calls::about_group(std::string_view name, int call, std::span<const Symbol> given) {
  Group& group = noted_[given[0]][given[1]];
  const auto size = static_cast<int>(group.values.size());
  if (name == "note") {
    if (group.places.try_emplace(given[3], size).second) group.values.push_back(given[2]);
    return clingo::number(1);
  }
  if (name == "size") return clingo::number(size);
  if (name == "place") return clingo::number(group.places.at(given[2]));
  if (!group.total) {
    for (const auto& [row, place] : group.places) rows[row] = translation_.calls.at(call).position;
    group.total = total_of(clingo::string_of(given[2]), group.values);
  }
  return *group.total;
}

}  // namespace spiketrace::logic::xlog

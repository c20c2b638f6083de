#include "logic/syntax/fact_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "base/text.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

/// "First name", "first_name" and "firstName" are one name.
std::string folded_name(const std::string& name) {
  std::string folded = lower_case(name);
  std::erase_if(folded,
                [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return folded;
}

bool holds_number(const FactCell& cell) { return parse_number(cell.text).has_value(); }

/// How a row's cells answer to the declared names.
struct NameMatch {
  NameMatch(const FactRow& row, const std::vector<std::string>& names) {
    std::multimap<std::string, std::size_t> cells;
    for (std::size_t k = 0; k < row.size(); ++k) cells.emplace(folded_name(row[k].text), k);
    for (const std::string& name : names) {
      std::optional<std::size_t>& place = places.emplace_back();
      if (name.empty()) continue;
      const auto [first, end] = cells.equal_range(folded_name(name));
      (first == end ? missing : found).push_back(name);
      if (first == end) continue;
      place = first->second;
      is_in_order = is_in_order && first->second + 1 == places.size();
      if (std::next(first) != end) repeated = name;
    }
  }

  bool is_whole() const { return !found.empty() && missing.empty(); }

  /// For each declared column, the cell that has its name.
  std::vector<std::optional<std::size_t>> places;
  std::vector<std::string> found, missing;
  std::string repeated;
  bool is_in_order = true;
};

/// Columns that are declared without a name take the cells that are left, in order.
std::vector<std::size_t> order_by_name(const FactRow& header, const NameMatch& match,
                                       Translation& out) {
  std::set<std::size_t> left;
  for (std::size_t k = 0; k < header.size(); ++k) left.insert(k);
  for (const std::optional<std::size_t>& place : match.places) {
    if (place) left.erase(*place);
  }
  const std::size_t unnamed = match.places.size() - match.found.size();
  if (!match.repeated.empty())
    out.error(header[0].position,
              fmt::format("this header names '{}' twice; rename one", match.repeated));
  if (unnamed > 0 && unnamed != left.size())
    out.error(header[0].position,
              fmt::format("this header has {} cells, and {} columns are declared; name each one in "
                          "the declaration",
                          header.size(), match.places.size()));
  out.throw_errors();
  std::vector<std::size_t> order;
  for (const std::optional<std::size_t>& place : match.places)
    order.push_back(place ? *place : left.extract(left.begin()).value());
  std::vector<std::string> unread;
  for (const std::size_t k : left) unread.push_back("'" + header[k].text + "'");
  if (!unread.empty())
    out.warn(header[*left.begin()].position,
             fmt::format("columns that are not declared are left out: {}", join(unread)));
  return order;
}

void arrange_by_name(std::vector<FactRow>& rows, const FactRow& header, const NameMatch& match,
                     Translation& out) {
  const std::vector<std::size_t> order = order_by_name(header, match, out);
  for (FactRow& row : rows) {
    if (row.size() > header.size())
      out.error(row[0].position,
                fmt::format("this row has {} cells, and the header has {}; make them equal",
                            row.size(), header.size()));
    FactRow arranged;
    for (const std::size_t k : order)
      arranged.push_back(k < row.size() ? row[k] : FactCell{"", row.back().position});
    row = std::move(arranged);
  }
}

/// Whether the first row is all text, and has some where only numbers belong.
bool has_text_over_numbers(const std::vector<FactRow>& rows, const FactColumns& columns) {
  if (rows.size() < 2 || std::ranges::any_of(rows[0], holds_number)) return false;
  for (std::size_t k = 0; k < rows[0].size(); ++k) {
    const auto has_number = [&](const FactRow& row) {
      return k < row.size() && holds_number(row[k]);
    };
    if (!columns.holds_text(k) && std::ranges::all_of(std::span(rows).subspan(1), has_number))
      return true;
  }
  return false;
}

bool has_same_text(const FactRow& a, const FactRow& b) {
  return std::ranges::equal(a, b, {}, &FactCell::text, &FactCell::text);
}

/// A header has no numbers, and its words do not come again as values.
bool is_surely_data(const std::vector<FactRow>& rows) {
  if (std::ranges::any_of(rows[0], holds_number)) return true;
  std::set<std::string_view> words;
  for (const FactCell& cell : rows[0]) words.insert(cell.text);
  const auto is_repeated = [&](const FactCell& cell) { return words.contains(cell.text); };
  return std::ranges::any_of(rows, [&](const FactRow& row) {
    return !has_same_text(row, rows[0]) && std::ranges::any_of(row, is_repeated);
  });
}

/// Files that were joined end to end have their header more than once.
void remove_header(std::vector<FactRow>& rows, Translation& out) {
  const FactRow header = rows[0];
  rows.erase(rows.begin());
  const auto is_header = [&](const FactRow& row) { return has_same_text(row, header); };
  const auto again = std::ranges::find_if(rows, is_header);
  if (again != rows.end())
    out.warn(again->front().position, "this row repeats the header, and is left out");
  std::erase_if(rows, is_header);
}

}  // namespace

std::vector<std::size_t> order_of_columns(const FactRow& header, const FactColumns& columns,
                                          Translation& out) {
  const NameMatch match(header, columns.names);
  if (match.is_whole()) return order_by_name(header, match, out);
  if (!match.is_in_order)
    out.error(
        header[0].position,
        fmt::format("these columns have the name {}, but not {}; give them the declared names",
                    join(match.found), join(match.missing)));
  std::vector<std::size_t> order(header.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

bool take_header(std::vector<FactRow>& rows, const FactRow& comment, const FactColumns& columns,
                 Translation& out) {
  const FactRow first = rows[0];
  const Position& where = first[0].position;
  const NameMatch match(first, columns.names);
  if (match.is_whole()) {
    remove_header(rows, out);
    arrange_by_name(rows, first, match, out);
    return true;
  }
  if (const NameMatch commented(comment, columns.names); commented.is_whole()) {
    arrange_by_name(rows, comment, commented, out);
    return true;
  }
  const bool is_header = has_text_over_numbers(rows, columns);
  const bool is_data = !is_header && (comment.size() == first.size() || is_surely_data(rows));
  const bool may_be_header = is_header || (!is_data && rows.size() > 1);
  if (may_be_header && !match.found.empty() && !(is_header && match.is_in_order)) {
    out.error(where, fmt::format("this row names the column {}, but not {}; give the header the "
                                 "declared names, or if it is a fact put such a header above it",
                                 join(match.found), join(match.missing)));
  } else if (is_header) {
    out.warn(where,
             "this row is taken for a header and left out, and the columns are read in the file's "
             "order; give it the declared names, or begin it with '#', to say so");
    remove_header(rows, out);
  } else if (!is_data) {
    out.warn(
        where,
        "this row is read as a fact, though it could be a header; begin the header with '#', or "
        "give it the names in the predicate's declaration");
  }
  return is_header || comment.size() == first.size();
}

}  // namespace spiketrace::logic

#include "data/tables/roles.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "base/text.h"

namespace spiketrace::data {

TableRoles::TableRoles(const Rows& rows, const std::vector<Role>& roles, std::string_view row)
    : note(fmt::format("{} has a row for each {}", rows.file, row)) {
  constexpr std::array kRoles{"value",    "time",    "index", "x",       "y",
                              "polarity", "channel", "label", "left out"};
  constexpr std::array kTitles{"Values",   "Time",    "Index", "X",       "Y",
                               "Polarity", "Channel", "Label", "Left out"};
  std::map<std::size_t, std::vector<std::string>> names_by_role;
  for (std::size_t k = 0; k < roles.size(); ++k) {
    const auto role = static_cast<std::size_t>(roles[k]);
    columns.push_back({rows.shown_name(k), kRoles[role]});
    names_by_role[role].push_back(columns.back().name);
  }
  if (rows.units_line) note += fmt::format(", and units on line {}", *rows.units_line);
  for (const auto& [role, names] : names_by_role)
    note += fmt::format(". {}: {}", kTitles[role], list_briefly(names));
}

std::string list_briefly(const std::vector<std::string>& names) {
  constexpr std::size_t kMostShown = 12;
  if (names.size() <= kMostShown) return join(names);
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + kMostShown}),
                     names.size() - kMostShown);
}

}  // namespace spiketrace::data

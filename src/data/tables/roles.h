#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/tables/rows.h"
#include "spiketrace/io/dataset.h"

namespace spiketrace::data {

enum class Role : std::uint8_t { value, time, index, x, y, polarity, channel, label, left_out };

/// How a table is read, in the form in which the user is shown it.
struct TableRoles {
  TableRoles() = default;
  /// `row` is what a row stands for, such as "step".
  TableRoles(const Rows& rows, const std::vector<Role>& roles, std::string_view row);

  std::vector<ColumnRole> columns;
  /// Such as "a.csv has a row for each step. Values: a, b. Time: t. Label: class".
  std::string note;
};

/// The first few names, and how many more there are.
std::string list_briefly(const std::vector<std::string>& names);

}  // namespace spiketrace::data

#pragma once

#include <string>
#include <vector>

#include "logic/syntax/translation.h"

namespace spiketrace::logic {

struct FactCell {
  std::string text;
  Position position;
  bool is_quoted = false;
};

using FactRow = std::vector<FactCell>;

/// A CSV file's rows, which all have as many cells. Blank rows, a title and a header are left out.
/// The first row is a header if it has the `columns`' names, or has text above a column of numbers.
std::vector<FactRow> read_fact_rows(const Source& source, const std::vector<std::string>& columns,
                                    Translation& out);

}  // namespace spiketrace::logic

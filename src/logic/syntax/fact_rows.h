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

/// As a predicate is declared. A column may have no name.
struct FactColumns {
  bool holds_text(std::size_t k) const { return k < types.size() && types[k] == "symbol"; }

  std::vector<std::string> names, types;
};

/// The one of a predicate's declarations that rows of so many cells are read by, if any.
FactColumns columns_for(std::size_t cells, const std::vector<FactColumns>& declared);

/// A CSV file's rows, which all have as many cells. Blank rows, a title and a header are left out.
/// `declared` has the predicate's columns for each arity that it is declared with.
std::vector<FactRow> read_fact_rows(const Source& source, const std::vector<FactColumns>& declared,
                                    Translation& out);

}  // namespace spiketrace::logic

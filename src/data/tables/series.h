#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/tables/rows.h"
#include "data/targets.h"

namespace spiketrace::data {

/// The columns of a time series, which has a row for each step. One that the header calls a time,
/// a date or an index is left out.
struct SeriesColumns {
  explicit SeriesColumns(const Rows& rows);

  /// Appends the current row's values.
  void read(const Rows& rows, std::vector<double>& to) const;

  std::vector<std::size_t> values;
  std::optional<std::size_t> label;
};

std::optional<std::size_t> label_column(const Rows& rows);

/// Turns labels into numbers, with -1 for a blank. If any is not a number, each stands for its
/// place among `classes`, which if empty become the labels found, sorted.
std::vector<double> number_labels(const std::vector<std::string>& labels,
                                  std::vector<std::string>& classes, const std::string& file);

/// Where the targets are values, a blank or a word is refused.
std::string label_text(const Rows& rows, std::size_t column, std::optional<TargetKind> kind);

}  // namespace spiketrace::data

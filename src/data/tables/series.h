#pragma once

#include <string>
#include <vector>

#include "data/tables/roles.h"
#include "data/tables/rows.h"
#include "spiketrace/io/dataset.h"

namespace spiketrace::data {

/// The columns of a time series, which has a row for each step. Where `options` name the inputs,
/// they are found by name. Otherwise every column is one, but for labels, times and indices.
class SeriesColumns {
 public:
  /// `labels` are the columns that labels or targets are read from. Doubts go to `rows.warnings`.
  SeriesColumns(Rows& rows, const DatasetOptions& options,
                const std::vector<std::size_t>& labels = {});

  /// Appends the current row's values.
  void read(const Rows& rows, std::vector<double>& to) const;

  /// In the order of the model's inputs.
  std::vector<std::size_t> values;
  /// The inputs' names, or none if neither the options nor a header give them.
  std::vector<std::string> input_names;
  /// Columns that would be values, had the options named them.
  std::vector<std::string> extra;
  std::vector<Role> roles;
};

/// Puts the names that --columns gives, if any, in place of the header.
void rename_columns(Rows& rows, const RecordingOptions& options);

}  // namespace spiketrace::data

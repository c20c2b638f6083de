#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/tables/rows.h"
#include "data/targets.h"

// Labels in tables, and the numbers that they stand for.
namespace spiketrace::data {

/// Those that the header calls a label, and beside one of them those such as "target2".
std::vector<std::size_t> label_columns(const Rows& rows);
/// Refuses a table that has several.
std::optional<std::size_t> label_column(Rows& rows);
/// For targets that are values: the same, or several such as "target1" or "target_x".
std::vector<std::size_t> target_columns(Rows& rows);

/// Where the targets are values, a blank or a word is refused.
std::string label_text(const Rows& rows, std::size_t column, std::optional<TargetKind> kind);

/// Turns labels into numbers, with -1 for a blank. If any is not a number, each stands for its
/// place among `classes`, which if empty become the labels found, sorted.
std::vector<double> number_labels(const std::vector<std::string>& labels,
                                  std::vector<std::string>& classes, const std::string& file);

/// Warnings of classes that are likely to be slips, such as "REST" beside "rest".
std::vector<std::string> doubt_classes(const std::vector<std::string>& classes,
                                       const std::string& file);

}  // namespace spiketrace::data

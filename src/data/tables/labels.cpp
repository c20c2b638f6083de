#include "data/tables/labels.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/class_names.h"
#include "data/tables/column_names.h"
#include "data/tables/roles.h"
#include "data/tables/text_cells.h"
#include "formats/settings.h"

namespace spiketrace::data {

std::vector<std::size_t> label_columns(const Rows& rows) {
  std::vector<std::size_t> columns;
  if (std::ranges::none_of(rows.names, is_label_name)) return columns;
  for (std::size_t k = 0; k < rows.names.size(); ++k) {
    if (is_label_name(rows.names[k]) || is_numbered_label_name(rows.names[k])) columns.push_back(k);
  }
  return columns;
}

std::optional<std::size_t> label_column(Rows& rows) {
  const std::vector<std::size_t> columns = label_columns(rows);
  if (columns.empty()) return std::nullopt;
  std::vector<std::string> names, alike;
  for (const std::size_t k : columns) names.push_back(rows.headings[k]);
  if (names.size() > 1)
    fail(
        "{} has {} columns of labels or targets ({}), and only one can be learned from there; "
        "rename the others, or leave them out with a _ among the names in --columns",
        rows.file, names.size(), list_briefly(names));
  for (std::size_t k = 0; k < rows.width; ++k) {
    if (k != columns[0] && words_of(rows.names[k])[0] == rows.names[columns[0]])
      alike.push_back(rows.headings[k]);
  }
  if (!alike.empty())
    rows.warnings.push_back(
        fmt::format("{}: only '{}' is learned, and {} is not taken for a label or target",
                    rows.file, names[0], list_briefly(alike)));
  return columns[0];
}

std::vector<std::size_t> target_columns(Rows& rows) {
  const auto is_target = [&](std::size_t k) {
    const std::string word = words_of(rows.names[k])[0];
    return word.starts_with("target") && (is_label_name(word) || is_numbered_label_name(word));
  };
  std::vector<std::size_t> columns = label_columns(rows);
  if (columns.empty()) {
    for (std::size_t k = 0; k < rows.names.size(); ++k) {
      if (is_target(k)) columns.push_back(k);
    }
    return columns;
  }
  if (columns.size() > 1 && std::ranges::all_of(columns, is_target)) return columns;
  return {label_column(rows).value()};
}

std::vector<double> number_labels(const std::vector<std::string>& labels,
                                  std::vector<std::string>& classes, const std::string& file) {
  const auto as_number = [](std::string label) {
    std::ranges::replace(label, ',', '.');
    return label.empty() ? std::optional<double>(kNoLabel) : formats::parse_number(label);
  };
  const auto is_value = [&](const std::string& label) {
    const double number = as_number(label).value_or(0);
    return std::isfinite(number) && number != std::floor(number);  // "Inf" and "nan" may be words.
  };
  const auto missing = std::ranges::find_if(
      labels, [&](const std::string& label) { return label.empty() || !as_number(label); });
  if (classes.empty() && missing != labels.end() && std::ranges::any_of(labels, is_value))
    fail("{}: target {} is '{}', among values with fractions; give a number", file,
         missing - labels.begin() + 1, *missing);
  if (classes.empty() && !std::ranges::all_of(labels, [&](const std::string& label) {
        return as_number(label).has_value();
      })) {
    std::set<std::string> found(labels.begin(), labels.end());
    found.erase("");
    found.erase("-1");
    std::ranges::transform(found, std::back_inserter(classes), class_name);
  }
  std::map<std::string, double> places{{"", kNoLabel}, {"-1", kNoLabel}};
  for (std::size_t k = 0; k < classes.size(); ++k) places[classes[k]] = k;
  std::vector<double> numbers;
  for (const std::string& label : labels) {
    if (!classes.empty() && !places.contains(label)) {
      const std::optional<std::size_t> place = find_class(classes, label);
      if (!place)
        fail("{} has the class '{}', which the model has not; {}", file, class_name(label),
             suggest(class_name(label), classes));
      places[label] = *place;
    }
    numbers.push_back(classes.empty() ? *as_number(label) : places[label]);
  }
  return numbers;
}

std::string label_text(const Rows& rows, std::size_t column, std::optional<TargetKind> kind) {
  if (kind == TargetKind::values) rows.finite(column);
  return rows.text(column);
}

std::vector<std::string> doubt_classes(const std::vector<std::string>& classes,
                                       const std::string& file) {
  std::vector<std::string> warnings;
  std::map<std::string, std::string> spellings;
  for (const std::string& name : classes) {
    const auto [first, is_new] = spellings.emplace(formats::fold_case(name), name);
    if (!is_new)
      warnings.push_back(
          fmt::format("{}: '{}' and '{}' are two classes; if they are one, spell them alike", file,
                      first->second, name));
    if (is_one_of(lower_case(name), {"total", "totals", "subtotal", "grand total"}))
      warnings.push_back(fmt::format(
          "{}: '{}' is a class; if its row only adds up the others, remove it", file, name));
    if (marks_missing_value(name))
      warnings.push_back(fmt::format(
          "{}: '{}' is a class; if it means that there is no label, leave the cell empty", file,
          name));
  }
  return warnings;
}

}  // namespace spiketrace::data

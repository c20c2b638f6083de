#include "data/tables/series.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/class_names.h"
#include "data/tables/column_names.h"
#include "data/targets.h"
#include "formats/settings.h"

namespace spiketrace::data {

std::optional<std::size_t> label_column(const Rows& rows) {
  const auto found = std::ranges::find_if(rows.names, is_label_name);
  return found == rows.names.end() ? std::nullopt
                                   : std::optional<std::size_t>(found - rows.names.begin());
}

SeriesColumns::SeriesColumns(const Rows& rows) : label(label_column(rows)) {
  const std::set<std::string> clocks{"",     "t",        "ts",    "time", "timestamp",
                                     "date", "datetime", "index", "step", "seconds"};
  for (std::size_t k = 0; k < rows.width; ++k) {
    const std::vector<std::string> words = words_of(rows.names.empty() ? "value" : rows.names[k]);
    const bool is_clock =
        clocks.contains(words[0]) &&
        (words.size() == 1 ||
         (words.size() == 2 && (clocks.contains(words[1]) || microseconds_in(words[1]))));
    if (k != label && !is_clock) values.push_back(k);
  }
  if (values.empty())
    fail<FileError>("{} has only the columns {}; add one of values", rows.file, join(rows.names));
}

void SeriesColumns::read(const Rows& rows, std::vector<double>& to) const {
  for (const std::size_t column : values) to.push_back(rows.finite(column));
}

std::vector<double> number_labels(const std::vector<std::string>& labels,
                                  std::vector<std::string>& classes, const std::string& file) {
  const auto as_number = [](std::string label) {
    std::ranges::replace(label, ',', '.');
    return label.empty() ? std::optional<double>(kNoLabel) : formats::parse_number(label);
  };
  const auto is_value = [&](const std::string& label) {
    return std::fmod(as_number(label).value_or(0), 1) != 0;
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

}  // namespace spiketrace::data

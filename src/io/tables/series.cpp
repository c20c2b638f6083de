#include "io/tables/series.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "io/settings.h"
#include "io/targets.h"

namespace spiketrace::io {

std::optional<std::size_t> label_column(const Rows& rows) {
  for (std::size_t k = 0; k < rows.names.size(); ++k) {
    for (const char* name : {"label", "labels", "class", "target"}) {
      if (rows.names[k] == name) return k;
    }
  }
  return std::nullopt;
}

SeriesColumns::SeriesColumns(const Rows& rows) : label(label_column(rows)) {
  const std::set<std::string> clocks{"",     "t",        "ts",    "time", "timestamp",
                                     "date", "datetime", "index", "step", "seconds"};
  for (std::size_t k = 0; k < rows.width; ++k) {
    if (k != label && (rows.names.empty() || !clocks.contains(words_of(rows.names[k])[0])))
      values.push_back(k);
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
    return label.empty() ? std::optional<double>(kNoLabel) : parse_number(label);
  };
  if (classes.empty() && !std::ranges::all_of(labels, [&](const std::string& label) {
        return as_number(label).has_value();
      })) {
    std::set<std::string> found(labels.begin(), labels.end());
    found.erase("");
    classes.assign(found.begin(), found.end());
  }
  std::map<std::string, double> places{{"", kNoLabel}};
  for (std::size_t k = 0; k < classes.size(); ++k) places[classes[k]] = k;
  std::vector<double> numbers;
  for (const std::string& label : labels) {
    if (!classes.empty() && !places.contains(label))
      fail("{} has the class '{}', which the model has not; {}", file, label,
           suggest(label, classes));
    numbers.push_back(classes.empty() ? *as_number(label) : places[label]);
  }
  return numbers;
}

}  // namespace spiketrace::io

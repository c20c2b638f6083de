#include "data/sets/series.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "base/fail.h"
#include "data/encoder.h"
#include "data/tables/event_columns.h"
#include "data/tables/labels.h"
#include "data/tables/series.h"

namespace spiketrace::data {
namespace {

std::unique_ptr<Rows> open_renamed_rows(const std::filesystem::path& path,
                                        const DatasetOptions& options) {
  std::unique_ptr<Rows> rows = open_rows(path);
  rename_columns(*rows, options.recording);
  return rows;
}

[[noreturn]] void refuse_empty_series(const Rows& rows) {
  fail<FileError>("{} has no rows; give one for each step", rows.file);
}

InputFacts facts_of_series(const Rows& rows, const SeriesColumns& columns) {
  const TableRoles table(rows, columns.roles, "step");
  return {.file = rows.file, .roles = table.columns, .notes = {table.note}};
}

/// Refuses a file of a data set whose columns are not those of the first.
void require_same_columns(const Rows& rows, const SeriesColumns& columns, const Rows& first_rows,
                          const SeriesColumns& first) {
  const auto names_of = [](const Rows& table, const SeriesColumns& series) {
    std::vector<std::string> names;
    for (const std::size_t k : series.values) names.push_back(table.shown_name(k));
    names.insert(names.end(), series.extra.begin(), series.extra.end());
    return names;
  };
  const auto has_names = [](const Rows& table) {
    return !table.names.empty() && !table.is_header_doubtful;
  };
  const std::vector<std::string> own = names_of(rows, columns), other = names_of(first_rows, first);
  const bool only_one_has_names = (has_names(rows) && first_rows.names.empty()) ||
                                  (has_names(first_rows) && rows.names.empty());
  if (own.size() != other.size() || columns.values.size() != first.values.size() ||
      only_one_has_names)
    fail("{} has the values {}, and {} has {}; give them the same columns", first_rows.file,
         list_briefly(other), rows.file, list_briefly(own));
}

/// The first file says what the columns are, and the others are matched to it.
class SeriesSource final : public SampleSource {
 public:
  SeriesSource(std::vector<std::filesystem::path> files, DatasetOptions& options,
               const Share& share)
      : files_(std::move(files)),
        first_options_(options),
        first_rows_(open_renamed_rows(files_[0], options)),
        first_(*first_rows_, options) {
    options.input_names = first_.input_names;
    options_ = options;
    if (!needs_range(options.encoding)) return;
    ValueRange range(channels());
    share.on_one_thread().divide(parts(),
                                 [&](std::int64_t part) { range.add(read_table(part).values); });
    range.pool(share);
    range.complete(options.encoding);
    options_.encoding = options.encoding;
    headers_.clear();
  }

  InputFacts facts() const { return facts_of_series(*first_rows_, first_); }
  std::int64_t parts() const override { return std::ssize(files_); }

  Access access() const override { return Access::one_at_a_time; }

  std::vector<std::string> read(std::int64_t part, const Take& take) override {
    const Table table = read_table(part);
    take(part, encode_rows(table.values, channels(), options_.encoding));
    return table.warnings;
  }

 private:
  struct Table {
    std::vector<double> values;
    std::vector<std::string> warnings;
  };

  std::int64_t channels() const { return std::ssize(first_.values); }

  Table read_table(std::int64_t part) {
    const DatasetOptions& options = part == 0 ? first_options_ : options_;
    const std::unique_ptr<Rows> rows = open_renamed_rows(files_[part], options);
    const std::size_t file_warnings = rows->warnings.size();
    const SeriesColumns columns(*rows, options);
    // What is said of a header is said once, however many files have it.
    if (!headers_.insert(rows->headings).second) rows->warnings.resize(file_warnings);
    require_same_columns(*rows, columns, *first_rows_, first_);
    Table table;
    while (rows->next()) columns.read(*rows, table.values);
    if (table.values.empty()) refuse_empty_series(*rows);
    table.warnings = rows->warnings;
    return table;
  }

  std::vector<std::filesystem::path> files_;
  /// As they were given, and with what the first file added.
  DatasetOptions first_options_, options_;
  std::unique_ptr<Rows> first_rows_;
  SeriesColumns first_;
  std::set<std::vector<std::string>> headers_;
};

/// [samples, steps, 1], from the labels of a series' rows. Each row lasts `repeats` steps.
Tensor labels_of_steps(const std::vector<double>& numbers, const Sequences& inputs,
                       std::int64_t repeats) {
  Tensor labels = Tensor::full({inputs.size(), inputs.longest(), 1}, kNoLabel);
  for (std::int64_t i = 0; i < std::ssize(numbers) * repeats; ++i)
    labels.values<double>()[i] = numbers[i / repeats];
  const bool are_whole =
      std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); });
  return are_whole ? Tensor(labels, DType::int64) : labels;
}

void find_range(const std::filesystem::path& path, const SeriesColumns& columns,
                DatasetOptions& options) {
  ValueRange range(std::ssize(columns.values));
  const std::unique_ptr<Rows> rows = open_renamed_rows(path, options);
  std::vector<double> row;
  while (rows->next()) {
    row.clear();
    columns.read(*rows, row);
    range.add(row);
  }
  if (row.empty()) refuse_empty_series(*rows);
  range.complete(options.encoding);
}

}  // namespace

bool holds_series(const std::filesystem::path& path, const DatasetOptions& options) {
  if (const formats::InputFile file(path); file.size() == 0 || !is_table(file)) return false;
  return options.encoding.name || !lists_events(path, options.recording);
}

OpenSamples open_series(const std::vector<std::filesystem::path>& files, DatasetOptions& options,
                        const Share& share) {
  auto source = std::make_unique<SeriesSource>(files, options, share);
  return {source->facts(), std::move(source)};
}

std::optional<LabelledSequences> cut_series(const std::filesystem::path& path,
                                            DatasetOptions& options, std::optional<TargetKind> kind,
                                            const Share& share) {
  constexpr std::int64_t kRowsInSample = 100;
  const std::unique_ptr<Rows> rows = open_renamed_rows(path, options);
  const std::optional<std::size_t> label = label_column(*rows);
  if (!label) return std::nullopt;
  const SeriesColumns columns(*rows, options, {*label});
  options.input_names = columns.input_names;
  if (needs_range(options.encoding)) find_range(path, columns, options);

  const std::int64_t channels = std::ssize(columns.values);
  const std::int64_t window = options.binning.steps.value_or(kRowsInSample);
  Sequences inputs(facts_of_series(*rows, columns), share.memory);
  std::vector<std::string> labels;
  std::vector<double> values;
  while (rows->next()) {
    columns.read(*rows, values);
    labels.push_back(label_text(*rows, *label, kind));
    if (std::ssize(labels) % window == 0)
      inputs.add(encode_rows(std::exchange(values, {}), channels, options.encoding));
  }
  if (labels.empty()) refuse_empty_series(*rows);
  if (!values.empty()) inputs.add(encode_rows(values, channels, options.encoding));
  inputs.warnings = rows->warnings;
  const Tensor numbers =
      labels_of_steps(number_labels(labels, options.classes, path.string()), inputs,
                      Encoder(options.encoding, channels).steps_in_row());
  return LabelledSequences{std::move(inputs), numbers};
}

}  // namespace spiketrace::data

#include "data/tables/labels_file.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <regex>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/class_names.h"
#include "data/tables/column_names.h"
#include "data/tables/labels.h"
#include "data/tables/series.h"
#include "data/tables/text_cells.h"
#include "formats/npy.h"

namespace spiketrace::data {
namespace {

constexpr std::size_t kLongestHeading = 200;

/// The columns that the header calls labels. Several must all be targets.
std::vector<std::size_t> named_label_columns(Rows& rows) {
  std::vector<std::size_t> columns = label_columns(rows);
  std::vector<std::string> names;
  for (const std::size_t k : columns) names.push_back(rows.headings[k]);
  const auto is_target = [&](std::size_t k) { return rows.names[k].starts_with("target"); };
  if (columns.size() > 1 && !std::ranges::all_of(columns, is_target))
    fail("{} has {} columns of labels ({}); keep one, or call them all 'target' if they are values",
         rows.file, names.size(), list_briefly(names));
  if (columns.size() != 1 || !is_target(columns[0])) return columns;
  columns.clear();
  for (std::size_t k = 0; k < rows.width; ++k) {
    const bool is_alike = words_of(rows.names[k])[0] == "target";
    const std::vector<std::string> cells = is_alike ? rows.peek(k) : std::vector<std::string>();
    if (is_label_name(rows.names[k]) || (!cells.empty() && cell_number(cells[0])))
      columns.push_back(k);
  }
  return columns;
}

/// Whether the table is one column of classes' names, whatever it is called.
bool lists_words(Rows& rows) {
  const auto is_word = [](const std::string& cell) { return !cell_number(cell); };
  return rows.width == 1 && std::ranges::all_of(rows.peek(0), is_word);
}

/// Nothing but their number tells a list of words from one under a header such as "species".
void drop_header(std::vector<std::string>& labels, Rows& rows, std::int64_t samples) {
  if (!rows.names.empty() || std::ssize(labels) != samples + 1 ||
      std::ranges::count(labels, labels[0]) > 1)
    return;
  rows.warnings.push_back(fmt::format(
      "{} has one row more than there are samples, so '{}' is taken for its header; call that "
      "'label' to say so",
      rows.file, class_name(labels[0])));
  rows.set_header({labels[0]});
  labels.erase(labels.begin());
}

/// The atom "sum(0, S)" is matched by a heading such as "sum(0,_)" or "Sum 0". If there is none for
/// some atom, the columns are `in_order`.
std::vector<std::size_t> columns_of_atoms(
    Rows& rows, const std::vector<std::string>& atoms,
    const std::function<std::vector<std::size_t>()>& in_order) {
  static const std::regex kNoPartOfName(R"([(,]\s*[A-Z_]\w*|[^A-Za-z0-9])");
  const auto key_of = [](const std::string& name) {
    return lower_case(std::regex_replace(name.substr(0, kLongestHeading), kNoPartOfName, ""));
  };
  std::vector<std::size_t> named;
  for (const std::string& atom : atoms)
    named.push_back(std::ranges::find(rows.headings, key_of(atom), key_of) - rows.headings.begin());
  const auto is_matched = [&](std::size_t column) {
    return column < rows.headings.size() && std::ranges::count(named, column) == 1;
  };
  if (std::ranges::all_of(named, is_matched)) return named;

  const std::vector<std::size_t> columns = in_order();
  const std::string mismatch = fmt::format("{} has the header {}, and the atoms are {}", rows.file,
                                           list_briefly(rows.headings), list_briefly(atoms));
  for (std::size_t k = 0; k < named.size(); ++k) {
    if (is_matched(named[k]) && (k >= columns.size() || columns[k] != named[k]))
      fail("{}; name every column after its atom", mismatch);
  }
  rows.warnings.push_back(mismatch + ", so the columns are taken in that order");
  return columns;
}

Tensor read_target_columns(Rows& rows, const std::vector<std::size_t>& columns) {
  std::vector<double> values;
  while (rows.next()) {
    for (const std::size_t column : columns) values.push_back(rows.finite(column));
  }
  const std::int64_t width = std::ssize(columns), count = std::ssize(values) / width;
  return Tensor::from(width == 1 ? Dims{count} : Dims{count, width}, values);
}

}  // namespace

Tensor read_labels_file(const std::filesystem::path& path, Sequences& inputs,
                        std::vector<std::string>& classes, std::optional<TargetKind> kind,
                        const std::optional<LabelledGroups>& groups) {
  if (const formats::InputFile file(path);
      formats::is_npy(file) || !is_table(file) || file.size() == 0)
    return formats::NpyFile(path).read();
  const std::unique_ptr<Rows> rows = open_rows(path, TextKind::labels);
  if (std::ranges::any_of(rows->names,
                          [](const std::string& name) { return name.starts_with("starttime"); }))
    fail<FileError>(
        "{} labels intervals of a recording, but {} is not one recording of events; name the "
        "recording, or give a label for each sample",
        rows->file, inputs.file);
  std::vector<std::size_t> columns = named_label_columns(*rows);
  if (columns.empty() && lists_words(*rows)) columns = {0};
  Tensor array;
  if (columns.size() == 1) {
    std::vector<std::string> labels;
    while (rows->next()) labels.push_back(label_text(*rows, columns[0], kind));
    drop_header(labels, *rows, groups ? groups->count : inputs.size());
    array = Tensor::from({std::ssize(labels)}, number_labels(labels, classes, rows->file));
  } else {
    const auto in_order = [&] {
      return columns.empty() ? SeriesColumns(*rows, {}).values : columns;
    };
    const bool has_names = groups && groups->atoms.size() > 1 && !rows->headings.empty();
    columns = has_names ? columns_of_atoms(*rows, groups->atoms, in_order) : in_order();
    array = read_target_columns(*rows, columns);
  }
  std::vector<Role> roles(rows->width, Role::left_out);
  for (const std::size_t column : columns) roles[column] = Role::label;
  if (rows->width > 1)
    inputs.notes.push_back(TableRoles(*rows, roles, groups ? "group" : "sample").note);
  std::ranges::copy(rows->warnings, std::back_inserter(inputs.warnings));
  return array;
}

}  // namespace spiketrace::data

// The ways in which people keep spikes in MATLAB, as variables or within structs:
//
//   vectors       x, y, p and ts, as Orchard's and AedatTools' importers give; or times and ids
//   a matrix      with a row, or a column, for each event
//   trains        a cell array with each unit's times, or a struct array with a field of them

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/candidates.h"
#include "data/recordings/decoder.h"
#include "data/recordings/spike_trains.h"
#include "data/tables/column_names.h"
#include "data/tables/roles.h"
#include "formats/mat_file.h"

namespace spiketrace::data {
namespace {

using formats::MatValue;

bool is_mat_vector(const MatValue& value) {
  return value.kind == MatValue::Kind::numbers && value.is_vector();
}

bool names_spike_train(const std::string& written) {
  const std::string name = lower_case(written);
  return is_event_time_name(name) || names_spike_time(name) ||
         is_one_of(join(words_of(name), ""), {"spikes", "spiketrain", "spiketrains"});
}

using MatLists = std::map<std::string, std::vector<MatValue>>;

/// The name of a list that gives a channel or a pixel for each of these times. Then they are more
/// likely trials than units.
std::optional<std::string> column_beside(const std::vector<MatValue>& times,
                                         const MatLists& lists) {
  if (std::ranges::all_of(times, [](const MatValue& one) { return one.size() <= 1; }))
    return std::nullopt;
  for (const auto& [name, values] : lists) {
    if (names_event_column(name) && !names_spike_train(name) &&
        std::ranges::equal(times, values, {}, &MatValue::size, &MatValue::size))
      return name;
  }
  return std::nullopt;
}

/// In a table of two columns, times that have fractions tell which is which.
std::vector<std::string> name_two_columns(const ColumnTable& table) {
  std::vector<std::int64_t> room;
  for (std::int64_t row = 0; row < table.rows; row += std::ssize(room)) {
    const formats::Numbers first = table.read(0, row);
    room.resize(std::min<std::int64_t>(first.count, kEventsAtOnce));
    if (!first.copy_whole_to(room)) return {"t", "channel"};
    if (!table.read(1, row).copy_whole_to(room)) return {"channel", "t"};
  }
  return {};
}

/// Whether some list falls somewhere, and none rises as times do. Short ones tell nothing.
bool none_rises(const std::vector<formats::ColumnReader>& lists, const Dims& counts) {
  constexpr std::int64_t kEnough = 4;
  bool has_fallen = false;
  for (std::size_t k = 0; k < lists.size(); ++k) {
    if (counts[k] < kEnough) continue;
    const formats::Numbers first = lists[k](0, 0);
    if (first.count < kEnough) continue;
    std::vector<double> numbers(std::min(first.count, counts[k]));
    first.copy_to(numbers);
    const bool is_sorted = std::ranges::is_sorted(numbers);
    // A row of a raster may rise too, if it is silent up to its end.
    if (is_sorted && numbers[0] != numbers[1]) return false;
    has_fallen |= !is_sorted;
  }
  return has_fallen;
}

/// Its candidates refer to it, and the decoders that they open do not.
class MatSearch {
 public:
  MatSearch(const std::filesystem::path& path, RecordingOptions options)
      : file_(path.string()), options_(std::move(options)), variables_(formats::read_mat(path)) {
    search_fields(variables_, "");
  }

  std::unique_ptr<Decoder> open() {
    if (options_.variable) {
      const std::vector<std::string> paths = split(*options_.variable, ',');
      if (paths.size() > 1) return open_named_vectors(paths);
      keep_only(*options_.variable);
    }
    if (candidates_.empty())
      fail<FileError>(
          "{} has no events that can be told among {}; save vectors x, y, p and t, or times and "
          "ids, or a cell array with each unit's times, or name the vectors with --variable",
          file_, contents_.empty() ? "its variables" : list_briefly(contents_));
    return open_clearest(std::move(candidates_), file_);
  }

 private:
  using Evidence = Candidate::Evidence;

  void search_fields(std::span<const MatValue> fields, const std::string& parent) {
    const auto path_of = [&](const std::string& name) {
      return parent.empty() ? name : parent + "." + name;
    };
    std::vector<NamedVector> vectors;
    MatLists cell_arrays;
    for (const MatValue& value : fields) {
      const std::string& name = value.name;
      const std::string path = path_of(name);
      const MatValue::Kind kind = value.kind;
      if (kind == MatValue::Kind::structs && value.size() == 1) {
        search_fields(value.fields(0), path);
        continue;
      }
      contents_.push_back(fmt::format("{} {}", path, to_string(value.dims)));
      if (is_mat_vector(value)) {
        vectors.push_back({path, name, value.size(), value.entries()});
        vectors_.emplace(path, vectors.back());
        if (path == options_.variable || names_spike_time(lower_case(name)))
          add_trains({value}, path, Evidence::shape, {});
      } else if (kind == MatValue::Kind::numbers) {
        consider_matrix(value, path);
      } else if (kind == MatValue::Kind::cells && value.is_vector()) {
        cell_arrays[name] = value.parts;
      } else if (kind == MatValue::Kind::structs && value.is_vector()) {
        consider_structs(value, path);
      }
    }
    for (const auto& [name, cells] : cell_arrays) {
      add_trains(cells, path_of(name),
                 names_spike_train(name) ? Evidence::named_spikes : Evidence::shape, cell_arrays);
    }
    const OpenTable opens = [this](ColumnTable table) { return open_table(std::move(table)); };
    for (Candidate& one : vector_candidates(vectors, parent, file_, opens))
      candidates_.push_back(std::move(one));
  }

  void consider_structs(const MatValue& structs, const std::string& path) {
    MatLists fields;
    for (std::int64_t k = 0; k < structs.size(); ++k) {
      for (const MatValue& field : structs.fields(k)) fields[field.name].push_back(field);
    }
    for (const auto& [name, values] : fields) {
      if (names_spike_train(name) || path + "." + name == options_.variable)
        add_trains(values, path + "." + name, Evidence::named_spikes, fields);
    }
  }

  /// `beside` are the other cell arrays of its struct, or the other fields of its structs.
  void add_trains(const std::vector<MatValue>& units, const std::string& path, Evidence evidence,
                  const MatLists& beside) {
    if (units.empty() || !std::ranges::all_of(units, is_mat_vector)) return;
    const std::optional<std::string> column = column_beside(units, beside);
    candidates_.push_back({path, evidence, [=, this] {
                             if (column && path != options_.variable)
                               fail(
                                   "{}: '{}' has '{}' beside it, with a value for each time, so "
                                   "its entries may be whole recordings; save each in a file of "
                                   "its own, or if each is a unit, say so with --variable {}",
                                   file_, path, *column, path);
                             return open_trains(units, path);
                           }});
  }

  std::unique_ptr<Decoder> open_trains(const std::vector<MatValue>& units,
                                       const std::string& path) const {
    SpikeTrains trains{.file = file_, .format = "MATLAB, " + path};
    std::vector<formats::ColumnReader> readers;
    for (const MatValue& unit : units) {
      trains.counts.push_back(unit.size());
      readers.push_back(unit.entries());
    }
    if (path != options_.variable && none_rises(readers, trains.counts))
      fail(
          "{}: the entries of '{}' do not rise, so they may be rasters or waveforms; if they are "
          "times, say so with --variable {}",
          file_, path, path);
    const std::string ending = path.substr(path.rfind('_') + 1);
    if (ending != path && microseconds_in(ending)) trains.time_unit = ending;
    trains.read = [all = std::move(readers)](std::size_t unit, std::int64_t spike) {
      return all[unit](0, spike);
    };
    return open_spike_trains(std::move(trains), options_);
  }

  void consider_matrix(const MatValue& matrix, const std::string& path) {
    constexpr std::int64_t kWidest = 8;
    constexpr std::int64_t kWidestChosen = 256;
    const Dims& dims = matrix.dims;
    if (dims.size() != 2 ||
        std::ranges::min(dims) > (path == options_.variable ? kWidestChosen : kWidest))
      return;
    const auto is_width = [&](std::int64_t size) {
      return options_.columns ? size == std::ssize(split(*options_.columns, ','))
                              : size == 2 || size == 4;
    };
    const bool is_upright = is_width(dims[1]) || (!is_width(dims[0]) && dims[1] <= dims[0]);
    ColumnTable table{.file = file_,
                      .format = path,
                      .width = static_cast<std::size_t>(dims[is_upright ? 1 : 0]),
                      .rows = dims[is_upright ? 0 : 1]};
    candidates_.push_back({path, Evidence::shape, [table, is_upright, &matrix, this]() mutable {
                             table.read = matrix.columns(is_upright);
                             if (table.width == 2) table.names = name_two_columns(table);
                             return open_table(table);
                           }});
  }

  std::unique_ptr<Decoder> open_table(ColumnTable table) const {
    table.format = "MATLAB, " + table.format;
    return open_columns(std::move(table), options_);
  }

  std::unique_ptr<Decoder> open_named_vectors(const std::vector<std::string>& paths) const {
    std::vector<NamedVector> chosen;
    for (const std::string& path : paths) {
      if (!vectors_.contains(path)) refuse_variable("vector", path);
      chosen.push_back(vectors_.at(path));
    }
    return open_table(table_of_vectors(std::move(chosen), file_));
  }

  /// Keeps the candidate of that name, or else those within the struct of that name.
  void keep_only(const std::string& path) {
    const bool is_named = std::ranges::count(candidates_, path, &Candidate::name) > 0;
    std::erase_if(candidates_, [&](const Candidate& one) {
      return is_named ? one.name != path : !one.name.starts_with(path + ".");
    });
    if (candidates_.empty()) refuse_variable("events in", path);
  }

  [[noreturn]] void refuse_variable(const char* what, const std::string& path) const {
    fail("{} has no {} '{}'; give --variable another of {}", file_, what, path,
         list_briefly(contents_));
  }

  std::string file_;
  RecordingOptions options_;
  std::vector<MatValue> variables_;
  std::vector<Candidate> candidates_;
  /// By their paths.
  std::map<std::string, NamedVector> vectors_;
  /// The path and shape of each array, for messages.
  std::vector<std::string> contents_;
};

}  // namespace

std::unique_ptr<Decoder> open_mat(const std::filesystem::path& path,
                                  const RecordingOptions& options) {
  return MatSearch(path, options).open();
}

}  // namespace spiketrace::data

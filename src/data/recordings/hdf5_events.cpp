// Every camera data set has its own layout of HDF5, so the events are sought by their names:
//
//   DSEC, VECtor, TUM-VIE    events/{t,x,y,p}, and t_offset beside that group
//   M3ED                     prophesee/left/{t,x,y,p}, with calib/resolution
//   Prophesee                CD/events, which are records; the file's attribute "geometry"
//   MVSEC                    davis/left/events, a matrix of x, y, seconds, and a polarity of ±1

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/candidates.h"
#include "data/recordings/decoder.h"
#include "formats/hdf5_table.h"

namespace spiketrace::data {
namespace {

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::string path_in(const std::string& group, const std::string& name) {
  return group.empty() ? name : group + "/" + name;
}

/// Its candidates refer to it, and the decoders that they open do not.
class Hdf5Search {
 public:
  Hdf5Search(formats::Hdf5File file, RecordingOptions options)
      : file_(std::move(file)), options_(std::move(options)) {}

  std::vector<Candidate> everywhere() {
    search_group("", 0);
    return std::move(candidates_);
  }

  std::vector<Candidate> at(const std::string& variable) {
    std::vector<std::string> paths = split(variable, ',');
    for (std::string& path : paths) {
      path.erase(0, path.find_first_not_of("/ "));
      path.erase(path.find_last_not_of("/ ") + 1);
      if (!path.empty() && !file_.has(path))
        fail("{} has no '{}'; give --variable the path of a group or an array", file_.name(), path);
    }
    if (paths.size() > 1) {
      std::vector<NamedVector> vectors;
      for (const std::string& path : paths) vectors.push_back(vector_at(path));
      candidates_.push_back({variable, Candidate::Evidence::named_pixels, [=, this] {
                               return open(table_of_vectors(vectors, file_.name()),
                                           parent_of(paths[0]));
                             }});
    } else if (file_.is_array(paths[0])) {
      consider_table(paths[0], true);
    } else {
      search_group(paths[0], 0);
    }
    return std::move(candidates_);
  }

 private:
  void search_group(const std::string& group, int depth) {
    // Groups may hold one another in a circle.
    constexpr int kDeepest = 4;
    constexpr int kMostGroups = 1000;
    if (depth > kDeepest || ++groups_ > kMostGroups) return;
    std::vector<NamedVector> vectors;
    for (const std::string& name : file_.members(group.empty() ? "/" : group)) {
      const std::string path = path_in(group, name);
      if (file_.is_group(path)) search_group(path, depth + 1);
      if (lower_case(name).ends_with("events") && file_.is_array(path)) consider_table(path, false);
      if (names_event_column(name) && file_.is_array(path) &&
          formats::Hdf5Table(file_, path).width() == 1)
        vectors.push_back(vector_at(path));
    }
    const OpenTable opens = [=, this](ColumnTable table) { return open(std::move(table), group); };
    for (Candidate& one : vector_candidates(vectors, group, file_.name(), opens))
      candidates_.push_back(std::move(one));
  }

  NamedVector vector_at(const std::string& path) const {
    const formats::Hdf5Table list(file_, path);
    if (list.width() != 1)
      fail("'{}' in {} is no list of numbers; give --variable others", path, file_.name());
    return {path, path.substr(path.rfind('/') + 1), list.rows(), formats::Hdf5Table::reader(list)};
  }

  void consider_table(const std::string& path, bool is_chosen) {
    const formats::Hdf5Table array(file_, path);
    ColumnTable table{.file = file_.name(),
                      .format = path,
                      .width = array.width(),
                      .rows = array.rows(),
                      .names = array.names(),
                      .read = formats::Hdf5Table::reader(array)};
    if (path.starts_with("davis/") && table.names.empty() && table.width == 4) {
      table.names = {"x", "y", "t", "p"};
      table.time_unit = "s";
    }
    // Prophesee's triggers are records too, with a time and an id.
    const bool has_pixels = table.width >= 4 && std::ranges::any_of(table.names, [](auto& name) {
                              return lower_case(name) == "x";
                            });
    const bool is_matrix = table.names.empty() && table.width == 4;
    if (!has_pixels && !is_matrix && !(is_chosen && table.width > 1)) return;
    candidates_.push_back(
        {path, has_pixels ? Candidate::Evidence::named_pixels : Candidate::Evidence::shape,
         [=, this] { return open(table, parent_of(path)); }});
  }

  /// `group` holds the columns, and perhaps what more the layout says of them.
  std::unique_ptr<Decoder> open(ColumnTable table, const std::string& group) const {
    const auto has_beside = [&](const char* name) {
      return file_.has(path_in(group, name)) || file_.has(path_in(parent_of(group), name));
    };
    const bool is_prophesee = group == "CD";
    if (!table.time_unit && (is_prophesee || has_beside("t_offset") || has_beside("ms_to_idx") ||
                             has_beside("ms_map_idx")))
      table.time_unit = "us";
    for (const std::string& holder : {parent_of(group), group}) {
      if (const std::string path = path_in(holder, "t_offset"); file_.has(path))
        table.time_offset = whole_numbers(path, 1)[0];
    }
    const bool has_offset = table.time_offset != 0;
    table.format = "HDF5, " + table.format;
    std::unique_ptr<Decoder> decoder = open_columns(std::move(table), options_);
    decoder->info.has_camera_clock = is_prophesee || has_offset;
    if (!decoder->info.has_one_axis) decoder->info.sensor = sensor_of(group);
    return decoder;
  }

  std::optional<Sensor> sensor_of(const std::string& group) const {
    if (const std::string path = path_in(group, "calib/resolution"); file_.has(path)) {
      const std::vector<std::int64_t> size = whole_numbers(path, 2);
      return checked_sensor(size[0], size[1], file_.name());
    }
    const std::string geometry = file_.text_attribute("geometry").value_or("");
    return checked_sensor(number_after(geometry, ""), number_after(geometry, "x"), file_.name());
  }

  std::vector<std::int64_t> whole_numbers(const std::string& path, std::int64_t count) const {
    formats::Hdf5Table array(file_, path);
    std::vector<std::int64_t> numbers(count);
    if (array.width() != 1 || array.rows() != count || !array.read(0, 0).copy_whole_to(numbers))
      fail<FileError>("'{}' in {} should hold {} whole number{}; mend it", path, file_.name(),
                      count, count == 1 ? "" : "s");
    return numbers;
  }

  formats::Hdf5File file_;
  RecordingOptions options_;
  std::vector<Candidate> candidates_;
  int groups_ = 0;
};

}  // namespace

bool has_hdf5_events(const formats::Hdf5File& file) {
  return !file.has("spikes/units") && !Hdf5Search(file, {}).everywhere().empty();
}

std::unique_ptr<Decoder> open_hdf5_events(const formats::Hdf5File& file,
                                          const RecordingOptions& options) {
  Hdf5Search search(file, options);
  std::vector<Candidate> candidates =
      options.variable ? search.at(*options.variable) : search.everywhere();
  if (candidates.empty())
    fail("{} has no events in '{}'; give --variable a group with t, x, y and p, or a table",
         file.name(), options.variable.value_or("/"));
  return open_clearest(std::move(candidates), file.name());
}

}  // namespace spiketrace::data

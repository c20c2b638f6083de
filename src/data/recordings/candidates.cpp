#include "data/recordings/candidates.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/column_names.h"
#include "data/tables/roles.h"

namespace spiketrace::data {
namespace {

/// 't', 'x', 'y', 'p', 'c' for a channel, or 0. It is stricter than a header is, since "t_offset"
/// and "x_size" stand beside the columns.
char role_of_vector(const std::string& written) {
  const std::string name = lower_case(written);
  const std::vector<std::string> words = words_of(name);
  const bool is_plain = words.size() == 1 || (words.size() == 2 && microseconds_in(words[1]));
  if (names_spike_time(name) || (is_plain && is_event_time_name(words[0]))) return 't';
  if (names_spike_source(name) || is_one_of(name, {"i", "id", "ids", "address", "addr"}))
    return 'c';
  return words.size() == 1 ? pixel_role(name) : 0;
}

std::string paths_of(const std::vector<NamedVector>& vectors) {
  std::vector<std::string> paths;
  for (const NamedVector& vector : vectors) paths.push_back(vector.path);
  return join(paths, ",");
}

}  // namespace

std::unique_ptr<Decoder> open_clearest(std::vector<Candidate> candidates, const std::string& file) {
  const Candidate::Evidence best = std::ranges::max(candidates, {}, &Candidate::evidence).evidence;
  std::erase_if(candidates, [&](const Candidate& one) { return one.evidence != best; });
  if (candidates.size() == 1) return candidates[0].open();
  std::vector<std::string> names;
  for (const Candidate& one : candidates) names.push_back(fmt::format("'{}'", one.name));
  fail("{} may have its events in any of {}; choose one with --variable", file,
       list_briefly(names));
}

bool names_event_column(const std::string& name) { return role_of_vector(name) != 0; }

std::vector<Candidate> vector_candidates(const std::vector<NamedVector>& vectors,
                                         const std::string& parent, const std::string& file,
                                         const OpenTable& open) {
  constexpr std::size_t kMostInRole = 4;
  std::map<char, std::vector<NamedVector>> in_role;
  for (const NamedVector& vector : vectors) {
    std::vector<NamedVector>& alike = in_role[role_of_vector(vector.name)];
    if (alike.size() < kMostInRole) alike.push_back(vector);
  }
  const bool has_pixels = in_role.contains('x') && in_role.contains('y') && in_role.contains('p');
  std::vector<std::vector<NamedVector>> tables{{}};
  for (const char role : std::string(has_pixels ? "txyp" : "tc")) {
    std::vector<std::vector<NamedVector>> wider;
    for (const std::vector<NamedVector>& table : tables) {
      for (const NamedVector& vector : in_role[role]) {
        // Beside the spikes' own ids there is often a shorter list, of the units.
        if (role != 'c' || vector.length == table[0].length)
          wider.emplace_back(table).push_back(vector);
      }
    }
    tables = std::move(wider);
  }
  std::vector<Candidate> candidates;
  for (const std::vector<NamedVector>& table : tables) {
    candidates.push_back(
        {tables.size() == 1 && !parent.empty() ? parent : paths_of(table),
         has_pixels ? Candidate::Evidence::named_pixels : Candidate::Evidence::named_spikes,
         [=] { return open(table_of_vectors(table, file)); }});
  }
  return candidates;
}

ColumnTable table_of_vectors(std::vector<NamedVector> vectors, const std::string& file) {
  if (vectors.size() != 2 && vectors.size() != 4)
    fail("--variable names {} vectors; give those of t and channel, or of t, x, y and p",
         vectors.size());
  for (const NamedVector& vector : vectors) {
    if (vector.length != vectors[0].length)
      fail<FileError>("{}: '{}' has {} numbers, and '{}' has {}; give each one for every event",
                      file, vectors[0].path, vectors[0].length, vector.path, vector.length);
  }
  ColumnTable table{.file = file,
                    .format = paths_of(vectors),
                    .width = vectors.size(),
                    .rows = vectors[0].length,
                    .names = {"t", vectors.size() == 2 ? "channel" : "x", "y", "p"}};
  table.names.resize(table.width);
  if (const std::string unit = words_of(lower_case(vectors[0].name)).back(); microseconds_in(unit))
    table.time_unit = unit;
  table.read = [columns = std::move(vectors)](std::size_t column, std::int64_t row) {
    return columns[column].read(0, row);
  };
  return table;
}

}  // namespace spiketrace::data

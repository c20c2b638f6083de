#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "data/recordings/column_table.h"
#include "data/recordings/decoder.h"

// A .mat or HDF5 file is a tree of named arrays, and says nothing of where its events are. Its
// reader lists each part that could hold them, and the one that says so most clearly is read.
namespace spiketrace::data {

struct Candidate {
  /// From the weakest to the strongest.
  enum class Evidence : std::uint8_t { shape, named_spikes, named_pixels };

  /// What `--variable` would call it.
  std::string name;
  Evidence evidence;
  std::function<std::unique_ptr<Decoder>()> open;
};

/// Refuses a tie, and so guesses nothing. There must be at least one.
std::unique_ptr<Decoder> open_clearest(std::vector<Candidate> candidates, const std::string& file);

/// A list of numbers, which may be one column of the events.
struct NamedVector {
  /// From the root, and within its struct or group.
  std::string path, name;
  std::int64_t length = 0;
  /// Of its one column.
  formats::ColumnReader read;
};

/// Whether a vector with this name may be a column.
bool names_event_column(const std::string& name);

using OpenTable = std::function<std::unique_ptr<Decoder>(ColumnTable)>;

/// Each way in which the vectors of one struct or group, called `parent`, name events.
std::vector<Candidate> vector_candidates(const std::vector<NamedVector>& vectors,
                                         const std::string& parent, const std::string& file,
                                         const OpenTable& open);

/// Vectors side by side, taken for t and channel, or for t, x, y and p.
ColumnTable table_of_vectors(std::vector<NamedVector> vectors, const std::string& file);

}  // namespace spiketrace::data

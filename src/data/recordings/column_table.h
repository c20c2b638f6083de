#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/recordings/decoder.h"
#include "formats/numbers.h"

namespace spiketrace::data {

/// Events that are stored as columns of numbers, as in HDF5 and .mat files.
struct ColumnTable {
  /// What messages call it.
  std::string file;
  std::string format;
  std::size_t width = 0;
  std::int64_t rows = 0;
  /// As in a text's header. Empty if the columns have none.
  std::vector<std::string> names;
  formats::ColumnReader read;

  /// Where the format fixes it.
  std::optional<std::string> time_unit;
  /// In that unit, to be added to every time.
  std::int64_t time_offset = 0;
};

/// Reads it by the rules for any table of events, with `options` for what it leaves open.
std::unique_ptr<Decoder> open_columns(ColumnTable table, RecordingOptions options);

}  // namespace spiketrace::data

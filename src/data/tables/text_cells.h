#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/csv.h"

// The cells of one line of a text table, and what kind of thing each holds.
namespace spiketrace::data {

std::string_view trimmed(std::string_view text, std::string_view padding);

/// Empty cells at the end are dropped. A row is one line, so that a stray quote can neither swallow
/// other rows nor hold up a live stream.
void cut_cells(std::string_view line, char separator, formats::CsvRow& cells);
/// How many cells the line has, with the empty ones that `cut_cells` dropped from `cells`.
std::size_t written_width(std::string_view line, char separator, const formats::CsvRow& cells);

/// A cell's text with no blank or quote at either end, which takes no copy.
std::string_view bare(const formats::CsvCell& cell);
/// The same, with a doubled quote as one.
std::string cell_text(const formats::CsvCell& cell);

/// A comma that is left in a cell is a decimal one.
std::optional<double> cell_number(std::string_view cell);
/// Such as "2024-01-02", "02.01.2024" or "10:00:01".
bool is_date_or_time(std::string_view cell);
/// What programs write in place of a value, such as "NA".
bool marks_missing_value(std::string_view cell);

bool is_comment(std::string_view line);

}  // namespace spiketrace::data

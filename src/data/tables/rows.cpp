#include "data/tables/rows.h"

#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "formats/byte_stream.h"
#include "formats/npy.h"

namespace spiketrace::data {

double Rows::finite(std::size_t column) const {
  const std::optional<double> found = number(column);
  if (!found || !std::isfinite(*found))
    fail<FileError>("{}: column {} holds '{}'; give a finite number", place(), column + 1,
                    text(column).substr(0, 40));
  return *found;
}

void Rows::set_header(const std::vector<std::string>& written) {
  headings.clear();
  names.clear();
  for (const std::string& heading : written) {
    headings.push_back(formats::escape_stray_bytes(heading));
    names.push_back(lower_case(heading));
  }
}

std::string Rows::shown_name(std::size_t column) const {
  const bool has_name = !headings.empty() && !headings[column].empty();
  return has_name ? headings[column] : fmt::format("column {}", column + 1);
}

bool is_table(const formats::InputFile& file) {
  if (formats::is_npy(file) || formats::is_npz(file)) return true;
  const std::string head = file.head(4096);
  const auto has = [&](const char* line) { return head.find(line) != std::string::npos; };
  // A camera's header is text too, and may be all that is left of a file.
  const bool is_raw = head.starts_with('%') && (has("% evt ") || has("% format EVT"));
  return formats::begins_text(head) && !head.starts_with("#!AER-DAT") && !is_raw;
}

std::unique_ptr<Rows> open_rows(const std::filesystem::path& path, TextKind kind) {
  const auto bytes = std::make_shared<formats::ByteStream>(path);
  if (const formats::InputFile file(path); formats::is_npy(file) || formats::is_npz(file))
    return open_array_rows(path);
  return open_text_rows(
      path.string(),
      [bytes](std::span<char> room) {
        return bytes->take(room.size()).copy(room.data(), room.size());
      },
      kind);
}

}  // namespace spiketrace::data

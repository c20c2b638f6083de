#include "formats/tables/rows.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/fail.h"
#include "formats/byte_stream.h"
#include "formats/npy.h"

namespace spiketrace::formats {

double Rows::finite(std::size_t column) const {
  const std::optional<double> found = number(column);
  if (!found || !std::isfinite(*found))
    fail<FileError>("{}: column {} holds '{}'; give a finite number", place(), column + 1,
                    text(column).substr(0, 40));
  return *found;
}

bool is_table(const InputFile& file) {
  if (is_npy(file) || is_npz(file)) return true;
  const std::string head = file.head(4096);
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) return true;
  const auto has = [&](const char* line) { return head.find(line) != std::string::npos; };
  // A camera's header is text too, and may be all that is left of a file.
  const bool is_raw = head.starts_with('%') && (has("% evt ") || has("% format EVT"));
  return is_text(head) && !head.starts_with("#!AER-DAT") && !is_raw;
}

std::unique_ptr<Rows> open_rows(const std::filesystem::path& path) {
  constexpr std::size_t kLookahead = 64;
  const auto bytes = std::make_shared<ByteStream>(path);
  if (const InputFile file(path); is_npy(file) || is_npz(file)) return open_array_rows(path);
  return open_text_rows(
      path.string(),
      [bytes](std::span<char> room) {
        return bytes->take(room.size()).copy(room.data(), room.size());
      },
      kLookahead);
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0 || letter >= 0x80) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, word) > 0;
}

std::optional<double> microseconds_in(const std::string& unit) {
  if (is_one_of(unit, {"s", "sec", "secs", "second", "seconds"})) return 1e6;
  if (is_one_of(unit, {"ms", "msec", "milliseconds"})) return 1e3;
  if (is_one_of(unit, {"us", "µs", "μs", "\xb5s", "usec", "microseconds"})) return 1;
  if (is_one_of(unit, {"ns", "nsec", "nanoseconds"})) return 1e-3;
  return std::nullopt;
}

bool is_label_name(const std::string& name) {
  return is_one_of(name, {"label", "labels", "class", "target", "targets"});
}

}  // namespace spiketrace::formats

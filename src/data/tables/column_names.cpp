#include "data/tables/column_names.h"

#include <algorithm>
#include <cctype>

namespace spiketrace::data {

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
  // The micro sign, the Greek letter, and the micro sign of Latin-1 and Windows-1252.
  if (is_one_of(unit, {"us", "µs", "μs", "\xb5s", "usec", "microseconds"})) return 1;
  if (is_one_of(unit, {"ns", "nsec", "nanoseconds"})) return 1e-3;
  return std::nullopt;
}

bool is_event_time_name(const std::string& word) {
  return is_one_of(
      word, {"t", "ts", "time", "times", "timestamp", "timestamps", "seconds", "microseconds"});
}

bool is_label_name(const std::string& name) {
  return is_one_of(name, {"label", "labels", "class", "target", "targets"});
}

}  // namespace spiketrace::data

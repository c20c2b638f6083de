#include "data/tables/column_names.h"

#include <algorithm>
#include <cctype>

#include "base/fail.h"
#include "base/text.h"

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

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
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

double microseconds_in_option(const std::string& unit) {
  const std::optional<double> microseconds = microseconds_in(unit);
  if (!microseconds) fail("the time unit is '{}'; give s, ms, us or ns", unit);
  return *microseconds;
}

bool is_time_unit(const std::string& text) {
  const std::string word = words_of(text)[0];
  return microseconds_in(word) || is_one_of(word, {"min", "h", "hh", "yyyy", "dd"});
}

bool is_unit(const std::string& text) {
  if (text.starts_with('[') || text.starts_with('(')) return true;
  if (text.starts_with("°") || text.starts_with('\xb0') || text.starts_with('%')) return true;
  const std::string word = words_of(text)[0];
  const bool is_simple = text == word || text.find_first_of("/^:-*") == word.size();
  return is_simple &&
         (is_time_unit(word) ||
          is_one_of(word,
                    {"px", "pixel", "pixels", "hz",  "khz",  "rpm",  "bpm",  "m",   "cm",  "mm",
                     "km", "g",     "mg",     "kg",  "n",    "nm",   "pa",   "hpa", "kpa", "bar",
                     "v",  "mv",    "uv",     "µv",  "μv",   "a",    "ma",   "w",   "kw",  "ohm",
                     "ut", "µt",    "μt",     "c",   "k",    "degc", "degf", "deg", "rad", "dps",
                     "db", "lux",   "lx",     "ppm", "volt", "volts"}));
}

bool is_event_time_name(const std::string& word) {
  return is_one_of(
      word, {"t", "ts", "time", "times", "timestamp", "timestamps", "seconds", "microseconds"});
}

char pixel_role(const std::string& word) {
  if (is_one_of(word, {"x", "xs"})) return 'x';
  if (is_one_of(word, {"y", "ys"})) return 'y';
  return is_one_of(word, {"p", "ps", "pol", "polarity", "polarities", "on"}) ? 'p' : 0;
}

bool names_spike_time(const std::string& name) {
  const std::vector<std::string> words = words_of(name);
  return is_one_of(words[0], {"spiketime", "spiketimes"}) ||
         (words.size() > 1 && words[0] == "spike" && is_event_time_name(words[1]));
}

bool names_spike_source(const std::string& name) {
  const std::string joined = join(words_of(name), "");
  std::string_view rest = joined;
  if (rest.starts_with("spike")) rest.remove_prefix(std::string_view("spike").size());
  for (const std::string_view source : {"neuron", "unit", "channel", "cluster", "sender", "gid"}) {
    if (rest == source) return true;
  }
  for (const std::string_view source :
       {"neuron", "unit", "channel", "cluster", "sender", "cell", "node", "electrode"}) {
    if (rest.starts_with(source))
      return is_one_of(rest.substr(source.size()), {"s", "id", "ids", "index", "idx", "number"});
  }
  return false;
}

bool is_label_name(const std::string& name) {
  return is_one_of(name, {"label", "labels", "class", "target", "targets"});
}

bool is_numbered_label_name(const std::string& name) {
  const std::size_t end = name.find_last_not_of("0123456789._- ") + 1;
  return end < name.size() && is_label_name(name.substr(0, end));
}

std::optional<Clock> clock_named(const std::string& name) {
  const auto of_word = [](const std::string& word) -> std::optional<Clock> {
    if (is_one_of(word, {"time", "timestamp", "timestamps", "date", "datetime"}))
      return Clock{.is_time = true, .is_sure = true};
    if (is_one_of(word, {"t", "ts", "times", "seconds"})) return Clock{.is_time = true};
    if (is_one_of(word, {"index", "idx", "step"})) return Clock{};
    return std::nullopt;
  };
  const std::vector<std::string> words = words_of(name);
  // Pandas gives its index no name, and on reading that back calls it "Unnamed: 0".
  if (name.empty() || name.starts_with("unnamed: ")) return Clock{.is_sure = true};
  std::optional<Clock> clock = of_word(words[0]);
  if (!clock || words.size() == 1) return clock;
  if (words.size() > 2 || !(of_word(words[1]) || microseconds_in(words[1]) || words[1] == "stamp"))
    return std::nullopt;
  clock->is_sure = true;
  return clock;
}

}  // namespace spiketrace::data

#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the words in a table's header mean. They are given in lower case.
namespace spiketrace::data {

/// The words of a column's name: "time (ms)" has "time" and "ms". There is at least one.
std::vector<std::string> words_of(std::string_view name);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);
/// Nothing for a word that is no unit of time.
std::optional<double> microseconds_in(const std::string& unit);
/// The same for the value of --time-unit. It refuses any other word.
double microseconds_in_option(const std::string& unit);
/// Such as "ms", "[min]" or "hh:mm:ss".
bool is_time_unit(const std::string& text);
/// Of anything, such as "deg/s" or "[furlong]".
bool is_unit(const std::string& text);

bool is_event_time_name(const std::string& word);
/// 'x', 'y' or 'p' for a word that names that field of a camera's event, and otherwise 0.
char pixel_role(const std::string& word);
/// Such as "spike_times" or "spike time (ms)".
bool names_spike_time(const std::string& name);
/// Such as "neuron_id" or "sender".
bool names_spike_source(const std::string& name);

bool is_label_name(const std::string& name);
/// Such as "target2", or "target.1", which is what pandas calls a second "target".
bool is_numbered_label_name(const std::string& name);

/// A column that counts a series' rows, by time or by number.
struct Clock {
  bool is_time = false;
  /// No value would be called so. A "T" may be a temperature, and an "index" a finger.
  bool is_sure = false;
};
std::optional<Clock> clock_named(const std::string& name);

}  // namespace spiketrace::data

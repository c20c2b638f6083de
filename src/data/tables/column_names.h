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

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> choices);
/// Nothing for a word that is no unit of time.
std::optional<double> microseconds_in(const std::string& unit);
bool is_event_time_name(const std::string& word);
bool is_label_name(const std::string& name);

}  // namespace spiketrace::data

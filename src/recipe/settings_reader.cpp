#include "recipe/settings_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::recipe {
namespace {

bool within(double number, const Range& range) {
  return number >= range.lowest && number <= range.highest;
}

bool contains(const std::vector<std::string>& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

std::vector<std::string> entries_of(const std::string& list) {
  return split(list.starts_with('[') ? list.substr(1, list.size() - 2) : list, ',');
}

std::string list_text(const Dims& sizes) {
  return sizes.size() == 1 ? std::to_string(sizes[0]) : fmt::format("[{}]", fmt::join(sizes, ","));
}

std::string list_text(const std::vector<double>& numbers) {
  return numbers.empty() ? formats::kNone : fmt::format("[{}]", fmt::join(numbers, ","));
}

/// "a.b.c" as the table "a.b" and the key "c".
std::pair<std::string, std::string> split_path(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  if (dot == std::string::npos) return {"", path};
  return {path.substr(0, dot), path.substr(dot + 1)};
}

std::string heading(const std::string& table) {
  const auto [list, index] = split_path(table);
  return formats::parse_integer(index) ? "[[" + list + "]]" : "[" + table + "]";
}

}  // namespace

void SettingsReader::enter(std::string table) {
  table_ = std::move(table);
  known_.try_emplace(table_);
}

bool SettingsReader::present() const {
  const auto first = given_.lower_bound(table_ + ".");
  return given_.contains(table_) ||
         (first != given_.end() && first->first.starts_with(table_ + "."));
}

SourceLocation SettingsReader::where(const std::string& key) const {
  const formats::Setting* setting = has(key) ? find(key) : find("");
  return setting != nullptr ? setting->where : SourceLocation();
}

void SettingsReader::require(const std::string& key, std::string_view example) const {
  if (has(key)) return;
  for (const auto& [path, setting] : given_) {
    const auto [table, other] = split_path(path);
    if (table == table_ && suggest(other, {key}).starts_with("did you mean")) {
      refuse(other,
             fmt::format("unknown key '{}' in {}; did you mean '{}'?", other, heading(table), key));
    }
  }
  refuse("", fmt::format("{} has no key '{}'; add one, such as {} = {}", heading(table_), key, key,
                         example));
}

void SettingsReader::read(const std::string& key, bool& field) {
  const std::string text = text_of(key, field ? "true" : "false");
  if (text != "true" && text != "false") refuse_value(key, text, "true or false");
  field = text == "true";
  keep(key, text);
}

void SettingsReader::read(const std::string& key, double& field, const Range& range) {
  const std::string text = text_of(key, fmt::format("{}", field));
  const std::optional<double> number = formats::parse_number(text);
  if (!number || !within(*number, range))
    refuse_value(key, text, fmt::format("a finite number {}", range.wording));
  field = *number;
  keep(key, fmt::format("{}", field));
}

void SettingsReader::read(const std::string& key, std::int64_t& field, const Range& range) {
  const std::string text = text_of(key, std::to_string(field));
  const std::optional<std::int64_t> number = formats::parse_integer(text);
  if (!number || !within(*number, range))
    refuse_value(key, text, fmt::format("a whole number {}", range.wording));
  field = *number;
  keep(key, std::to_string(field));
}

void SettingsReader::read(const std::string& key, Dims& field, const Range& range) {
  constexpr std::size_t kMostEntries = 8;
  const std::string text = text_of(key, list_text(field));
  field.clear();
  for (const std::string& entry : entries_of(text)) {
    const std::optional<std::int64_t> number = formats::parse_integer(entry);
    if (!number || !within(*number, range) || field.size() == kMostEntries) {
      refuse_value(
          key, text,
          fmt::format("a whole number {}, or a list of up to {}", range.wording, kMostEntries));
    }
    field.push_back(*number);
  }
  keep(key, list_text(field));
}

void SettingsReader::read(const std::string& key, std::vector<double>& field) {
  const std::string text = text_of(key, list_text(field));
  field.clear();
  for (const std::string& entry :
       text == formats::kNone ? std::vector<std::string>{} : entries_of(text)) {
    const std::optional<double> number = formats::parse_number(entry);
    if (!number || !within(*number, {-kLargest, kLargest}))
      refuse_value(key, text, "a finite number, or a list of them");
    field.push_back(*number);
  }
  keep(key, list_text(field));
}

void SettingsReader::read(const std::string& key, std::string& field,
                          const std::vector<std::string>& choices) {
  field = text_of(key, field);
  if (!choices.empty() && !contains(choices, field)) {
    refuse(key, fmt::format("{} cannot be '{}'; {}", path_of(key), field, suggest(field, choices)));
  }
  keep(key, field);
}

void SettingsReader::refuse(const std::string& key, std::string_view problem) const {
  const SourceLocation place = where(key);
  const std::string prefix = place.known() ? place.str() : place.file;
  fail("{}{}{}", prefix, prefix.empty() ? "" : ": ", problem);
}

formats::Settings SettingsReader::table() const {
  formats::Settings settings;
  for (const std::string& key : known_.at(table_)) settings[key] = read_.at(path_of(key));
  return settings;
}

formats::Settings SettingsReader::finish() const {
  std::vector<std::pair<std::string, formats::Setting>> unknown;
  for (const auto& [path, setting] : given_) {
    const bool is_table = setting.text.empty() && known_.contains(path);
    if (setting.where.known() && !read_.contains(path) && !is_table) {
      unknown.emplace_back(path, setting);
    }
  }
  if (unknown.empty()) return read_;
  const auto first =
      std::ranges::min_element(unknown, {}, [](const auto& u) { return u.second.where.line; });
  refuse_unknown(first->first, first->second);
}

std::string SettingsReader::path_of(const std::string& key) const {
  return key.empty() ? table_ : table_ + "." + key;
}

const formats::Setting* SettingsReader::find(const std::string& key) const {
  const auto found = given_.find(path_of(key));
  return found == given_.end() ? nullptr : &found->second;
}

std::string SettingsReader::text_of(const std::string& key, const std::string& of_field) const {
  const formats::Setting* setting = find(key);
  return setting != nullptr ? setting->text : of_field;
}

void SettingsReader::keep(const std::string& key, std::string text) {
  known_[table_].push_back(key);
  read_[path_of(key)] = {std::move(text), where(key)};
}

void SettingsReader::refuse_value(const std::string& key, std::string_view text,
                                  std::string_view wanted) const {
  refuse(key, fmt::format("{} is '{}'; it must be {}", path_of(key), text, wanted));
}

void SettingsReader::refuse_unknown(const std::string& path,
                                    const formats::Setting& setting) const {
  const std::string place = setting.where.str();
  const auto [table, key] = split_path(path);
  if (known_.contains(path)) {
    fail("{}: '{}' is a table, not a key; write {} on a line, and its keys below", place, key,
         heading(path));
  }
  if (known_.contains(path + ".0")) {
    fail("{}: '{}' is a list of tables; write {} above each", place, key, heading(path + ".0"));
  }
  std::vector<std::string> homes;
  std::vector<std::string> headings;
  std::vector<std::string> all_keys;
  for (const auto& [other, keys] : known_) {
    if (contains(headings, heading(other))) continue;
    headings.push_back(heading(other));
    std::ranges::copy_if(keys, std::back_inserter(all_keys),
                         [&](const std::string& name) { return !contains(all_keys, name); });
    if (contains(keys, key) && heading(other) != heading(table)) homes.push_back(heading(other));
  }
  if (!homes.empty()) {
    fail("{}: the key '{}' is misplaced; it belongs under {}", place, key, join(homes, " or "));
  }
  const bool is_table = setting.text.empty() || (!table.empty() && !known_.contains(table));
  if (is_table) {
    const std::string name = heading(setting.text.empty() ? path : table);
    fail("{}: unknown table {}; {}", place, name, suggest(name, headings));
  }
  if (table.empty()) {
    fail("{}: unknown key '{}' outside any table; {}", place, key, suggest(key, all_keys));
  }
  // A table's name or type decides which other keys it takes.
  std::string kind;
  for (const std::string& chooser : {table + ".name", table + ".type"}) {
    if (read_.contains(chooser) && read_.at(chooser).text != formats::kNone) {
      kind = " for " + read_.at(chooser).text;
    }
  }
  fail("{}: unknown key '{}' in {}{}; {}", place, key, heading(table), kind,
       suggest(key, known_.at(table)));
}

}  // namespace spiketrace::recipe

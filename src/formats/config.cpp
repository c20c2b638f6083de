#include "formats/config.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "base/fail.h"
#include "base/text.h"
#include "formats/file.h"
#include "formats/text.h"

namespace spiketrace::formats {
namespace {

constexpr std::uint64_t kMaxBytes = 1 << 18;
constexpr int kMaxConfigDepth = 32;
/// Each setting holds its whole path, so a long one would be copied for every key below it.
constexpr std::size_t kMaxPathBytes = 256;

/// The length of the string or comment that `text` begins with.
std::size_t quoted_length(std::string_view text) {
  const char mark = text[0];
  if (mark == '#') return std::min(text.find('\n'), text.size());
  const bool spans_lines = text.starts_with(std::string(3, mark));
  const std::string_view quote = text.substr(0, spans_lines ? 3 : 1);
  std::size_t at = quote.size();
  while (at < text.size() && !text.substr(at).starts_with(quote))
    at += mark == '"' && text[at] == '\\' ? 2 : 1;
  // Such a string may itself end in quotes.
  at = spans_lines ? text.find_first_not_of(mark, at) : at + 1;
  return std::min(at, text.size());
}

/// The parser recurses for each bracket and for each dot of a key, and limits only the brackets.
void require_shallow(std::string_view source, const std::string& file) {
  std::vector<int> enclosing{0};
  int depth = 0;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const char letter = source[at];
    if (letter == '#' || letter == '"' || letter == '\'')
      at += quoted_length(source.substr(at)) - 1;
    if (letter == '.') ++depth;
    if (letter == '[' || letter == '{') enclosing.push_back(++depth);
    const bool closes = letter == ']' || letter == '}';
    if (closes && enclosing.size() > 1) enclosing.pop_back();
    if (closes || letter == ',' || letter == '\n') depth = enclosing.back();
    if (depth <= kMaxConfigDepth) continue;
    fail<FileError>(
        "{}:{}: dots and brackets are nested more than {} deep, the limit; flatten them", file,
        1 + std::ranges::count(source.substr(0, at), '\n'), kMaxConfigDepth);
  }
}

std::string text_of(const toml::node& node) {
  if (const auto* word = node.as_string()) return word->get().empty() ? "\"\"" : word->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (!node.is_array()) return "a date or time";
  const auto is_number = [](const toml::node& entry) { return entry.is_number(); };
  if (!std::all_of(node.as_array()->begin(), node.as_array()->end(), is_number)) return "a list";
  std::vector<std::string> entries;
  for (const toml::node& entry : *node.as_array()) entries.push_back(text_of(entry));
  return "[" + join(entries, ",") + "]";
}

/// Whether its value is the user's own text, whose letter case matters.
bool is_verbatim(std::string_view key) {
  return key.ends_with(".match") || key.ends_with(".file") || key.ends_with(".observed");
}

/// A list of words is one text, with semicolons between them.
std::string joined_text_of(const toml::node& node) {
  if (!node.is_homogeneous(toml::node_type::string) || !node.is_array()) return text_of(node);
  std::vector<std::string> entries;
  for (const toml::node& entry : *node.as_array()) entries.push_back(text_of(entry));
  return join(entries, "; ");
}

/// The inverse of text_of.
std::string value_of(const std::string& key, const std::string& text) {
  const bool is_bare =
      text == "true" || text == "false" || text.starts_with('[') || parse_number(text);
  if (is_bare && !is_verbatim(key)) return text;
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

class Flattener {
 public:
  explicit Flattener(std::string file) : file_(std::move(file)) {}

  void add_members(const std::string& prefix, const toml::table& table) {
    for (const auto& [key, node] : table) add(prefix + lower_case(std::string(key.str())), node);
  }

  const Settings& settings() const { return settings_; }

 private:
  void add(const std::string& path, const toml::node& node) {
    const SourceLocation where(file_, static_cast<int>(node.source().begin.line));
    if (path.size() > kMaxPathBytes) {
      fail<FileError>("{}: the key '{:.20}...' has more than {} bytes, the limit; shorten it",
                      where.str(), path, kMaxPathBytes);
    }
    if (node.is_array_of_tables()) {
      int index = 0;
      for (const toml::node& entry : *node.as_array())
        add(fmt::format("{}.{}", path, index++), entry);
      return;
    }
    if (node.is_table()) {
      settings_.try_emplace(path, "", where);
      return add_members(path + ".", *node.as_table());
    }
    const std::string text = path.ends_with(".observed") ? joined_text_of(node) : text_of(node);
    add_setting(path, {text, where}, settings_);
  }

  std::string file_;
  Settings settings_;
};

std::string read_source(const InputFile& file) {
  if (file.size() > kMaxBytes) {
    fail<FileError>("{} has {}, and a config at most {}; name a TOML file", file.name(),
                    format_bytes(file.size()), format_bytes(kMaxBytes));
  }
  return read_text(file);
}

}  // namespace

void add_setting(const std::string& key, Setting setting, Settings& settings) {
  const std::string path = lower_case(key);
  if (!is_verbatim(path)) setting.text = lower_case(setting.text);
  const auto [entry, is_new] = settings.try_emplace(path, setting);
  if (is_new) return;
  fail("{}: {} is also set on line {}; keep one", setting.where.str(), path,
       entry->second.where.line);
}

std::string to_toml(const Settings& settings) {
  // By name, and then by the index in a list of tables, or -1.
  std::map<std::pair<std::string, std::int64_t>, std::string> tables;
  for (const auto& [path, setting] : settings) {
    std::vector<std::string> names = split(path, '.');
    const std::string key = names.back();
    names.pop_back();
    const std::optional<std::int64_t> index = parse_integer(names.back());
    if (index) names.pop_back();
    tables[{join(names, "."), index.value_or(-1)}] +=
        fmt::format("{} = {}\n", key, value_of(path, setting.text));
  }
  std::vector<std::string> parts;
  for (const auto& [place, lines] : tables) {
    const auto& [name, index] = place;
    parts.push_back((index < 0 ? "[" + name + "]\n" : "[[" + name + "]]\n") + lines);
  }
  return join(parts, "\n");
}

Settings read_config(const std::filesystem::path& path) {
  const InputFile file(path);
  const std::string source = read_source(file);
  require_shallow(source, file.name());
  try {
    Flattener flattener(file.name());
    flattener.add_members("", toml::parse(source));
    return flattener.settings();
  } catch (const toml::parse_error& error) {
    fail<FileError>("{}:{}: this is not valid TOML: {}. Write key = value, with words in quotes",
                    file.name(), error.source().begin.line, error.description());
  }
}

}  // namespace spiketrace::formats

#include "formats/config.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>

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
  if (node.is_table()) return "";
  if (!node.is_array()) return "a date or time";
  const auto is_number = [](const toml::node& entry) { return entry.is_number(); };
  if (node.as_array()->empty() ||
      !std::all_of(node.as_array()->begin(), node.as_array()->end(), is_number))
    return "a list";
  std::vector<std::string> entries;
  for (const toml::node& entry : *node.as_array()) entries.push_back(text_of(entry));
  return "[" + join(entries, ",") + "]";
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
    const auto [entry, is_new] = settings_.try_emplace(path, lower_case(text_of(node)), where);
    if (!is_new && !node.is_table()) {
      fail("{}: {} is also set on line {}; keep one", where.str(), path, entry->second.where.line);
    }
    if (node.is_table()) add_members(path + ".", *node.as_table());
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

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
/// The parser bounds the nesting of brackets, but recurses once for each dot of a dotted key.
constexpr std::ptrdiff_t kMaxDotsInLine = 256;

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
    if (node.is_array_of_tables()) {
      int index = 0;
      for (const toml::node& entry : *node.as_array())
        add(fmt::format("{}.{}", path, index++), entry);
      return;
    }
    const SourceLocation where(file_, static_cast<int>(node.source().begin.line));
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
  const std::vector<std::string> lines = split(source, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (std::ranges::count(lines[i], '.') > kMaxDotsInLine) {
      fail<FileError>("{}:{}: the line has more than {} dots, the limit; split it", file.name(),
                      i + 1, kMaxDotsInLine);
    }
  }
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

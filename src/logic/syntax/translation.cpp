#include "logic/syntax/translation.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/fail.h"
#include "base/text.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

constexpr std::size_t kMostErrors = 20;

void require_text(const std::string& name, std::string& text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    fail<FileError>("{} is in UTF-16; save it as UTF-8", name);
  if (text.find('\0') != std::string::npos)
    fail<FileError>("{} is not UTF-8 text; name a text file", name);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
}

}  // namespace

std::string read_text(const std::filesystem::path& path) {
  constexpr std::uintmax_t kMostBytes = 1 << 30;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) fail<FileError>("cannot read {}: {}", path.string(), error.message());
  if (size > kMostBytes)
    fail<FileError>("{} has {}, past the limit of {}; split it", path.string(), format_bytes(size),
                    format_bytes(kMostBytes));
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    fail<FileError>("cannot read {}: {}", path.string(), std::strerror(errno));
  require_text(path.string(), text);
  return text;
}

Source Source::read(const std::filesystem::path& path) { return {path.string(), read_text(path)}; }

std::string Position::describe(const char* severity, const std::string& message) const {
  constexpr std::size_t kShownAround = 60;
  std::string_view rest = source->text;
  for (int skipped = 1; skipped < line; ++skipped)
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  rest = rest.substr(0, rest.find_first_of("\r\n"));
  const std::size_t at = std::min<std::size_t>(column - 1, rest.size()),
                    first = at - std::min(at, kShownAround);
  return fmt::format("{}:{}:{}: {}: {}\n  {}\n  {:>{}}", source->name, line, column, severity,
                     message, rest.substr(first, 2 * kShownAround), '^', at - first + 1);
}

const Source& Translation::keep(Source source) {
  require_text(source.name, source.text);
  return sources_.emplace_back(std::move(source));
}

void Translation::add_verbatim(const Source& source, const std::string& lines) {
  origins_[lines_ + 1] = {{&source}, true};
  (text += lines) += '\n';
  lines_ += static_cast<int>(std::ranges::count(lines, '\n')) + 1;
}

void Translation::add_line(const std::string& line, const Position& origin) {
  origins_[++lines_] = {origin, false};
  (text += line) += '\n';
}

void Translation::add_input(const std::string& atom, const Position& origin) {
  add_line(fmt::format("#external __st_input({0}). {1} :- __st_input({0}).", inputs++, atom),
           origin);
}

void Translation::add_choice(const std::vector<ChoiceOption>& options,
                             const std::vector<std::string>& terms, const Position& origin) {
  double total = 0;
  for (const ChoiceOption& option : options)
    total += option.probability >= 0 ? option.probability : 2;
  if (total > 1 + 1e-6)
    error(origin, "these probabilities are negative or add up to more than 1; correct them");
  for (const std::string& term : terms) add_input(term, origin);
  choices.push_back(options);
}

std::optional<Position> Translation::origin_of(int line, int column) const {
  const auto after = origins_.upper_bound(line);
  if (after == origins_.begin()) return std::nullopt;
  const auto& [first, origin] = *std::prev(after);
  return origin.is_verbatim
             ? Position{origin.start.source, std::min(line, lines_) - first + 1, column}
             : origin.start;
}

void Translation::error(const Position& where, const std::string& message) {
  errors.push_back(where.describe("error", message));
  if (errors.size() >= kMostErrors) throw_errors();
}

void Translation::throw_errors() const {
  if (!errors.empty()) fail("{}", join(errors, "\n"));
}

}  // namespace spiketrace::logic

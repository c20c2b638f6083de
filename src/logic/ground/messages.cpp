#include "logic/ground/messages.h"

#include <fmt/core.h>

#include <regex>

#include "base/text.h"
#include "logic/syntax/built_ins.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

constexpr std::size_t kMostRemarks = 20;

/// One line of a message of clingo's, in the user's files.
struct Remark {
  std::optional<Position> where;
  std::string severity, text;
};

std::vector<Remark> remarks_in(const std::vector<std::string>& lines,
                               const Translation& translation) {
  static const std::regex kLocated(R"(<block>:(\d+):(\d+)[-:\d]*: (\w+): (.*))");
  std::vector<Remark> remarks;
  for (const std::string& line : lines) {
    std::smatch found;
    const std::string start = line.substr(0, 500);
    if (!std::regex_match(start, found, kLocated)) continue;
    std::string text = found[4];
    if (text.ends_with(" in:")) text.erase(text.size() - 4);
    if (text.ends_with(':')) text.pop_back();
    remarks.push_back(
        {translation.origin_of(std::stoi(found[1]), std::stoi(found[2])), found[3], text});
    if (remarks.size() == kMostRemarks) break;
  }
  return remarks;
}

/// A program with probabilities may have been written for ProbLog. Any other is clingo's, where
/// such names are free.
void on_undefined(const Position& where, const std::string& signature, Translation& translation) {
  if (translation.has_checked_predicates || signature.starts_with(kHidden)) return;
  const bool has_probabilities =
      !translation.choices.empty() || !translation.probabilistic_rules.empty();
  if (!has_probabilities || !is_prolog_built_in(signature))
    return translation.warn_of_empty(where, signature);
  translation.error(
      where, fmt::format("{} is a built-in of ProbLog, and is not supported; define it by facts "
                         "or rules",
                         signature));
}

}  // namespace

void note_message(int code, const char* message, Translation& translation) {
  constexpr int kRuntimeError = 1, kUndefinedAtom = 2;
  const std::vector<std::string> lines = split(message, '\n');
  const std::vector<Remark> remarks = remarks_in(lines, translation);
  const bool is_placed = !remarks.empty() && remarks[0].where;
  if (code == kUndefinedAtom && is_placed && lines.size() > 1)
    return on_undefined(*remarks[0].where, signature_of(without_spaces(lines[1])), translation);
  if (code != kRuntimeError && is_placed)
    return translation.warn(*remarks[0].where, remarks[0].text);
  std::vector<std::string> parts;
  for (const auto& [where, severity, text] : remarks) {
    if (where) parts.push_back(where->describe(severity.c_str(), text));
  }
  const std::string whole = parts.empty() ? message : join(parts, "\n");
  code == kRuntimeError ? translation.error(whole) : translation.warnings.push_back(whole);
}

}  // namespace spiketrace::logic

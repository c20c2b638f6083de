#include "base/opcode.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/fail.h"

namespace spiketrace {

std::optional<Opcode> find_opcode(std::string_view name) {
  const auto* found = std::ranges::find(kOpcodes, name, &OpcodeInfo::name);
  if (found == kOpcodes.end()) return std::nullopt;
  return found->opcode;
}

double evaluate(Opcode opcode, double a, double b, double c) {
  switch (opcode) {
#define SPIKETRACE_CASE(name, arity, traits, formula, derivative) \
  case Opcode::name: return (formula);
    SPIKETRACE_OPCODES(SPIKETRACE_CASE)  // NOLINT(bugprone-branch-clone): rows may agree
#undef SPIKETRACE_CASE
  }
  bug("an Opcode is one of its enumerators");
}

std::string spell(Opcode opcode, std::span<const std::string> operands,
                  const std::function<std::string(std::string_view)>& function) {
  ensure(std::ssize(operands) == arity(opcode), "an operation has its number of operands");
  const auto is_in_word = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  std::string text;
  for (std::string_view rest = info_of(opcode).formula; !rest.empty();) {
    // A token is a word, or else one character.
    const std::size_t word = std::ranges::find_if_not(rest, is_in_word) - rest.begin();
    const std::string_view token = rest.substr(0, std::max<std::size_t>(word, 1));
    rest.remove_prefix(token.size());
    if (token == "a" || token == "b" || token == "c") {
      text += operands[token[0] - 'a'];
    } else if (function && word > 0 && rest.starts_with('(')) {
      text += function(token);
    } else {
      text += token;
    }
  }
  return text;
}

}  // namespace spiketrace

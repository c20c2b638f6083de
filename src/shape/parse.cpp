#include "shape/parse.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/fail.h"
#include "base/text.h"
#include "shape/division.h"

namespace spiketrace::symbolic {
namespace {

// Roomy enough for the printed form of anything within kMaxWeight and kMaxDepth.
constexpr std::size_t kMaxText = 65536;
constexpr std::size_t kMaxName = 64;
constexpr int kMaxNesting = 100;
constexpr std::int64_t kMaxExponent = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word(char c) {
  const bool beyond_ascii = static_cast<unsigned char>(c) >= 0x80;
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         beyond_ascii;
}

/// Recursive descent, from the loosest operator to the tightest.
class Parser {
 public:
  using Value = std::variant<Polynomial, Formula>;

  explicit Parser(std::string_view text) : text_(text) {
    if (text.size() > kMaxText) {
      fail("a symbolic expression has {} characters, and the limit is {}; shorten it", text.size(),
           kMaxText);
    }
    advance();
  }

  Value whole() {
    Value value = disjunction();
    if (token_ == "/") reject("sizes are integers, so divide with //");
    if (token_ == "^") reject("write max(a,b) for a maximum and a**b for a power");
    if (!token_.empty()) expected("an operator");
    return value;
  }

  Polynomial size(const Value& value) const {
    if (const auto* found = std::get_if<Polynomial>(&value)) return *found;
    reject("a condition stands where a size is needed; write a size such as n+1");
  }

  Formula condition(const Value& value) const {
    if (const auto* found = std::get_if<Formula>(&value)) return *found;
    reject("a size stands where a condition is needed; compare it, as in n>0");
  }

 private:
  Value disjunction() {
    Value value = conjunction();
    while (accept("or")) value = any_of({condition(value), condition(conjunction())});
    return value;
  }

  Value conjunction() {
    Value value = negation();
    while (accept("and")) value = all_of({condition(value), condition(negation())});
    return value;
  }

  Value negation() {
    if (accept("not")) return !condition(nested(&Parser::negation));
    return comparison();
  }

  Value comparison() {
    Value left = sum();
    std::optional<Formula> chain;
    while (const auto relation = accept_relation()) {
      Value right = sum();
      chain = all_of(
          {chain.value_or(Formula(true)), Formula::compare(size(left), *relation, size(right))});
      left = std::move(right);
    }
    return chain ? *chain : left;
  }

  Value sum() {
    for (Value value = product();;) {
      if (accept("+")) {
        value = size(value) + size(product());
      } else if (accept("-")) {
        value = size(value) - size(product());
      } else {
        return value;
      }
    }
  }

  Value product() {
    for (Value value = signed_power();;) {
      if (accept("*")) {
        value = size(value) * size(signed_power());
      } else if (accept("//")) {
        value = quotient(size(value), size(signed_power()));
      } else if (accept("%")) {
        value = remainder(size(value), size(signed_power()));
      } else {
        return value;
      }
    }
  }

  Value signed_power() {
    if (accept("-")) return -size(nested(&Parser::signed_power));
    if (accept("+")) return size(nested(&Parser::signed_power));
    Value base = primary();
    if (!accept("**")) return base;
    const auto exponent = size(nested(&Parser::signed_power)).constant();
    if (!exponent || *exponent < 0 || *exponent > kMaxExponent) {
      reject(fmt::format("an exponent must be a number from 0 to {}", kMaxExponent));
    }
    const Polynomial factor = size(base);
    Polynomial power = 1;
    for (std::int64_t i = 0; i < *exponent; ++i) power = power * factor;
    return power;
  }

  Value primary() {
    if (accept("(")) {
      Value value = nested(&Parser::disjunction);
      expect(")");
      return value;
    }
    if (accept("True")) return Formula(true);
    if (accept("False")) return Formula(false);
    const std::string word(token_);
    if (word.empty() || !is_word(word[0]) || word == "and" || word == "or" || word == "not") {
      expected("a name or a number");
    }
    if (is_digit(word[0])) return number(word);
    if (word.size() > kMaxName) reject(fmt::format("a name may have at most {} bytes", kMaxName));
    advance();
    return accept("(") ? call(word) : Polynomial::symbol(word);
  }

  Polynomial number(const std::string& digits) {
    std::int64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, value);
    if (result.ec != std::errc() || result.ptr != end) expected("an integer that fits 64 bits");
    advance();
    return value;
  }

  Polynomial call(const std::string& name) {
    const bool is_min = name == "min" || name == "Min";
    const bool is_max = name == "max" || name == "Max";
    if (!is_min && !is_max && name != "CeilToInt") {
      reject(fmt::format("there is no function '{}'; {}", name,
                         suggest(name, {"min", "max", "CeilToInt"})));
    }
    Polynomial value = size(nested(&Parser::sum));
    expect(",");
    do {
      const Polynomial next = size(nested(&Parser::sum));
      if (is_min || is_max) {
        value = is_min ? minimum(value, next) : maximum(value, next);
      } else {
        value = next.constant() > 0 ? quotient(value + next - 1, next) : -quotient(-value, next);
      }
    } while ((is_min || is_max) && accept(","));
    expect(")");
    return value;
  }

  Value nested(Value (Parser::*rule)()) {
    if (++nesting_ > kMaxNesting) {
      reject(fmt::format("it is nested more than {} deep; flatten it", kMaxNesting));
    }
    Value value = (this->*rule)();
    --nesting_;
    return value;
  }

  void advance() {
    const std::size_t start = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    const std::string_view rest = text_.substr(start);
    std::size_t length = std::ranges::find_if_not(rest, is_word) - rest.begin();
    if (length == 0) {
      const auto is_next = [&](std::string_view pair) { return rest.starts_with(pair); };
      const auto pairs = {"//", "**", "==", "!=", "<=", ">="};
      length = std::ranges::any_of(pairs, is_next) ? 2 : 1;
    }
    token_ = rest.substr(0, length);
    position_ = start + token_.size();
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  std::optional<Relation> accept_relation() {
    using enum Relation;
    for (const Relation relation : {equal, unequal, less, at_least, greater, at_most}) {
      if (accept(spelling(relation))) return relation;
    }
    return std::nullopt;
  }

  void expect(std::string_view token) {
    if (!accept(token)) expected(fmt::format("'{}'", token));
  }

  [[noreturn]] void expected(std::string_view wanted) const {
    if (token_.empty()) reject(fmt::format("expected {} at the end", wanted));
    reject(fmt::format("expected {} at column {}, found '{}'", wanted,
                       position_ - token_.size() + 1, excerpt(token_)));
  }

  [[noreturn]] void reject(std::string_view reason) const {
    fail("cannot read the symbolic expression '{}': {}", excerpt(text_), reason);
  }

  /// The start of a long text, cut between UTF-8 characters.
  static std::string excerpt(std::string_view text) {
    std::size_t length = 80;
    if (text.size() <= length) return std::string(text);
    while (length > 0 && (text[length] & 0xC0) == 0x80) --length;
    return std::string(text.substr(0, length)) + "...";
  }

  std::string_view text_;
  std::string_view token_;  // empty at the end
  std::size_t position_ = 0;
  int nesting_ = 0;
};

}  // namespace

Polynomial parse_size(std::string_view text) {
  Parser parser(text);
  return parser.size(parser.whole());
}

Formula parse_condition(std::string_view text) {
  Parser parser(text);
  return parser.condition(parser.whole());
}

}  // namespace spiketrace::symbolic

#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace spiketrace {

namespace symbolic {
class Formula;
}

/// Real sizes, by the name of their symbol.
using Bindings = std::map<std::string, std::int64_t>;

/// A statement about sizes. It is true, false or undecided, and is never guessed.
class TracingBool {
 public:
  template <std::same_as<bool> Bool>
  TracingBool(Bool value) : TracingBool(constant(value)) {}
  /// Text in Python syntax, such as "n>=8 and n%4==0".
  TracingBool(const std::string& text);
  TracingBool(const char* text);
  explicit TracingBool(symbolic::Formula formula);

  /// Whether this is plainly True or False, whatever the conditions.
  bool is_static() const;
  /// Text that reads back as the same statement.
  std::string str() const;
  /// The names that occur in it, sorted.
  std::vector<std::string> symbols() const;

  /// What this thread's conditions imply, or nothing if neither answer can be proved.
  std::optional<bool> decide() const;
  /// Throws ValueError when undecided.
  explicit operator bool() const;
  bool evaluate(const Bindings& sizes) const;

  /// Whether both have the same form. Identical statements hash alike.
  bool is_identical(const TracingBool& other) const;
  std::size_t hash() const;
  const symbolic::Formula& formula() const { return *formula_; }

  TracingBool operator!() const;
  friend TracingBool operator&&(const TracingBool& a, const TracingBool& b) { return a.both(b); }
  friend TracingBool operator||(const TracingBool& a, const TracingBool& b) { return a.either(b); }
  // With a plain bool, the built-in operators would be an equally good match.
  friend TracingBool operator&&(const TracingBool& a, std::same_as<bool> auto b) {
    return a.both(b);
  }
  friend TracingBool operator&&(std::same_as<bool> auto a, const TracingBool& b) {
    return b.both(a);
  }
  friend TracingBool operator||(const TracingBool& a, std::same_as<bool> auto b) {
    return a.either(b);
  }
  friend TracingBool operator||(std::same_as<bool> auto a, const TracingBool& b) {
    return b.either(a);
  }

 private:
  static TracingBool constant(bool value);
  TracingBool both(const TracingBool& other) const;
  TracingBool either(const TracingBool& other) const;

  std::shared_ptr<const symbolic::Formula> formula_;
};

}  // namespace spiketrace

template <>
struct std::hash<spiketrace::TracingBool> {
  std::size_t operator()(const spiketrace::TracingBool& value) const { return value.hash(); }
};

#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "spiketrace/shape/tracing_bool.h"

namespace spiketrace {

namespace symbolic {
class Polynomial;
}

/// An integer that is a number, or an expression in symbols that stand for sizes (integers >= 0).
///
/// Expressions are kept in a normal form, so `n - n` is the number 0. The form does not depend on
/// registered conditions; only decisions do. Division and modulo round downward, as in Python.
/// Overflow, division by zero and an expression too large to expand are ValueErrors.
class TracingInt {
 public:
  TracingInt() = default;
  template <std::integral Int>
    requires(!std::same_as<Int, bool>)
  TracingInt(Int value) : value_(static_cast<std::int64_t>(value)) {
    if (std::cmp_not_equal(value, value_) || value_ == INT64_MIN) refuse(std::to_string(value));
  }
  /// A symbol's name, or text in Python syntax such as "(n+31)//32" or "max(n,1)".
  TracingInt(const std::string& text);
  TracingInt(const char* text);
  explicit TracingInt(symbolic::Polynomial polynomial);

  /// A new symbol for a size that the user did not name: _dyn_0, _dyn_1, ...
  static TracingInt unnamed();

  bool is_static() const { return !polynomial_; }
  /// Whether this is one bare name.
  bool is_symbol() const;
  /// Throws ValueError when symbolic.
  std::int64_t to_int() const;
  /// Text that reads back as the same expression.
  std::string str() const;
  /// The names that occur in it, sorted.
  std::vector<std::string> symbols() const;
  std::int64_t evaluate(const Bindings& sizes) const;

  /// Whether both have the same normal form. Identical expressions hash alike.
  bool is_identical(const TracingInt& other) const;
  std::size_t hash() const;
  symbolic::Polynomial polynomial() const;

  TracingInt operator-() const { return 0 - *this; }
  friend TracingInt operator+(const TracingInt& a, const TracingInt& b) { return a.plus(b); }
  friend TracingInt operator-(const TracingInt& a, const TracingInt& b) { return a.minus(b); }
  friend TracingInt operator*(const TracingInt& a, const TracingInt& b) { return a.times(b); }
  friend TracingInt operator/(const TracingInt& a, const TracingInt& b) { return a.over(b); }
  friend TracingInt operator%(const TracingInt& a, const TracingInt& b) { return a.modulo(b); }
  friend TracingInt min(const TracingInt& a, const TracingInt& b) { return a.at_most(b); }
  friend TracingInt max(const TracingInt& a, const TracingInt& b) { return a.at_least(b); }

  friend TracingBool operator==(const TracingInt& a, const TracingInt& b) { return a.equals(b); }
  friend TracingBool operator!=(const TracingInt& a, const TracingInt& b) { return !a.equals(b); }
  friend TracingBool operator<(const TracingInt& a, const TracingInt& b) { return a.below(b); }
  friend TracingBool operator>=(const TracingInt& a, const TracingInt& b) { return !a.below(b); }
  friend TracingBool operator>(const TracingInt& a, const TracingInt& b) { return a.above(b); }
  friend TracingBool operator<=(const TracingInt& a, const TracingInt& b) { return !a.above(b); }

 private:
  [[noreturn]] static void refuse(const std::string& number);
  TracingInt plus(const TracingInt& other) const;
  TracingInt minus(const TracingInt& other) const;
  TracingInt times(const TracingInt& other) const;
  TracingInt over(const TracingInt& other) const;
  TracingInt modulo(const TracingInt& other) const;
  TracingInt at_most(const TracingInt& other) const;
  TracingInt at_least(const TracingInt& other) const;
  TracingBool equals(const TracingInt& other) const;
  TracingBool below(const TracingInt& other) const;
  TracingBool above(const TracingInt& other) const;

  std::int64_t value_ = 0;
  std::shared_ptr<const symbolic::Polynomial> polynomial_;  // null for a number
};

using TracingDimension = TracingInt;

}  // namespace spiketrace

template <>
struct std::hash<spiketrace::TracingInt> {
  std::size_t operator()(const spiketrace::TracingInt& value) const { return value.hash(); }
};

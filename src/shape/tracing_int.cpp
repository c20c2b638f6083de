#include "spiketrace/shape/tracing_int.h"

#include <atomic>
#include <set>

#include "base/fail.h"
#include "shape/division.h"
#include "shape/formula.h"
#include "shape/parse.h"
#include "shape/print.h"

namespace spiketrace {

using symbolic::Polynomial;
using symbolic::Relation;

namespace {

TracingBool compare(const TracingInt& a, Relation relation, const TracingInt& b) {
  return TracingBool(symbolic::Formula::compare(a.polynomial(), relation, b.polynomial()));
}

}  // namespace

TracingInt::TracingInt(const std::string& text) : TracingInt(symbolic::parse_size(text)) {}

TracingInt::TracingInt(const char* text) : TracingInt(std::string(text ? text : "")) {}

TracingInt::TracingInt(Polynomial polynomial) {
  if (const auto value = polynomial.constant()) {
    value_ = *value;
  } else {
    polynomial_ = std::make_shared<Polynomial>(std::move(polynomial));
  }
}

TracingInt TracingInt::unnamed() {
  static std::atomic<std::uint64_t> count = 0;
  return fmt::format("_dyn_{}", count++);
}

void TracingInt::refuse(const std::string& number) {
  fail("the size {} overflows 64 bits; use smaller sizes", number);
}

bool TracingInt::is_symbol() const {
  const std::vector<std::string> names = symbols();
  return names.size() == 1 && *polynomial_ == Polynomial::symbol(names[0]);
}

std::int64_t TracingInt::to_int() const {
  if (is_static()) return value_;
  fail(
      "the size {} is symbolic and has no single integer value; use a static size here, or "
      "evaluate it with real sizes",
      str());
}

std::string TracingInt::str() const { return print(polynomial()); }

std::vector<std::string> TracingInt::symbols() const {
  std::set<std::string> names;
  if (polynomial_) polynomial_->collect_symbols(names);
  return {names.begin(), names.end()};
}

std::int64_t TracingInt::evaluate(const Bindings& sizes) const {
  return is_static() ? value_ : polynomial_->evaluate(sizes);
}

bool TracingInt::is_identical(const TracingInt& other) const {
  if (polynomial_ && other.polynomial_) return *polynomial_ == *other.polynomial_;
  return is_static() && other.is_static() && value_ == other.value_;
}

std::size_t TracingInt::hash() const {
  return is_static() ? std::hash<std::int64_t>()(value_) : std::hash<std::string>()(str());
}

Polynomial TracingInt::polynomial() const {
  return is_static() ? Polynomial(value_) : *polynomial_;
}

TracingInt TracingInt::plus(const TracingInt& other) const {
  return TracingInt(polynomial() + other.polynomial());
}

TracingInt TracingInt::minus(const TracingInt& other) const {
  return TracingInt(polynomial() - other.polynomial());
}

TracingInt TracingInt::times(const TracingInt& other) const {
  return TracingInt(polynomial() * other.polynomial());
}

TracingInt TracingInt::over(const TracingInt& other) const {
  return TracingInt(quotient(polynomial(), other.polynomial()));
}

TracingInt TracingInt::modulo(const TracingInt& other) const {
  return TracingInt(remainder(polynomial(), other.polynomial()));
}

TracingInt TracingInt::at_most(const TracingInt& other) const {
  return TracingInt(minimum(polynomial(), other.polynomial()));
}

TracingInt TracingInt::at_least(const TracingInt& other) const {
  return TracingInt(maximum(polynomial(), other.polynomial()));
}

TracingBool TracingInt::equals(const TracingInt& other) const {
  return compare(*this, Relation::equal, other);
}

TracingBool TracingInt::below(const TracingInt& other) const {
  return compare(*this, Relation::less, other);
}

TracingBool TracingInt::above(const TracingInt& other) const {
  return compare(*this, Relation::greater, other);
}

}  // namespace spiketrace

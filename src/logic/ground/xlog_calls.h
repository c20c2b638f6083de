#pragma once

#include <map>
#include <span>
#include <vector>

#include "logic/syntax/terms.h"
#include "logic/syntax/translation.h"

namespace spiketrace::logic::xlog {

/// The functions that translated xlog calls while it is ground, since clingo's own arithmetic has
/// 32 bits. The first argument of each is its index among the translation's calls.
class Calls {
 public:
  explicit Calls(const Translation& translation) : translation_(translation) {}

  clingo::Symbol operator()(std::string_view name, std::span<const clingo::Symbol> arguments);

  /// The rows that sums, minima and maxima were taken over. Those are right only if each is a fact.
  std::map<clingo::Symbol, Position> rows;

 private:
  Number number(clingo::Symbol symbol) const;
  Number apply(std::string_view sign, const Number& a, const Number& b) const;
  Number converted(const Number& value, std::string_view type) const;
  clingo::Symbol total(std::string_view kind,
                       const std::map<clingo::Symbol, clingo::Symbol>& values) const;
  [[noreturn]] void refuse(const std::string& message) const;

  const Translation& translation_;
  Position position_;
  /// By aggregate and group, and then by row.
  std::map<std::pair<clingo::Symbol, clingo::Symbol>, std::map<clingo::Symbol, clingo::Symbol>>
      noted_;
};

}  // namespace spiketrace::logic::xlog

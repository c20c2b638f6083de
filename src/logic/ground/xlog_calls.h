#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "logic/syntax/terms.h"
#include "logic/syntax/translation.h"

namespace spiketrace::logic::xlog {

/// The functions that translated xlog calls while it is ground, since clingo has no lists, and its
/// own arithmetic has 32 bits. The first argument of each is its index among the translation's
/// calls.
class Calls {
 public:
  using Symbols = std::vector<clingo::Symbol>;

  explicit Calls(Translation& translation) : translation_(translation) {}

  /// A rule gets an instance for each of the values.
  Symbols operator()(std::string_view name, std::span<const clingo::Symbol> arguments);

  /// The rows that a total was taken over all at once. It is right only if each is a fact.
  std::map<clingo::Symbol, Position> rows;

 private:
  /// One group of one aggregate, as syntax/xlog_aggregates.h notes it.
  struct Group {
    /// By row, its place among the values.
    std::unordered_map<clingo::Symbol, int> places;
    Symbols values;
    std::optional<clingo::Symbol> total;
  };

  Symbols answer(std::string_view name, int call, std::span<const clingo::Symbol> given);
  clingo::Symbol about_group(std::string_view name, int call,
                             std::span<const clingo::Symbol> given);

  Translation& translation_;
  /// By aggregate, and then by group.
  std::map<clingo::Symbol, std::map<clingo::Symbol, Group>> noted_;
  /// The calls that have drawn a warning.
  std::set<int> warned_;
};

}  // namespace spiketrace::logic::xlog

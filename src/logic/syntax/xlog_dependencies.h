#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

/// Which predicates the rules of each one read.
class Dependencies {
 public:
  using Predicates = std::set<std::string>;

  explicit Dependencies(const Module& module);

  /// Whether an atom in the body of `clause` lies on a cycle with its head.
  bool is_recursive(const Clause& clause, const Term& atom) const;
  /// With all that they depend on.
  Predicates with_needs(Predicates predicates) const {
    return closure(std::move(predicates), needs_);
  }
  /// With all that depend on them, other than through modal literals.
  Predicates with_readers(Predicates predicates) const {
    return closure(std::move(predicates), readers_);
  }

 private:
  using Edges = std::vector<std::vector<std::int32_t>>;

  Predicates closure(Predicates predicates, const Edges& edges) const;

  std::map<std::string, std::int32_t> indices_;
  std::vector<std::string> names_;
  Edges needs_, readers_;
  /// By predicate: one member of its cycle.
  std::vector<std::int32_t> cycle_;
};

}  // namespace spiketrace::logic::xlog

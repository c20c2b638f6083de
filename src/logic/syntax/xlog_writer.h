#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

using Words = std::vector<std::string>;

/// Writes clingo's text on behalf of one clause.
class Writer {
 public:
  /// `serial` numbers the hidden predicates of the whole program.
  Writer(const Position& origin, int& serial, Translation& out)
      : origin_(origin), serial_(serial), out_(out) {}

  void add_rule(const std::string& head, const Words& body) { out_.add_rule(head, body, origin_); }
  /// The name of a new predicate that no user sees.
  std::string hidden(const char* purpose) {
    return std::string(kHidden) + purpose + std::to_string(serial_++);
  }
  /// One of the functions of ground/xlog_calls.h.
  std::string call(const char* function, const Position& where, Words arguments,
                   std::optional<Formula> formula = std::nullopt) {
    arguments.insert(arguments.begin(), std::to_string(out_.calls.size()));
    out_.calls.push_back({where, std::move(formula)});
    return "@" + applied(function, arguments);
  }

 private:
  Position origin_;
  int& serial_;
  Translation& out_;
};

inline std::string quoted(const std::string& text) { return '"' + text + '"'; }

}  // namespace spiketrace::logic::xlog

#pragma once

#include <string_view>
#include <vector>

// Predicates that a system supplies. Read as ordinary predicates they would be empty, and the
// answer wrong. A signature is such as "member/2".
namespace spiketrace::logic {

/// One of xlog's that is solved while the program is ground.
struct BuiltIn {
  /// A letter for each argument: 'l' for a list, 'e' for an entry of those lists, and else '-'.
  std::string_view roles;
  /// The ways to call it, with '+' for each argument that must be bound.
  std::vector<std::string_view> modes;
};

/// Null if there is none.
const BuiltIn* find_built_in(std::string_view signature);

/// xlog's list and meta built-ins at any arity, and the names that it reserves.
bool is_xlog_built_in(std::string_view signature);
/// Those of ProbLog, and the common ones of Prolog's libraries.
bool is_prolog_built_in(std::string_view signature);

}  // namespace spiketrace::logic

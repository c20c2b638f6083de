#pragma once

#include <string>
#include <vector>

#include "logic/syntax/terms.h"

namespace spiketrace::logic {

/// What stands after xlog's `is`, ready to be evaluated.
struct Expression {
  /// An operator, a comparison, "abs", "min", "max", "pow", "cast" or "if". Empty for a leaf.
  std::string function;
  std::vector<Expression> operands;
  /// A leaf is a constant, or the variable at this place among the call's arguments.
  Number constant;
  int variable = -1;
  /// Such as "u32". Empty if it is unknown, or if the operands' types differ.
  std::string type;
  /// Whether xlog itself would accept it, since no operation in it mixes types.
  bool is_strictly_typed = true;
};

struct Formula {
  Expression expression;
  /// That of the variable that it binds, if known.
  std::string type;
};

}  // namespace spiketrace::logic

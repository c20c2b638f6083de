#pragma once

#include <memory>
#include <vector>

#include "spiketrace/shape/tracing_bool.h"

namespace spiketrace {

namespace symbolic {
struct Conditions;
}

/// Lets this thread assume `condition`. Throws ValueError, and changes nothing, if it is provably
/// false, alone or with the conditions before it.
void register_condition(const TracingBool& condition);

/// Stops assuming what this thread has registered in its current scope.
void clear_conditions();

/// Gives this thread an empty set of conditions. The outer set returns when the scope ends.
class ConditionScope {
 public:
  ConditionScope();
  ConditionScope(const ConditionScope&) = delete;
  ConditionScope& operator=(const ConditionScope&) = delete;

  /// Everything registered in this scope, once each and in order, to be verified when sizes are
  /// bound. Cleared conditions stay listed, since a decision may already rest on them.
  std::vector<TracingBool> conditions() const;

 private:
  std::shared_ptr<symbolic::Conditions> conditions_;
};

}  // namespace spiketrace

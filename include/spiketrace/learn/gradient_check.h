#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "spiketrace/learn/learner.h"

namespace spiketrace {

/// How a gradient compares with that of bptt. Two gradients of zero agree perfectly.
struct Agreement {
  double cosine = 0;
  /// The norm of the difference, over the norm of bptt's. It is infinite where only bptt's is zero.
  double relative_error = 0;
};

struct RuleCheck {
  Rule rule;
  /// Why the rule was not run, if it was not. The fields below are then empty.
  std::string skipped;
  /// Of all parameters as one vector.
  Agreement overall;
  std::map<std::string, Agreement> parameters;
  /// Of one gradient, without compiling.
  double seconds = 0;
  std::int64_t peak_bytes = 0;
};

/// Takes the gradient of `batch` under bptt, which comes first, and under each of `rules`, at the
/// learner's present parameters. With no rules, it tries the learner's own and the usual ones, and
/// skips any that would cost far more than bptt. The learner is left as it was.
std::vector<RuleCheck> check_gradients(Learner& learner, const Batch& batch,
                                       const std::vector<Rule>& rules = {},
                                       const std::function<void()>& poll = {});

/// A table of the rules, and then one of each rule's parameters.
std::string to_string(const std::vector<RuleCheck>& checks);

}  // namespace spiketrace

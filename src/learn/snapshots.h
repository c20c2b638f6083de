#pragma once

#include <map>
#include <string>

#include "base/fail.h"
#include "spiketrace/learn/learner.h"

// Reading and making snapshots without the cost of compiling a learner.
namespace spiketrace {

/// A parameter's name in a snapshot is this, and then its path.
inline const std::string kSavedParameters = "parameters.";

/// One of a snapshot's texts or tensors, which must be there.
template <class Value>
const Value& saved_entry(const std::map<std::string, Value>& entries, const std::string& name) {
  const auto found = entries.find(name);
  if (found == entries.end())
    fail("the snapshot has no '{}', so it is not a whole saved learner", name);
  return found->second;
}

/// Whether a learner writes, or may write, the entry of this name.
bool is_learners_text(const std::string& name);
bool is_learners_tensor(const std::string& name);

/// By path, as Learner::parameters gives them.
NamedTensors saved_parameters(const Snapshot& snapshot);

/// It is left out while it is 0.
inline const std::string kSavedCompletion = "model.completion";
double saved_completion(const Snapshot& snapshot);

/// `model` with its initial weights, and with no loss, optimiser or stream.
Snapshot untrained_snapshot(Module& model, const TracingShape& inputs,
                            const CompileOptions& options);

}  // namespace spiketrace

#include "learn/snapshots.h"

#include "graph/saved_step.h"
#include "graph/trace.h"
#include "learn/noise_feed.h"
#include "learn/saved_settings.h"
#include "sum_product/circuit.h"

namespace spiketrace {

bool is_learners_text(const std::string& name) {
  return name == "model" || name == "rule" || name == "optimizer" ||
         name == sum_product::kSavedLoss;
}

bool is_learners_tensor(const std::string& name) {
  return name == "noise" || name.starts_with("model.") || name.starts_with(kSavedParameters) ||
         name.starts_with("stream.") || name.starts_with("optimizer.");
}

NamedTensors saved_parameters(const Snapshot& snapshot) {
  NamedTensors parameters;
  for (const auto& [name, values] : snapshot.tensors) {
    if (name.starts_with(kSavedParameters))
      parameters[name.substr(kSavedParameters.size())] = values;
  }
  return parameters;
}

double saved_completion(const Snapshot& snapshot) {
  const auto found = snapshot.tensors.find(kSavedCompletion);
  if (found == snapshot.tensors.end()) return 0;
  if (found->second.size() != 1)
    fail("the saved completion has {} numbers, and not one; use another copy",
         found->second.size());
  return found->second.to_doubles()[0];
}

Snapshot untrained_snapshot(Module& model, const TracingShape& inputs,
                            const CompileOptions& options) {
  ensure(!options.int8, "an untrained snapshot is made in reals, and converted afterwards");
  const Step step = trace_step(model, inputs);
  Snapshot snapshot;
  snapshot.text["model"] = save_step(step, snapshot.tensors);
  snapshot.text["rule"] = save_options(options);
  for (const StepParameter& parameter : step.parameters) {
    snapshot.tensors[kSavedParameters + parameter.path] =
        parameter.reoriented(Tensor(parameter.handle->initial(), options.dtype));
  }
  NoiseFeed(0).save(snapshot.tensors);
  return snapshot;
}

}  // namespace spiketrace

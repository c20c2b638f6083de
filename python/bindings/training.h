#pragma once

#include "bindings/shared_learner.h"

namespace spiketrace::python {

/// Optimisers, schedules, scores and the learner's `fit`.
void bind_training(nb::module_& module, nb::class_<SharedLearner>& type);

}  // namespace spiketrace::python

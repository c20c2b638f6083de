#pragma once

#include "bindings/shared_learner.h"

namespace spiketrace::python {

/// The calls that take one step of a stream.
void bind_steps(nb::class_<SharedLearner>& type);

}  // namespace spiketrace::python

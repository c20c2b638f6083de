#pragma once

#include "learn/engine.h"

// Parameters and their like, between a GPU's ports and the caller's tensors on that GPU.
namespace spiketrace {

/// Refuses a learner on the CPU. `what` is the caller's name for the thing that needs a GPU.
TensorExchange& required_exchange(const Engine& engine, std::string_view what);
/// The same, where that is a tensor.
TensorExchange& exchange_for(const Engine& engine, const DeviceTensor& tensor,
                             std::string_view what);

/// The tensor, which is in the shape that a caller sees, as one step of one sample in the step's.
DeviceTensor as_one_row(DeviceTensor tensor, const StepParameter& parameter);

DeviceTensors export_parameters(Engine& engine);
/// If one is refused, none changes. `before_change` is called once all have been checked.
void import_parameters(Engine& engine, const DeviceTensors& values,
                       const std::function<void()>& before_change);

}  // namespace spiketrace

#pragma once

#include "backends/gpu/workspace.h"
#include "sum_product/inference.h"

namespace spiketrace::gpu {

/// See Device::load_circuit. source/circuit.cl has the method.
sum_product::Infer load_circuit(const sum_product::Circuit& circuit, Workspace& workspace);

}  // namespace spiketrace::gpu

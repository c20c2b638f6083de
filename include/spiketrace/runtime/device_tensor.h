#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "spiketrace/base/tensor.h"

namespace spiketrace {

/// An array in a GPU's memory, as DLPack describes one. Strides count elements.
struct DeviceTensor {
  /// Such as "cuda:0".
  std::string device;
  /// An address in the device's primary CUDA context, or a cl_mem that a learner made.
  std::uint64_t memory = 0;
  std::int64_t byte_offset = 0;
  DType dtype = DType::float32;
  Dims dims;
  Dims strides;
  /// Keeps the memory alive, if it is set.
  std::shared_ptr<const void> owner;
};

/// By dotted path.
using DeviceTensors = std::map<std::string, DeviceTensor>;

}  // namespace spiketrace

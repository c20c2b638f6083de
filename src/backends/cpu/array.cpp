#include "backends/cpu/array.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace spiketrace::cpu {

CpuArray::CpuArray(const ArrayShape& shape, MemoryUse& use) : Array(shape), memory_(use) {
  const std::int64_t row = padded_row_bytes(shape.format, shape.dtype);
  std::byte* data = memory_.reserve(bytes_for(shape.samples, shape.steps, row));
  rows_ = {data, shape.steps * row, row};
}

void CpuArray::swap_rows(CpuArray& other) {
  std::swap(memory_, other.memory_);
  std::swap(rows_, other.rows_);
}

void CpuArray::copy_from(const Array& other) {
  const std::int64_t samples = std::min(shape().samples, other.shape().samples);
  std::memcpy(rows_.data, other.on_host()->data, samples * rows_.sample_stride);
}

void CpuArray::clear() { std::memset(memory_.data(), 0, memory_.size()); }

}  // namespace spiketrace::cpu

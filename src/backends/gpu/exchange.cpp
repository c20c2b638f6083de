#include "backends/gpu/exchange.h"

#include <algorithm>

#include "backends/gpu/array.h"
#include "backends/gpu/loops.h"
#include "backends/gpu/plan.h"
#include "base/fail.h"

namespace spiketrace::gpu {
namespace {

const char* source_type(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return "unsigned char";
    case DType::int8: return "signed char";
    case DType::int16: return "short";
    case DType::uint16: return "unsigned short";
    case DType::int32: return "int";
    case DType::uint32: return "u32";
    case DType::int64: return "i64";
    case DType::uint64: return "u64";
    case DType::float32: return "float";
    case DType::float64: return "double";
  }
  bug("a DType is one of its enumerators");
}

/// Kernel source for an entry of one step of one sample.
std::string entry_of(const DeviceTensor& tensor, const std::string& index) {
  const Strided row{{tensor.dims.begin() + 2, tensor.dims.end()},
                    {tensor.strides.begin() + 2, tensor.strides.end()}};
  return fmt::format("entries[{}]", address_in(row.merged(), index));
}

}  // namespace

DeviceTensor GpuExchange::allocate(DType dtype, const Dims& dims) {
  Allocation memory(queue_, element_count(dims) * static_cast<std::int64_t>(size_of(dtype)));
  const Handle handle = memory.use();
  return {queue_.info().name, handle, 0, dtype, dims, row_major_strides(dims), memory.give_away()};
}

void GpuExchange::run(const DeviceTensor& tensor, std::int64_t first, std::int64_t count,
                      const Array& array, std::int64_t width, const std::string& statement) {
  const std::int64_t lanes = std::min<std::int64_t>(128, queue_.info().largest_group);
  const std::string source = fmt::format(
      "\nKERNEL({0}) exchange(GLOBAL char* tensor, GLOBAL char* array, WORDS flag, i64 offset, i64 "
      "step_stride, i64 sample_stride, i64 steps, i64 array_steps) {{\n"
      "const i64 sample = GROUP / steps, step = GROUP % steps, lane = LANE_IN_GROUP, lanes = {0};\n"
      "GLOBAL {1}* entries = (GLOBAL {1}*)(tensor + offset) + step * step_stride + sample * "
      "sample_stride;\n"
      "GLOBAL char* row = array + (sample * array_steps + step) * {2};\nEACH(i, {3}) "
      "{{\n{4}\n}}\n}}\n",
      lanes, source_type(tensor.dtype), row_bytes(array.shape().format, array.shape().dtype), width,
      statement);
  std::unique_ptr<Kernels>& kernels = kernels_[source];
  if (!kernels) kernels = queue_.compile(preamble(array.shape().dtype) + source);
  if (!flag_) flag_.emplace(queue_, sizeof(std::uint32_t));
  std::vector<std::uint64_t> arguments{
      tensor.memory, static_cast<const GpuArray&>(array).memory().use(), flag_->use()};
  const std::int64_t offset =
      tensor.byte_offset +
      first * tensor.strides[0] * static_cast<std::int64_t>(size_of(tensor.dtype));
  for (const std::int64_t number :
       {offset, tensor.strides[0], tensor.strides[1], count, array.shape().steps})
    arguments.push_back(number);
  queue_.launch(*kernels, "exchange", tensor.dims[1] * count, lanes, arguments);
}

bool GpuExchange::import_steps(const DeviceTensor& from, std::int64_t first, std::int64_t count,
                               Array& to) {
  const std::string& name = queue_.info().name;
  if (from.device != name)
    fail("the input is on {}, and the learner on {}; move one of them", from.device, name);
  const RowFormat& format = to.shape().format;
  if (format.kind == RowFormat::Kind::bits) {
    run(from, first, count, to, words_in(format.width),
        fmt::format("u32 word = 0;\nfor (i64 k = 32 * i; k < 32 * i + 32 && k < {}; ++k) word |= "
                    "(u32)({} != 0) << k % 32;\n((WORDS)row)[i] = word;",
                    format.width, entry_of(from, "k")));
    return true;
  }
  run(from, first, count, to, format.width,
      fmt::format("const real x = {};\n((REALS)row)[i] = x;\nif (!isfinite(x)) *flag = 1;",
                  entry_of(from, "i")));
  if (!is_float(from.dtype) ||
      queue_.download(flag_->use(), 0, 1, Queue::Cargo::metadata)[0] == std::byte{0})
    return true;
  queue_.fill(*flag_, 0);
  return false;
}

void GpuExchange::export_steps(const Array& from, std::int64_t first, std::int64_t count,
                               const DeviceTensor& to) {
  run(to, first, count, from, from.shape().format.width, entry_of(to, "i") + " = ((REALS)row)[i];");
}

Tensor GpuExchange::download(const DeviceTensor& tensor) {
  if (element_count(tensor.dims) == 0) return {tensor.dtype, tensor.dims};
  const auto size = static_cast<std::int64_t>(size_of(tensor.dtype));
  std::int64_t lowest = 0, highest = 0;
  for (std::size_t k = 0; k < tensor.dims.size(); ++k)
    (tensor.strides[k] < 0 ? lowest : highest) += (tensor.dims[k] - 1) * tensor.strides[k] * size;
  const Bytes span =
      queue_.download(tensor.memory, tensor.byte_offset + lowest, highest - lowest + size);
  return Tensor(TensorView{span.data() - lowest, tensor.dtype, tensor.dims, tensor.strides});
}

}  // namespace spiketrace::gpu

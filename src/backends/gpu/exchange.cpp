#include "backends/gpu/exchange.h"

#include <algorithm>
#include <bit>

#include "backends/gpu/array.h"
#include "base/fail.h"
#include "base/strided.h"

namespace spiketrace::gpu {
namespace {

std::int64_t element_bytes(const DeviceTensor& tensor) {
  return static_cast<std::int64_t>(size_of(tensor.dtype));
}

/// The arguments AXIS.
void append_axes(const DeviceTensor& tensor, std::vector<std::uint64_t>& arguments) {
  constexpr std::size_t kAxes = 8;
  const Strided row = Strided{{tensor.dims.begin() + 2, tensor.dims.end()},
                              {tensor.strides.begin() + 2, tensor.strides.end()}}
                          .merged();
  if (row.dims.size() > kAxes) {
    fail("an array on the GPU has the strides {}, too scattered to follow; make it contiguous",
         to_string(tensor.strides));
  }
  for (std::size_t axis = 1; axis <= kAxes; ++axis) {
    const bool exists = axis <= row.dims.size();
    arguments.push_back(exists ? row.dims[row.dims.size() - axis] : 1);
    arguments.push_back(exists ? row.strides[row.dims.size() - axis] : 0);
  }
}

}  // namespace

DeviceTensor GpuExchange::allocate(DType dtype, const Dims& dims) {
  Allocation memory(queue_, element_count(dims) * static_cast<std::int64_t>(size_of(dtype)));
  const Handle handle = memory.use();
  return {queue_.info().name, handle, 0, dtype, dims, row_major_strides(dims), memory.give_away()};
}

void GpuExchange::launch(Handle kernel, const Copy& copy) {
  constexpr std::int64_t kMostGroups = 2048;
  const auto& [task, tensor, first, count, array, scale] = copy;
  const ArrayShape& shape = array.shape();
  const std::int64_t samples = tensor.dims[1];
  const std::int64_t items = shape.format.width / (task == Task::import_bits ? 32 : 1) + 1;
  const std::int64_t groups = std::min(samples * count * items / lanes_ + 1, kMostGroups);
  const std::uint64_t scale_bits = shape.dtype == DType::float32
                                       ? std::bit_cast<std::uint32_t>(static_cast<float>(scale))
                                       : std::bit_cast<std::uint64_t>(scale);
  const std::int64_t offset =
      tensor.byte_offset + first * tensor.strides[0] * element_bytes(tensor);
  std::vector<std::uint64_t> arguments = arguments_of(
      task, groups, samples, count, scale_bits, workspace_.tally->use(),
      static_cast<const GpuArray&>(array).memory().use(), shape.steps, shape.format.width,
      tensor.memory, offset, tensor.dtype, tensor.strides[0], tensor.strides[1]);
  append_axes(tensor, arguments);
  queue_.launch({kernel, groups, lanes_, std::move(arguments)});
}

/// In as reals and as bits, through a view that turns each row's matrix round, and out again.
bool GpuExchange::imports_well(Handle kernel, DType dtype, DType given) {
  const Dims dims{2, 3, 5, 8};
  const std::int64_t width = dims[2] * dims[3];
  std::vector<double> values(element_count(dims));
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = k % 7 % 3 == 0 ? 1 : 0;
  const Tensor spikes(Tensor::from(dims, values), given);
  const Allocation memory(queue_, std::ssize(spikes.bytes()));
  queue_.upload(memory, spikes.bytes());
  const DeviceTensor turned{queue_.info().name, memory.use(), 0, given, dims, {120, 40, 1, 5}};
  const Tensor expected(download(turned), dtype);

  GpuArray reals(queue_, {dtype, {.width = width}, dims[1], dims[0]});
  GpuArray bits(queue_, {dtype, {RowFormat::Kind::bits, width, width}, dims[1], dims[0]});
  const DeviceTensor back = allocate(dtype, dims);
  launch(kernel, {Task::import_reals, turned, 0, dims[0], reals});
  launch(kernel, {Task::import_bits, turned, 0, dims[0], bits});
  launch(kernel, {Task::export_finite, back, 0, dims[0], reals});
  bool agrees = std::ranges::equal(download(back).bytes(), expected.bytes());
  values = expected.to_doubles();
  bits.read([&](const HostRows& rows) {
    for (std::int64_t k = 0; k < std::ssize(values); ++k) {
      const std::uint64_t word = *rows.row<std::uint64_t>(k / width % dims[1], k / width / dims[1]);
      agrees = agrees && static_cast<double>(word >> k % width & 1) == values[k];
    }
  });
  if (!were_imports_sound() || !were_gradients_finite()) return false;

  launch(kernel, {Task::export_finite, back, 0, dims[0], reals, HUGE_VAL});
  launch(kernel, {Task::import_reals, back, 0, dims[0], reals});
  return !were_imports_sound() && !were_gradients_finite() && agrees;
}

bool GpuExchange::passes_trial(Handle kernel, DType dtype) {
  const DType last = queue_.info().has_float64 ? DType::float64 : DType::float32;
  for (int given = 0; given <= static_cast<int>(last); ++given) {
    if (!imports_well(kernel, dtype, static_cast<DType>(given))) return false;
  }
  return true;
}

void GpuExchange::run(const Copy& copy) {
  const DType dtype = copy.array.shape().dtype;
  const auto trial = [&](Handle tried) { return passes_trial(tried, dtype); };
  launch(workspace_.fixed_kernel("exchange", dtype, lanes_, trial), copy);
}

void GpuExchange::import_steps(const DeviceTensor& from, std::int64_t first, std::int64_t count,
                               Array& to) {
  const std::string& name = queue_.info().name;
  if (from.device != name)
    fail("an array is on {}, and the learner on {}; move one of them", from.device, name);
  const bool wants_bits = to.shape().format.kind == RowFormat::Kind::bits;
  run({wants_bits ? Task::import_bits : Task::import_reals, from, first, count, to});
}

bool GpuExchange::were_imports_sound() {
  return workspace_.tally->take(Tally::kRefusedImports) == 0;
}

void GpuExchange::export_steps(const Array& from, std::int64_t first, std::int64_t count,
                               const DeviceTensor& to) {
  run({Task::export_any, to, first, count, from});
}

void GpuExchange::export_gradient(const Array& from, std::int64_t first, std::int64_t count,
                                  double scale, const DeviceTensor& to) {
  run({Task::export_finite, to, first, count, from, scale});
}

bool GpuExchange::were_gradients_finite() {
  return workspace_.tally->take(Tally::kInfiniteExports) == 0;
}

Tensor GpuExchange::download(const DeviceTensor& tensor) {
  if (element_count(tensor.dims) == 0) return {tensor.dtype, tensor.dims};
  const std::int64_t size = element_bytes(tensor);
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t k = 0; k < tensor.dims.size(); ++k)
    (tensor.strides[k] < 0 ? lowest : highest) += (tensor.dims[k] - 1) * tensor.strides[k] * size;
  const Staged span = Staging::unpinned(highest - lowest + size);
  queue_.begin_download(tensor.memory, tensor.byte_offset + lowest, span);
  queue_.wait();
  return Tensor(TensorView{span.data.get() - lowest, tensor.dtype, tensor.dims, tensor.strides});
}

DeviceTensor GpuExchange::duplicate(const DeviceTensor& tensor) {
  ensure(tensor.byte_offset == 0 && tensor.strides == row_major_strides(tensor.dims),
         "only a learner's own results are duplicated");
  DeviceTensor copy = allocate(tensor.dtype, tensor.dims);
  const std::int64_t bytes = element_count(tensor.dims) * element_bytes(tensor);
  if (bytes > 0) queue_.copy(tensor.memory, copy.memory, bytes);
  queue_.wait();
  return copy;
}

}  // namespace spiketrace::gpu

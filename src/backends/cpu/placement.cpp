#include "backends/cpu/placement.h"

#include "backends/cpu/array.h"
#include "base/fail.h"
#include "base/strided.h"

namespace spiketrace::cpu {
namespace {

/// How a buffer that is no port spaces its rows. Its `sample_stride` is all that one sample needs.
BufferView space_rows(Storage storage, std::int64_t row, std::int64_t steps, bool is_carried) {
  switch (storage) {
    case Storage::shared: return {};
    case Storage::sample:
    case Storage::scratch: return {.sample_stride = row};
    case Storage::rolling: return {.sample_stride = 2 * row, .step_stride = row, .step_mask = 1};
    case Storage::tape: return {.sample_stride = bytes_for(1, steps + 1, row), .step_stride = row};
    case Storage::block:
      // Only a recurrence gets its spare row. Without one, a sum finds all rows evenly spaced.
      return {.sample_stride = bytes_for(1, is_carried ? steps + 1 : steps, row),
              .step_stride = row};
  }
  bug("a Storage is one of its enumerators");
}

}  // namespace

Placement::Placement(const Program& program, Workspace& workspace)
    : program_(program),
      workspace_(workspace),
      is_carried_(program.buffers.size()),
      views_(program.buffers.size()),
      offsets_(program.buffers.size()) {
  for (const Buffer& buffer : program.buffers) {
    row_bytes_.push_back(padded_row_bytes(buffer.format, program.dtype));
    if (buffer.storage == Storage::shared && buffer.port.empty()) allocate_shared(buffer);
  }
  for (const Sweep& sweep : program.sweeps) {
    for (const Sweep::Carry& carry : sweep.carries) is_carried_[carry.buffer] = true;
    for (const Kernel& kernel : sweep.kernels) {
      const auto* product = std::get_if<kernel::Product>(&kernel);
      if (product != nullptr && product->x.values && !product->connection &&
          sweep.order != Sweep::Order::any)
        steps_densely_ = true;
    }
  }
}

void Placement::allocate_shared(const Buffer& buffer) {
  std::byte* data = shared_.emplace_back(workspace_.memory).reserve(row_bytes_.back());
  views_[row_bytes_.size() - 1].data = data;
  if (!buffer.values) return;
  const std::int64_t stride = buffer.values->size() == 1 ? 0 : 1;
  convert({buffer.values->bytes().data(), DType::float64, {buffer.format.width}, {stride}},
          program_.dtype, data);
}

/// No result depends on this choice.
std::int64_t Placement::choose_tile(const Launch& launch) const {
  constexpr std::int64_t kDenseRows = 18;
  constexpr std::int64_t kTapeBytes = 512 << 10;
  std::int64_t bytes_per_step = kLine;
  for (std::size_t i = 0; i < row_bytes_.size(); ++i) {
    if (is_tiled(i) || program_.buffers[i].storage == Storage::block)
      bytes_per_step += row_bytes_[i];
  }
  const std::int64_t wanted =
      std::max(steps_densely_ ? kDenseRows : 1, kTapeBytes / bytes_per_step / launch.steps);
  // A launch too small to fill one tile is not worth waking a thread for.
  if (wanted >= 8 * launch.samples && !steps_densely_) return launch.samples;
  return divide_up(launch.samples,
                   round_up(divide_up(launch.samples, wanted), workspace_.pool.size()));
}

void Placement::bind(const Launch& launch) {
  // Buffers a multiple of 4 KiB apart would make loads wait for unrelated stores.
  constexpr std::int64_t kStagger = 5 * kLine;
  tile_ = choose_tile(launch);
  tile_bytes_ = 0;
  std::int64_t arena_bytes = 0;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const Storage storage = program_.buffers[i].storage;
    if (!program_.buffers[i].port.empty()) {
      views_[i] = view_of_port(i, launch);
    } else if (storage != Storage::shared) {
      views_[i] = space_rows(storage, row_bytes_[i], launch.steps, is_carried_[i]);
      const std::int64_t samples = is_tiled(i) ? tile_ : launch.samples;
      std::int64_t& end = is_tiled(i) ? tile_bytes_ : arena_bytes;
      offsets_[i] = end;
      end += round_up(bytes_for(samples, 1, views_[i].sample_stride), kLine) + kStagger;
    }
  }
  std::byte* arena = workspace_.arena.reserve(arena_bytes);
  for (std::size_t i = 0; i < views_.size(); ++i) {
    if (views_[i].data == nullptr && !is_tiled(i)) views_[i].data = arena + offsets_[i];
  }
}

bool Placement::is_tiled(std::size_t buffer) const {
  const Storage storage = program_.buffers[buffer].storage;
  return storage == Storage::tape || storage == Storage::scratch || storage == Storage::rolling;
}

BufferView Placement::view_of_port(std::size_t index, const Launch& launch) const {
  const Buffer& buffer = program_.buffers[index];
  const auto& array = static_cast<const CpuArray&>(*launch.ports[index]);
  const bool has_samples = buffer.storage != Storage::shared;
  const bool has_steps = buffer.storage == Storage::block;
  const HostRows& rows = array.rows();
  return {rows.data, has_samples ? rows.sample_stride : 0, has_steps ? rows.step_stride : 0};
}

void Placement::enter_tile(Worker& worker, std::int64_t first) const {
  std::byte* tile = worker.tile.reserve(tile_bytes_);
  for (std::size_t i = 0; i < views_.size(); ++i) {
    BufferView& view = worker.views[i];
    view.data = is_tiled(i) ? tile + offsets_[i] : view.data + first * view.sample_stride;
  }
}

}  // namespace spiketrace::cpu

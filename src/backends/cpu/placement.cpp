#include "backends/cpu/placement.h"

#include "backends/cpu/array.h"
#include "base/strided.h"

namespace spiketrace::cpu {

namespace {

std::int64_t rows_to_share_weights(const Sweep& sweep, const Program& program) {
  if (sweep.order == Sweep::Order::any) return 0;
  std::int64_t bytes = 0;
  for (const Kernel& kernel : sweep.kernels) {
    const auto* product = std::get_if<kernel::Product>(&kernel);
    if (product != nullptr && product->x.values && !product->connection)
      bytes += row_bytes(program.buffers[product->matrix.buffer].format, program.dtype);
  }
  // The second cache can keep up with four rows, and the third with about eighteen.
  if (bytes == 0) return 0;
  return bytes <= kSecondCacheBytes ? 4 : 18;
}

}  // namespace

Placement::Placement(const Program& program, Workspace& workspace)
    : program_(program),
      workspace_(workspace),
      lives_(find_tape_lives(program)),
      frames_(program, lives_, workspace.generates_code),
      chunk_(chunk_steps(program)),
      is_carried_(program.buffers.size()),
      views_(program.buffers.size()),
      offsets_(program.buffers.size()) {
  for (const Buffer& buffer : program.buffers) {
    if (!buffer.port.empty()) ports_.push_back(static_cast<std::int32_t>(row_bytes_.size()));
    row_bytes_.push_back(padded_row_bytes(buffer.format, program.dtype));
    if (buffer.storage == Storage::shared && buffer.port.empty())
      allocate_shared(static_cast<std::int32_t>(row_bytes_.size() - 1));
  }
  for (const Sweep& sweep : program.sweeps) {
    for (const Sweep::Carry& carry : sweep.carries) is_carried_[carry.buffer] = true;
    dense_rows_ = std::max(dense_rows_, rows_to_share_weights(sweep, program));
  }
}

void Placement::allocate_shared(std::int32_t index) {
  const Buffer& buffer = program_.buffers[index];
  const std::int32_t first = frames_.first_of({index}).buffer;
  if (first == index)
    views_[first].data = shared_.emplace_back(workspace_.memory).reserve(frames_.bytes_of(first));
  std::byte* const data = views_[first].data + frames_.offset_of(index);
  views_[index].data = data;
  if (!buffer.values) return;
  const std::int64_t stride = buffer.values->size() == 1 ? 0 : 1;
  convert({buffer.values->bytes().data(), DType::float64, {buffer.format.width}, {stride}},
          program_.dtype, data);
}

/// No result depends on this choice.
std::int64_t Placement::choose_tile(const Launch& launch) const {
  // Samples would catch up the same rows at once.
  if (launch.catch_up != nullptr) return launch.samples;
  // A step of a narrow row must wait for the one before, unless other samples are there to work on.
  constexpr std::int64_t kMostInFlight = 8;
  std::int64_t bytes_per_step = kLine;
  for (std::size_t i = 0; i < row_bytes_.size(); ++i) {
    if (program_.buffers[i].storage >= Storage::block) bytes_per_step += row_bytes_[i];
  }
  const std::int64_t that_fit = kSecondCacheBytes / bytes_per_step / launch.steps;
  // A launch too small to fill one tile is not worth waking a thread for.
  if (that_fit >= 8 * launch.samples && dense_rows_ == 0) return launch.samples;
  const std::int64_t in_flight =
      std::clamp<std::int64_t>(kFirstCacheBytes / bytes_per_step, 1, kMostInFlight);
  const std::int64_t wanted = std::max({dense_rows_, in_flight, that_fit});
  return divide_up(launch.samples,
                   round_up(divide_up(launch.samples, wanted), workspace_.pool.size()));
}

/// For a buffer that is no port.
BufferView Placement::space_frames(std::int32_t buffer, std::int64_t steps) const {
  const std::int64_t frame = frames_.bytes_of(buffer);
  switch (program_.buffers[buffer].storage) {
    case Storage::shared: return {};
    case Storage::sample:
    case Storage::scratch: return {.sample_stride = frame};
    case Storage::rolling:
      return {.sample_stride = 2 * frame, .step_stride = frame, .step_mask = 1};
    case Storage::block:
      // Only a recurrence gets its spare row. Without one, a sum finds all rows evenly spaced.
      return {.sample_stride = bytes_for(1, is_carried_[buffer] ? steps + 1 : steps, frame),
              .step_stride = frame};
    case Storage::tape: break;
  }
  if (lives_[buffer] == TapeLife::block)
    return {.sample_stride = bytes_for(1, steps + 1, frame), .step_stride = frame};
  if (lives_[buffer] == TapeLife::call && !has_more_steps_) return {.sample_stride = frame};
  const std::int64_t chunk_bytes = bytes_for(1, std::min(chunk_, steps), frame);
  return {.sample_stride = lives_[buffer] == TapeLife::call ? 0 : chunk_bytes,
          .step_stride = frame,
          .step_mask = chunk_ - 1};
}

/// For a whole frame, once its view is spaced.
std::int64_t Placement::bytes_needed(std::int32_t buffer, const Launch& launch) const {
  const BufferView& view = views_[buffer];
  if (view.sample_stride == 0) return std::min(chunk_, launch.steps) * view.step_stride;
  return bytes_for(is_tiled(buffer) ? tile_ : launch.samples, 1, view.sample_stride);
}

void Placement::bind(const Launch& launch, const Marks& is_read_in_finish) {
  const std::tuple sizes(launch.samples, launch.steps, launch.catch_up != nullptr);
  if (sizes != laid_out_for_ || is_read_in_finish != is_read_in_finish_) {
    laid_out_for_ = {};
    is_read_in_finish_ = is_read_in_finish;
    lay_out(launch);
    laid_out_for_ = sizes;
  }
  std::byte* const arena = workspace_.arena.reserve(arena_bytes_);
  for (const std::int32_t i : in_arena_) views_[i].data = arena + offsets_[i];
  for (const std::int32_t i : ports_) views_[i] = view_of_port(i, launch);
}

void Placement::lay_out(const Launch& launch) {
  // Buffers a multiple of 4 KiB apart would make loads wait for unrelated stores.
  constexpr std::int64_t kStagger = 5 * kLine;
  tile_ = choose_tile(launch);
  has_more_steps_ = std::min(chunk_, launch.steps) >= tile_;
  tile_bytes_ = 0;
  arena_bytes_ = 0;
  in_tile_.clear();
  in_arena_.clear();
  for (std::int32_t i = 0; i < std::ssize(views_); ++i) {
    const Buffer& buffer = program_.buffers[i];
    if (!buffer.port.empty() || buffer.storage == Storage::shared) continue;
    views_[i] = space_frames(i, launch.steps);
    const std::int32_t first = frames_.first_of({i}).buffer;
    if (first == i) {
      std::int64_t& end = is_tiled(i) ? tile_bytes_ : arena_bytes_;
      offsets_[i] = end;
      end += round_up(bytes_needed(i, launch), kLine) + kStagger;
    }
    offsets_[i] = offsets_[first] + frames_.offset_of(i);
    (is_tiled(i) ? in_tile_ : in_arena_).push_back(i);
  }
}

bool Placement::is_tiled(std::size_t buffer) const {
  const Storage storage = program_.buffers[buffer].storage;
  if (storage == Storage::block)
    return program_.buffers[buffer].port.empty() && is_read_in_finish_[buffer] == 0;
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
  if (first > 0) {
    for (BufferView& view : worker.views) {
      if (view.data != nullptr) view.data += first * view.sample_stride;
    }
  }
  for (const std::int32_t i : in_tile_) worker.views[i].data = tile + offsets_[i];
}

}  // namespace spiketrace::cpu

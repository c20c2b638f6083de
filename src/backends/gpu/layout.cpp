#include "backends/gpu/layout.h"

#include <fmt/core.h>

namespace spiketrace::gpu {
namespace {

std::int64_t aligned(std::int64_t bytes) { return (bytes + 15) / 16 * 16; }

bool has_steps(Storage storage) { return storage == Storage::block || storage == Storage::tape; }

}  // namespace

double Extent::at(std::int64_t samples, std::int64_t steps) const {
  return fixed + samples * (per_sample + per_row * static_cast<double>(steps));
}

std::string Extent::str() const {
  if (per_sample == 0 && per_row == 0) return std::to_string(fixed);
  return fmt::format("({} + samples * ({} + steps * {}))", fixed, per_sample, per_row);
}

Layout::Layout(const Program& program, bool is_guarded) : is_guarded_(is_guarded) {
  for (const Buffer& buffer : program.buffers) {
    const std::int64_t bytes = row_bytes(buffer.format, program.dtype);
    if (!buffer.port.empty()) {
      add({Region::Home::port, {}, buffer.storage, bytes});
    } else if (buffer.values) {
      const TensorView all{buffer.values->bytes().data(),
                           DType::float64,
                           {buffer.format.width},
                           {buffer.values->size() == 1 ? 0 : 1}};
      add_constant(Tensor(all, program.dtype).bytes());
    } else if (buffer.storage == Storage::shared) {
      add({Region::Home::own, {own_bytes}});
      own_bytes += aligned(bytes);
    } else {
      add_rows(buffer.storage, bytes);
    }
  }
}

Ref Layout::add(const Region& region) {
  regions_.push_back(region);
  return {static_cast<std::int32_t>(regions_.size() - 1)};
}

Ref Layout::add_constant(std::span<const std::byte> bytes) {
  constants.resize(aligned(std::ssize(constants)));
  const Ref added = add({Region::Home::constants, {std::ssize(constants)}});
  constants.insert(constants.end(), bytes.begin(), bytes.end());
  return added;
}

Extent Layout::reserve(const Extent& bytes) {
  const Extent start = arena_bytes;
  if (is_guarded_)
    guards.push_back({start.fixed + bytes.fixed, start.per_sample + bytes.per_sample,
                      start.per_row + bytes.per_row});
  arena_bytes.fixed += aligned(bytes.fixed) + (is_guarded_ ? Queue::kGuardBytes : 0);
  arena_bytes.per_sample += aligned(bytes.per_sample);
  arena_bytes.per_row += aligned(bytes.per_row);
  return start;
}

Ref Layout::add_rows(Storage storage, std::int64_t row_bytes) {
  if (storage == Storage::shared) return add_piece({row_bytes});
  const Extent bytes{0, (storage == Storage::rolling ? 2 : 1) * row_bytes,
                     has_steps(storage) ? row_bytes : 0};
  return add({Region::Home::arena, reserve(bytes), storage, row_bytes});
}

Ref Layout::add_piece(const Extent& bytes) { return add({Region::Home::arena, reserve(bytes)}); }

std::string Layout::start_of(std::int32_t region) const {
  constexpr std::array kHomes{"", "constants", "own", "arena"};
  const Region& found = regions_[region];
  if (found.home == Region::Home::port) return fmt::format("port{}", region);
  return fmt::format("{} + {}", kHomes.at(static_cast<std::size_t>(found.home)),
                     found.offset.str());
}

std::string Layout::sample_stride(std::int32_t region) const {
  const auto& [home, offset, storage, bytes] = regions_[region];
  if (storage == Storage::shared) return "0";
  if (!has_steps(storage)) return std::to_string((storage == Storage::rolling ? 2 : 1) * bytes);
  return home == Region::Home::port ? fmt::format("steps{} * {}", region, bytes)
                                    : fmt::format("(steps + 1) * {}", bytes);
}

std::string Layout::address(Ref ref, const std::string& sample, const std::string& step) const {
  const Region& region = regions_[ref.buffer];
  std::string text = start_of(ref.buffer);
  if (region.storage != Storage::shared)
    text += fmt::format(" + {} * {}", sample, sample_stride(ref.buffer));
  if (has_steps(region.storage))
    text += fmt::format(" + ({} + {}L) * {}", step, ref.shift, region.row_bytes);
  if (region.storage == Storage::rolling)
    text += fmt::format(" + ({} + {}L) % 2 * {}", step, ref.shift, region.row_bytes);
  return text;
}

std::string Layout::rows(Ref ref) const {
  const Region& region = regions_[ref.buffer];
  const std::int64_t step_stride = has_steps(region.storage) ? region.row_bytes : 0;
  return fmt::format("rows_at({} + {}, {}, {})", start_of(ref.buffer), ref.shift * step_stride,
                     sample_stride(ref.buffer), step_stride);
}

}  // namespace spiketrace::gpu

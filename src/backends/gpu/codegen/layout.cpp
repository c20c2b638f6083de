#include "backends/gpu/codegen/layout.h"

#include <fmt/core.h>

#include "backends/gpu/queue.h"

namespace spiketrace::gpu {
namespace {

std::int64_t aligned(std::int64_t bytes) { return (bytes + 15) / 16 * 16; }

}  // namespace

double Extent::at(std::int64_t samples, std::int64_t steps) const {
  return fixed + samples * (per_sample + per_row * static_cast<double>(steps));
}

std::string Extent::str() const {
  if (is_fixed()) return std::to_string(fixed);
  return fmt::format("({} + samples * ({} + steps * {}))", fixed, per_sample, per_row);
}

Layout::Layout(const Program& program, bool is_guarded) : is_guarded_(is_guarded) {
  for (const Buffer& buffer : program.buffers) {
    const std::int64_t bytes = row_bytes(buffer.format, program.dtype);
    if (!buffer.port.empty()) {
      add({Region::Home::port, buffer.storage, bytes});
    } else if (buffer.values) {
      const TensorView all{buffer.values->bytes().data(),
                           DType::float64,
                           {buffer.format.width},
                           {buffer.values->size() == 1 ? 0 : 1}};
      add_constant(Tensor(all, program.dtype).bytes());
    } else if (buffer.storage == Storage::shared) {
      add({Region::Home::own, Storage::shared, bytes, {bytes}});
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
  const Ref added = add({.home = Region::Home::constants,
                         .row_bytes = std::ssize(bytes),
                         .offset = Extent{std::ssize(constants)}});
  constants.insert(constants.end(), bytes.begin(), bytes.end());
  return added;
}

Ref Layout::add_rows(Storage storage, std::int64_t row_bytes) {
  Region region{Region::Home::arena, storage, row_bytes, {row_bytes}};
  if (storage != Storage::shared) {
    region.bytes = {.per_sample = (storage == Storage::rolling ? 2 : 1) * row_bytes,
                    .per_row = region.has_steps() ? row_bytes : 0};
  }
  return add(region);
}

Ref Layout::add_piece(const Extent& bytes) { return add({.bytes = bytes}); }

const Extent& Layout::place(std::int32_t region) {
  auto& [home, storage, row_bytes, bytes, offset] = regions_[region];
  if (offset) return *offset;
  if (home == Region::Home::own) {
    offset = Extent{own_bytes};
    own_bytes += aligned(bytes.fixed);
    return *offset;
  }
  offset = arena_bytes;
  if (is_guarded_) {
    guards.push_back({offset->fixed + bytes.fixed, offset->per_sample + bytes.per_sample,
                      offset->per_row + bytes.per_row});
  }
  arena_bytes.fixed += aligned(bytes.fixed) + (is_guarded_ ? Queue::kGuardBytes : 0);
  arena_bytes.per_sample += aligned(bytes.per_sample);
  arena_bytes.per_row += aligned(bytes.per_row);
  return *offset;
}

}  // namespace spiketrace::gpu

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/program.h"

namespace spiketrace::gpu {

/// A number that is linear in a launch's samples, and in its rows.
struct Extent {
  /// As a real, so that it cannot overflow.
  double at(std::int64_t samples, std::int64_t steps) const;
  /// As kernel source.
  std::string str() const;
  bool is_fixed() const { return per_sample == 0 && per_row == 0; }

  std::int64_t fixed = 0, per_sample = 0, per_row = 0;
};

/// Some rows, and where they lie if they are in the device's main memory.
struct Region {
  enum class Home : std::uint8_t {
    port,       ///< the caller's array
    constants,  ///< written once
    own,        ///< kept from one launch of this program to the next
    arena,      ///< shared by all programs, and kept only within a launch
  };

  bool has_steps() const { return storage == Storage::block || storage == Storage::tape; }
  /// Whether only this program's kernels ever see it.
  bool is_internal() const { return home == Home::own || home == Home::arena; }

  Home home = Home::arena;
  Storage storage = Storage::shared;
  std::int64_t row_bytes = 0;
  Extent bytes;
  /// Within its home, once it has been placed.
  std::optional<Extent> offset;
};

/// A program's buffers, and the further ones that its kernels need. A buffer's region has the
/// buffer's own number.
class Layout {
 public:
  Layout(const Program& program, bool is_guarded);

  const Region& operator[](std::int32_t region) const { return regions_[region]; }
  /// Of rows for each sample, or for each sample and step.
  Ref add_rows(Storage storage, std::int64_t row_bytes);
  /// One piece of the arena.
  Ref add_piece(const Extent& bytes);
  template <class T>
  Ref add_table(const std::vector<T>& values) {
    return add_constant(std::as_bytes(std::span(values)));
  }
  /// Gives a region its memory, unless it has some. One that stays on the chip never needs any.
  const Extent& place(std::int32_t region);

  std::vector<std::byte> constants;
  std::int64_t own_bytes = 0;
  Extent arena_bytes;
  /// Where the arena's guard bands begin.
  std::vector<Extent> guards;

 private:
  Ref add(const Region& region);
  Ref add_constant(std::span<const std::byte> bytes);

  bool is_guarded_;
  std::vector<Region> regions_;
};

}  // namespace spiketrace::gpu

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "backends/gpu/queue.h"
#include "runtime/program.h"

namespace spiketrace::gpu {

/// A number that is linear in a launch's samples, and in its rows.
struct Extent {
  /// As a real, so that it cannot overflow.
  double at(std::int64_t samples, std::int64_t steps) const;
  /// As kernel source.
  std::string str() const;

  std::int64_t fixed = 0, per_sample = 0, per_row = 0;

  bool operator==(const Extent&) const = default;
};

/// Where some rows lie.
struct Region {
  enum class Home : std::uint8_t {
    port,       ///< the caller's array
    constants,  ///< written once
    own,        ///< kept from one launch of this program to the next
    arena,      ///< shared by all programs, and kept only within a launch
  };
  Home home = Home::arena;
  Extent offset;
  Storage storage = Storage::shared;
  std::int64_t row_bytes = 0;
};

/// Places a program's buffers, and the further ones that its kernels need. A buffer's region has
/// the buffer's own number.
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

  /// Kernel source for the address of a row.
  std::string address(Ref ref, const std::string& sample, const std::string& step) const;
  /// The same for a `Rows` of them all.
  std::string rows(Ref ref) const;

  Bytes constants;
  std::int64_t own_bytes = 0;
  Extent arena_bytes;
  /// Where the arena's guard bands begin.
  std::vector<Extent> guards;

 private:
  Ref add(const Region& region);
  Ref add_constant(std::span<const std::byte> bytes);
  Extent reserve(const Extent& bytes);
  std::string start_of(std::int32_t region) const;
  std::string sample_stride(std::int32_t region) const;

  bool is_guarded_;
  std::vector<Region> regions_;
};

}  // namespace spiketrace::gpu

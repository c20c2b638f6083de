#include <algorithm>
#include <optional>

#include "backends/cpu/machine.h"
#include "backends/cpu/routine.h"

namespace spiketrace::cpu {
namespace {

/// Whether one step reads what another writes.
bool links_steps(const kernel::Map& map) {
  return std::ranges::any_of(map.terms, [&](const kernel::Map::Term& written) {
    return written.destination && std::ranges::any_of(map.terms, [&](const auto& read) {
             return read.source.buffer == written.destination.buffer;
           });
  });
}

template <class T>
class MapRoutine final : public Routine {
 public:
  MapRoutine(const kernel::Map& map, const Setting& setting)
      : code_(assemble(map)),
        width_(map.width),
        padded_(padded_row_bytes({.width = width_}, setting.program.dtype) / sizeof(T)),
        may_join_(padded_ <= kSlot / 4 && !links_steps(map)),
        memory_(setting.memory),
        threads_(setting.threads) {}

  double work(const Worker&) const override {
    return static_cast<double>(width_) * std::ssize(code_.instructions) / 4;
  }

  Slicing slicing() const override { return {width_}; }

  void run(Worker& worker, const RowSpan& rows, const Slice& slice) override {
    std::optional<Registers>& registers = threads_[worker.thread];
    if (!registers) registers.emplace(code_, memory_);
    const auto [first, width] = slice.of(width_, Slicing::kUnit);
    Cursor<T>* cursor = registers->cursors;
    for (const MachineCode::Stream& stream : code_.streams) {
      const Rows<T> found = worker.rows<T>(stream.ref, rows);
      *cursor++ = {found.data + first, found.stride};
    }
    for (const Ref splat : code_.splats) {
      const Rows<T> found = worker.rows<T>(splat, rows);
      *cursor++ = {found.data, found.stride};
    }
    if (may_join_ && rows.count >= kLeastJoined && writes_adjacent_rows(registers->cursors))
      return run_joined(*registers, rows.count);
    kernels_.run({code_.instructions, registers->slots, registers->cursors,
                  std::ssize(code_.streams), std::ssize(code_.splats), rows.count, width});
  }

 private:
  static constexpr std::int64_t kSlot = kAccumulatorBytes / sizeof(T), kLeastJoined = 8;

  /// One thread's slots, on cache lines of their own.
  struct Registers {
    Registers(const MachineCode& code, MemoryUse& use)
        : values(use), pointers(use), positions(use) {
      const std::int64_t streams = std::ssize(code.streams);
      const std::int64_t splats = std::ssize(code.splats);
      const std::int64_t others = splats + std::ssize(code.literals) + code.temporaries;
      storage = values.reserve<T>((streams + others) * kSlot);
      slots = pointers.reserve<T*>(streams + others);
      cursors = positions.reserve<Cursor<T>>(2 * (streams + splats));
      for (std::int64_t s = 0; s < streams + others; ++s) slots[s] = storage + s * kSlot;
      for (std::size_t i = 0; i < code.literals.size(); ++i) {
        std::fill_n(slots[streams + splats + i], kSlot, static_cast<T>(code.literals[i]));
      }
    }

    Memory values, pointers, positions;
    T* storage;
    T** slots;
    Cursor<T>* cursors;
  };

  bool writes_adjacent_rows(const Cursor<T>* cursors) const {
    for (std::size_t s = 0; s < code_.streams.size(); ++s) {
      if (code_.streams[s].is_written && cursors[s].stride != padded_) return false;
    }
    return true;
  }

  /// Narrow rows would leave the accumulator mostly empty, so several go through as one. Operands
  /// that are not adjacent rows are first laid out as such.
  void run_joined(Registers& registers, std::int64_t rows) const {
    const std::int64_t streams = std::ssize(code_.streams);
    const std::int64_t operands = streams + std::ssize(code_.splats);
    Cursor<T>* const joined = registers.cursors + operands;
    for (std::int64_t first = 0; first < rows; first += kSlot / padded_) {
      const std::int64_t count = std::min(kSlot / padded_, rows - first);
      for (std::int64_t s = 0; s < operands; ++s) {
        const Rows<T> from{registers.cursors[s].row, registers.cursors[s].stride};
        const bool is_adjacent = s < streams && from.stride == padded_;
        joined[s] = {is_adjacent ? from[first] : registers.storage + s * kSlot, 0};
        if (is_adjacent || (first > 0 && from.stride == 0)) continue;
        for (std::int64_t r = 0; r < count; ++r) {
          T* const to = joined[s].row + r * padded_;
          if (s < streams) {
            std::copy_n(from[first + r], padded_, to);
          } else {
            std::fill_n(to, width_, *from[first + r]);
          }
        }
      }
      kernels_.run({code_.instructions, registers.slots, joined, operands, 0, 1, count * padded_});
    }
    for (std::int64_t s = streams; s < operands; ++s)
      registers.slots[s] = registers.storage + s * kSlot;
  }

  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  MachineCode code_;
  std::int64_t width_, padded_;
  bool may_join_;
  MemoryUse& memory_;
  std::vector<std::optional<Registers>> threads_;
};

}  // namespace

RoutinePtr prepare(const kernel::Map& kernel, const Setting& setting) {
  return make_routine<MapRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu

#include <optional>

#include "backends/cpu/machine.h"
#include "backends/cpu/routine.h"

namespace spiketrace::cpu {
namespace {

template <class T>
class MapRoutine final : public Routine {
 public:
  MapRoutine(const kernel::Map& map, const Setting& setting)
      : code_(assemble(map)),
        width_(map.width),
        memory_(setting.memory),
        threads_(setting.threads) {}

  std::int64_t parts(const Worker&, int threads) const override {
    return parts_for(static_cast<double>(width_) * std::ssize(code_.instructions) / 4, threads);
  }

  Cut cut() const override { return {width_}; }

  void run(Worker& worker, const Run& rows, const Part& part) override {
    std::optional<Registers>& registers = threads_[worker.thread];
    if (!registers) registers.emplace(code_, memory_);
    const auto [first, width] = part.of(width_, Cut::kUnit);
    Cursor<T>* cursor = registers->cursors;
    for (const Ref stream : code_.streams) {
      const Rows<T> found = worker.rows<T>(stream, rows);
      *cursor++ = {found.data + first, found.stride};
    }
    for (const Ref splat : code_.splats) {
      const Rows<T> found = worker.rows<T>(splat, rows);
      *cursor++ = {found.data, found.stride};
    }
    kernels_.run({code_.instructions, registers->slots, registers->cursors,
                  std::ssize(code_.streams), std::ssize(code_.splats), rows.count, width});
  }

 private:
  static constexpr std::int64_t kSlot = kAccumulatorBytes / sizeof(T);

  /// One thread's slots, on cache lines of their own.
  struct Registers {
    Registers(const MachineCode& code, MemoryUse& use)
        : values(use), pointers(use), positions(use) {
      const std::int64_t streams = std::ssize(code.streams);
      const std::int64_t splats = std::ssize(code.splats);
      const std::int64_t others = splats + std::ssize(code.literals) + code.temporaries;
      T* storage = values.reserve<T>(others * kSlot);
      slots = pointers.reserve<T*>(streams + others);
      cursors = positions.reserve<Cursor<T>>(streams + splats);
      for (std::int64_t s = 0; s < others; ++s) slots[streams + s] = storage + s * kSlot;
      for (std::size_t i = 0; i < code.literals.size(); ++i) {
        std::fill_n(slots[streams + splats + i], kSlot, static_cast<T>(code.literals[i]));
      }
    }

    Memory values, pointers, positions;
    T** slots;
    Cursor<T>* cursors;
  };

  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  MachineCode code_;
  std::int64_t width_;
  MemoryUse& memory_;
  std::vector<std::optional<Registers>> threads_;
};

}  // namespace

RoutinePtr prepare(const kernel::Map& kernel, const Setting& setting) {
  return make_routine<MapRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu

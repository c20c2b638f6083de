#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "events/kernels/kernels.h"
#include "runtime/program.h"

// Where no code can be generated, maps run on a small virtual machine. Its one accumulator is half
// of the SIMD registers: an instruction does up to 8 or 16 vectors' work for one dispatch, and a
// value that the next instruction consumes never touches memory.
namespace spiketrace::cpu {

/// The most bytes that the accumulator holds on any processor.
inline constexpr std::int64_t kAccumulatorBytes = 1024;

/// Names an opcode with the accumulator as its operand `position`.
constexpr int form(Opcode opcode, int position) { return static_cast<int>(opcode) * 3 + position; }
/// Replaces the accumulator with slot `a`.
inline constexpr int kLoad = form(Opcode::copy, 1);

struct Instruction {
  static constexpr std::int32_t kNoSlot = -1;

  std::int32_t form = kLoad;
  /// The slots of the other operands, in order.
  std::int32_t a = 0;
  std::int32_t b = 0;
  std::int32_t store = kNoSlot;
};

/// Slots are numbered through `streams`, then `splats`, `literals` and the temporaries.
struct MachineCode {
  /// A row that is read or written entry by entry.
  struct Stream {
    Ref ref;
    bool is_written = false;
  };

  std::vector<Instruction> instructions;
  std::vector<Stream> streams;
  /// Rows of one entry, which is repeated.
  std::vector<Ref> splats;
  std::vector<double> literals;
  std::int32_t temporaries = 0;
};

MachineCode assemble(const kernel::Map& map);

template <class T>
struct Cursor {
  T* row;
  std::int64_t stride;
};

template <class T>
struct MachineRun {
  std::span<const Instruction> instructions;
  /// By slot. The machine sets those of the streams.
  T** slots;
  /// For the streams, then the splats.
  Cursor<T>* cursors;
  std::int64_t streams;
  std::int64_t splats;
  std::int64_t rows;
  std::int64_t width;
};

/// The first half of kernel::SynapseTrace, for some rows and columns of one sample's traces.
template <class T>
struct TracePass {
  T* traces;
  T* sum;
  /// Rows with an entry for each column. Null decays leave the traces alone.
  const T* const* signals;
  const T* const* decays;
  std::int64_t states, state_stride;
  std::int64_t rows, row_stride;
  std::int64_t columns;
  /// A line for each state.
  T* spare;
};

/// Evenly spaced runs of adjacent numbers, in two arrays.
struct Runs {
  std::int64_t count, length;
  std::int64_t in_stride, out_stride;
};

template <class T>
struct MachineKernels {
  /// Rows must be aligned and padded to a cache line. It computes on the padding too.
  void (*run)(const MachineRun<T>& run);
  T (*sum)(const T* x, std::int64_t size);
  T (*maximum)(const T* x, std::int64_t size);
  /// out[r * columns + c] = in[c * stride + r]
  void (*transpose)(const T* in, T* out, std::int64_t rows, std::int64_t columns,
                    std::int64_t stride);
  void (*read_and_decay)(const TracePass<T>& pass);
  void (*copy_runs)(const T* in, T* out, const Runs& runs);
  void (*add_runs)(const T* in, T* out, const Runs& runs);
  /// out = maximum(out, in)
  void (*raise_runs)(const T* in, T* out, const Runs& runs);
  /// As kernel::Pool and kernel::Unpool.
  void (*maximum_of_pairs)(const T* in, std::int64_t spacing, T* out, const Runs& runs);
  /// These two take runs of at most 64 numbers, with a word for each.
  void (*compare_pairs)(const T* in, std::int64_t spacing, Word* choices, const Runs& runs);
  void (*unpool)(const T* in, const Word* choices, std::int64_t choice_stride, T* out,
                 std::int64_t spacing, const Runs& runs);
};

/// For the widest instruction set that this processor has.
template <class T>
const MachineKernels<T>& machine_kernels();

}  // namespace spiketrace::cpu

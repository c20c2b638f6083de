#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "backends/cpu/frames.h"
#include "backends/cpu/x86/vector_program.h"

#define XBYAK_NO_OP_NAMES
#include "xbyak/xbyak.h"

// A generated function runs some kernels on some rows:
//
//   for each of `rounds`:  for each kernel:  for each of `rows`:  the kernel's own code
//
// Its one argument is its *block*: memory of the calling thread that holds those counts, a cursor
// for each frame of buffers, the constants, and room for values that do not fit the registers.
//
// The general registers are used like this:
//
//   rdi            the block
//   rbp            how many rows are left
//   rbx, r8..r15   the present kernel's cursors, as far as they go
//   rax            a cursor that has no register, until the next address is formed
//   rcx, rdx, rsi  the kernel's own, as are r12..r15 if it has at most five cursors
namespace spiketrace::cpu::x86 {

/// The start of a block.
struct Counts {
  std::int64_t rounds;
  std::int64_t rows;
  /// The bytes of each row that a sliced map takes.
  std::int64_t first_byte, end_byte;
  /// What the function counts.
  std::int64_t events;
};

/// Where a frame's rows are. The caller sets the first three, and strides count bytes.
struct RowCursor {
  std::byte* first;
  std::int64_t row_stride;
  std::int64_t round_stride;
  std::byte* present;
};

/// Xbyak, with what the kernels' writers share: one spelling for both instruction sets and both
/// real types, the block's layout, and the loops.
class Assembler : public Xbyak::CodeGenerator {
 public:
  using Vector = Xbyak::Ymm;
  using Body = std::function<void()>;
  static constexpr LabelType kFar = T_NEAR;

  /// `bytes` are those of a vector: 32 for AVX2, and 64 for AVX-512.
  /// `direction` is the way that the steps go: 1 or -1, or 0 if there are none.
  Assembler(const Program& written, const Frames& frames, int bytes, int direction);

  /// Writes the whole function around the kernels that `body` writes.
  void write_function(const Body& body);
  std::span<const std::uint8_t> code() const { return {getCode(), getSize()}; }
  /// What each block starts as.
  const std::vector<std::byte>& block() const { return block_; }
  /// By the first row of a frame, where its RowCursor lies in the block.
  const std::map<Ref, int>& cursors() const { return cursors_; }

  // Rows.

  /// Points cursors at the first of the rows. The frames named most often get the registers.
  void begin_rows(const std::vector<Ref>& refs);
  /// Runs `body` while `at_once` rows are left, moving the cursors on by so many.
  void loop_over_rows(int at_once, const Body& body);
  /// The present row. It holds only until the next call.
  Xbyak::RegExp row(Ref ref);
  /// Asks for a line of the row of some steps ahead, if that is not in the nearer caches. The
  /// processor would not foresee it, among so many streams.
  void prefetch(Ref ref, const Xbyak::RegExp& column = {});
  Xbyak::Address row_stride(Ref ref);
  const RowFormat& format(Ref ref) const { return program.buffers[ref.buffer].format; }

  // The block.

  Xbyak::Address counts(std::size_t offset) { return qword[rdi + offset]; }
  Xbyak::Address spill_slot(int index);
  /// A vector with `first` in the lanes below `count`, and `rest` in the others.
  Xbyak::Address constant(std::uint64_t first, int count, std::uint64_t rest);
  Xbyak::Address constant(std::uint64_t bits) { return constant(bits, 0, bits); }
  std::uint64_t bits_of(double number) const;

  // Vectors.

  Vector vector(int index) const;
  int vectors_for(std::int64_t width) const {
    return static_cast<int>((width + lanes - 1) / lanes);
  }
  void clear(const Vector& to) { vxorps(to, to, to); }
  void broadcast(const Vector& to, const Xbyak::RegExp& from);
  void combine(Arithmetic how, const Vector& to, const Vector& a, const Xbyak::Operand& b);
  /// to += a b, or to -= a b
  void accumulate(bool subtracts, const Vector& to, const Vector& a, const Xbyak::Operand& b);
  /// to = c + to a, or to = c - to a
  void scale_and_add(bool subtracts, const Vector& to, const Vector& a, const Xbyak::Operand& c);
  /// to = c + to b, or to = c - to b, where it is b that may lie in memory
  void scale_from_memory(bool subtracts, const Vector& to, const Vector& c,
                         const Xbyak::Operand& b);
  void apply(const VectorOp& unary, const Vector& to, const Vector& a);

  /// Sets the mask, which the three below read.
  void compare(Comparison how, const Vector& a, const Xbyak::Operand& b);
  void blend(const Vector& to, const Vector& no, const Xbyak::Operand& yes);
  void blend_with_zero(const Vector& to, const Xbyak::Operand& yes);
  void mask_to_bits(const Xbyak::Reg32& to);

  const Program& program;
  const bool is_single;
  const int vector_bytes;
  const int lanes;
  /// How many vector registers the kernels may use. AVX2 gives up one for the mask.
  const int registers;

 private:
  bool is_wide() const { return vector_bytes == 64; }
  Vector mask_vector() const { return vector(registers); }
  int allocate(int bytes);
  Xbyak::Address cursor_field(Ref frame, std::size_t offset);
  void advance_round();

  const Frames& frames_;
  int direction_;
  std::vector<std::byte> block_;
  std::map<Ref, int> cursors_;
  std::map<std::vector<std::byte>, int> constants_;
  std::vector<int> spill_slots_;
  /// The present kernel's frames, of which the first have registers.
  std::vector<Ref> active_;
};

/// Each writes one kernel's loop over the rows.
void write_map(Assembler& code, const VectorProgram& program, std::int64_t width, bool is_sliced);
void write_product(Assembler& code, const kernel::Product& product, bool reads_plain_matrix);
void write_pack(Assembler& code, const kernel::Repack& pack);
void write_reduce(Assembler& code, const kernel::Reduce& reduce);

}  // namespace spiketrace::cpu::x86

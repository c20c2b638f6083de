#include "backends/cpu/x86/assembler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "backends/cpu/memory.h"

namespace spiketrace::cpu::x86 {
namespace {

using Xbyak::Operand;

constexpr std::array kCursorRegisters{Operand::RBX, Operand::R8,  Operand::R9,
                                      Operand::R10, Operand::R11, Operand::R12,
                                      Operand::R13, Operand::R14, Operand::R15};
constexpr std::array kPreserved{Operand::RBX, Operand::RBP, Operand::R12,
                                Operand::R13, Operand::R14, Operand::R15};

/// Code is written to ordinary memory, and CodePage copies it.
struct OrdinaryMemory final : Xbyak::Allocator {
  bool useProtect() const override { return false; }
};

Xbyak::Allocator* ordinary_memory() {
  static OrdinaryMemory allocator;
  return &allocator;
}

}  // namespace

/// Writes the instruction for the program's real type.
#define SPIKETRACE_REAL(stem, ...) (is_single ? stem##s(__VA_ARGS__) : stem##d(__VA_ARGS__))

Assembler::Assembler(const Program& written, const Frames& frames, int bytes, int direction)
    : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow, ordinary_memory()),
      program(written),
      is_single(written.dtype == DType::float32),
      vector_bytes(bytes),
      lanes(bytes / (is_single ? 4 : 8)),
      registers(is_wide() ? 32 : 15),
      frames_(frames),
      direction_(direction) {
  allocate(sizeof(Counts));
}

void Assembler::write_function(const Body& body) {
  for (const int index : kPreserved) push(Xbyak::Reg64(index));
  const Xbyak::Label round = L();
  body();
  advance_round();
  dec(counts(offsetof(Counts, rounds)));
  jnz(round, kFar);
  std::for_each(kPreserved.rbegin(), kPreserved.rend(),
                [&](int index) { pop(Xbyak::Reg64(index)); });
  vzeroupper();
  ret();
  ready();
}

void Assembler::advance_round() {
  for (const auto& [frame, offset] : cursors_) {
    const Storage storage = program.buffers[frame.buffer].storage;
    if (storage == Storage::shared) continue;
    const Xbyak::Address stride = cursor_field(frame, offsetof(RowCursor, round_stride));
    mov(rax, stride);
    add(cursor_field(frame, offsetof(RowCursor, first)), rax);
    // Its two rows take turns.
    if (storage == Storage::rolling) neg(stride);
  }
}

int Assembler::allocate(int bytes) {
  const std::int64_t offset = round_up(std::ssize(block_), bytes);
  block_.resize(offset + bytes);
  return static_cast<int>(offset);
}

Xbyak::Address Assembler::cursor_field(Ref frame, std::size_t offset) {
  if (!cursors_.contains(frame)) cursors_[frame] = allocate(sizeof(RowCursor));
  return qword[rdi + (cursors_[frame] + offset)];
}

void Assembler::begin_rows(const std::vector<Ref>& refs) {
  std::map<Ref, int> uses;
  active_.clear();
  for (const Ref ref : refs) {
    if (uses[frames_.first_of(ref)]++ == 0) active_.push_back(frames_.first_of(ref));
  }
  std::ranges::stable_sort(active_, std::greater(), [&](Ref frame) { return uses[frame]; });
  for (std::size_t k = 0; k < active_.size(); ++k) {
    const Xbyak::Address first = cursor_field(active_[k], offsetof(RowCursor, first));
    if (k < kCursorRegisters.size()) {
      mov(Xbyak::Reg64(kCursorRegisters[k]), first);
    } else {
      mov(rax, first);
      mov(cursor_field(active_[k], offsetof(RowCursor, present)), rax);
    }
  }
  mov(rbp, counts(offsetof(Counts, rows)));
}

void Assembler::loop_over_rows(int at_once, const Body& body) {
  Xbyak::Label done;
  cmp(rbp, at_once);
  jl(done, kFar);
  const Xbyak::Label again = L();
  body();
  for (std::size_t k = 0; k < active_.size(); ++k) {
    if (program.buffers[active_[k].buffer].storage == Storage::shared) continue;
    const Xbyak::Address stride = cursor_field(active_[k], offsetof(RowCursor, row_stride));
    at_once == 1 ? mov(rax, stride) : imul(rax, stride, at_once);
    if (k < kCursorRegisters.size()) {
      add(Xbyak::Reg64(kCursorRegisters[k]), rax);
    } else {
      add(cursor_field(active_[k], offsetof(RowCursor, present)), rax);
    }
  }
  sub(rbp, at_once);
  cmp(rbp, at_once);
  jge(again, kFar);
  L(done);
}

Xbyak::RegExp Assembler::row(Ref ref) {
  const Ref frame = frames_.first_of(ref);
  const std::size_t k = std::ranges::find(active_, frame) - active_.begin();
  const std::size_t offset = frames_.offset_of(ref.buffer);
  if (k < kCursorRegisters.size()) return Xbyak::Reg64(kCursorRegisters[k]) + offset;
  mov(rax, cursor_field(frame, offsetof(RowCursor, present)));
  return rax + offset;
}

void Assembler::prefetch(Ref ref, const Xbyak::RegExp& column) {
  constexpr std::int64_t kBytesAhead = 2048;
  constexpr std::int64_t kLeastSteps = 2;
  const std::int64_t frame = frames_.bytes_of(ref.buffer);
  if (direction_ == 0 || !frames_.spans_block(ref.buffer)) return;
  const std::int64_t ahead = direction_ * frame * std::max(kLeastSteps, kBytesAhead / frame);
  prefetcht0(ptr[row(ref) + column + static_cast<std::size_t>(ahead)]);
}

Xbyak::Address Assembler::row_stride(Ref ref) {
  return cursor_field(frames_.first_of(ref), offsetof(RowCursor, row_stride));
}

Xbyak::Address Assembler::spill_slot(int index) {
  while (std::ssize(spill_slots_) <= index) spill_slots_.push_back(allocate(vector_bytes));
  return ptr[rdi + spill_slots_[index]];
}

Xbyak::Address Assembler::constant(std::uint64_t first, int count, std::uint64_t rest) {
  const std::ptrdiff_t size = vector_bytes / lanes;
  std::vector<std::byte> bytes(vector_bytes);
  for (int lane = 0; lane < lanes; ++lane)
    std::memcpy(&bytes[lane * size], lane < count ? &first : &rest, size);
  const auto [known, is_new] = constants_.try_emplace(bytes);
  if (is_new) {
    known->second = allocate(vector_bytes);
    std::ranges::copy(bytes, block_.begin() + known->second);
  }
  return ptr[rdi + known->second];
}

std::uint64_t Assembler::bits_of(double number) const {
  if (is_single) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  return std::bit_cast<std::uint64_t>(number);
}

Assembler::Vector Assembler::vector(int index) const {
  return Vector(index, is_wide() ? Operand::ZMM : Operand::YMM, 8 * vector_bytes);
}

void Assembler::broadcast(const Vector& to, const Xbyak::RegExp& from) {
  SPIKETRACE_REAL(vbroadcasts, to, ptr[from]);
}

void Assembler::combine(Arithmetic how, const Vector& to, const Vector& a, const Operand& b) {
  switch (how) {
    case Arithmetic::add: return SPIKETRACE_REAL(vaddp, to, a, b);
    case Arithmetic::subtract: return SPIKETRACE_REAL(vsubp, to, a, b);
    case Arithmetic::multiply: return SPIKETRACE_REAL(vmulp, to, a, b);
    case Arithmetic::divide: return SPIKETRACE_REAL(vdivp, to, a, b);
    case Arithmetic::lesser: return SPIKETRACE_REAL(vminp, to, a, b);
    case Arithmetic::greater: return SPIKETRACE_REAL(vmaxp, to, a, b);
    case Arithmetic::and_bits: return vandps(to, a, b);
    case Arithmetic::or_bits: return vorps(to, a, b);
    case Arithmetic::xor_bits: return vxorps(to, a, b);
    case Arithmetic::add_bits: return is_single ? vpaddd(to, a, b) : vpaddq(to, a, b);
  }
}

void Assembler::accumulate(bool subtracts, const Vector& to, const Vector& a, const Operand& b) {
  subtracts ? SPIKETRACE_REAL(vfnmadd231p, to, a, b) : SPIKETRACE_REAL(vfmadd231p, to, a, b);
}

void Assembler::scale_and_add(bool subtracts, const Vector& to, const Vector& a, const Operand& c) {
  subtracts ? SPIKETRACE_REAL(vfnmadd213p, to, a, c) : SPIKETRACE_REAL(vfmadd213p, to, a, c);
}

void Assembler::scale_from_memory(bool subtracts, const Vector& to, const Vector& c,
                                  const Operand& b) {
  subtracts ? SPIKETRACE_REAL(vfnmadd132p, to, c, b) : SPIKETRACE_REAL(vfmadd132p, to, c, b);
}

void Assembler::apply(const VectorOp& unary, const Vector& to, const Vector& a) {
  constexpr std::uint8_t kRoundDown = 0x09;
  const auto places = static_cast<std::uint8_t>(unary.bits);
  if (unary.kind == VectorOp::Kind::sqrt) {
    SPIKETRACE_REAL(vsqrtp, to, a);
  } else if (unary.kind == VectorOp::Kind::shift_left) {
    is_single ? vpslld(to, a, places) : vpsllq(to, a, places);
  } else if (unary.kind == VectorOp::Kind::shift_right) {
    is_single ? vpsrld(to, a, places) : vpsrlq(to, a, places);
  } else if (is_wide()) {
    SPIKETRACE_REAL(vrndscalep, to, a, kRoundDown);
  } else {
    SPIKETRACE_REAL(vroundp, to, a, kRoundDown);
  }
}

void Assembler::compare(Comparison how, const Vector& a, const Operand& b) {
  const auto predicate = static_cast<std::uint8_t>(how);
  is_wide() ? SPIKETRACE_REAL(vcmpp, k1, a, b, predicate)
            : SPIKETRACE_REAL(vcmpp, mask_vector(), a, b, predicate);
}

void Assembler::blend(const Vector& to, const Vector& no, const Operand& yes) {
  is_wide() ? SPIKETRACE_REAL(vblendmp, to | k1, no, yes) : vblendvps(to, no, yes, mask_vector());
}

void Assembler::blend_with_zero(const Vector& to, const Operand& yes) {
  is_wide() ? SPIKETRACE_REAL(vmovup, to | k1 | T_z, yes) : vandps(to, mask_vector(), yes);
}

void Assembler::mask_to_bits(const Xbyak::Reg32& to) {
  is_wide() ? kmovw(to, k1) : SPIKETRACE_REAL(vmovmskp, to, mask_vector());
}

#undef SPIKETRACE_REAL

}  // namespace spiketrace::cpu::x86

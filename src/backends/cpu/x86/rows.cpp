// Writes the kernels that shrink a row: to its bits, and to its sum or maximum.

#include <algorithm>
#include <limits>

#include "backends/cpu/x86/assembler.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu::x86 {
namespace {

/// Leaves in rdx the bits of `count` entries, at most a word's, from the byte rsi of the row on.
void pack_word(Assembler& code, Ref reals, std::int64_t count) {
  const Assembler::Vector zero = code.vector(0);
  for (std::int64_t v = 0; v < code.vectors_for(count); ++v) {
    code.compare(Comparison::not_equal, zero,
                 code.ptr[code.row(reals) + code.rsi + v * code.vector_bytes]);
    code.mask_to_bits(v == 0 ? code.edx : code.ecx);
    if (v == 0) continue;
    code.shl(code.rcx, static_cast<int>(v * code.lanes));
    code.or_(code.rdx, code.rcx);
  }
  if (count % code.lanes == 0) return;
  code.mov(code.ecx, count);
  code.bzhi(code.rdx, code.rdx, code.rcx);
}

/// Leaves in every lane of `x` the combination of all: each half with the other, and so on down.
void combine_lanes(Assembler& code, Arithmetic how, const Assembler::Vector& x,
                   const Assembler::Vector& other) {
  constexpr std::uint8_t kSwapPairs = 0b01'00'11'10;
  constexpr std::uint8_t kSwapNeighbours = 0b10'11'00'01;
  for (int bytes = code.vector_bytes / 2; bytes >= code.vector_bytes / code.lanes; bytes /= 2) {
    if (bytes < 16) {
      code.vpermilps(other, x, bytes == 8 ? kSwapPairs : kSwapNeighbours);
    } else if (code.vector_bytes == 32) {
      code.vperm2f128(other, x, x, 1);
    } else {
      code.vshuff32x4(other, x, x, bytes == 32 ? kSwapPairs : kSwapNeighbours);
    }
    code.combine(how, x, x, other);
  }
}

}  // namespace

void write_pack(Assembler& code, const kernel::Repack& pack) {
  const std::int64_t width = code.format(pack.in).width;
  const std::int64_t whole_words = width / kWordBits;
  const Xbyak::Reg64& word_index = code.r15;
  code.clear(code.vector(0));
  code.begin_rows({pack.in, pack.out});
  code.loop_over_rows(1, [&] {
    code.prefetch(pack.out);
    code.xor_(code.esi, code.esi);
    if (whole_words > 0) {
      code.xor_(word_index, word_index);
      const Xbyak::Label next_word = code.L();
      pack_word(code, pack.in, kWordBits);
      code.mov(code.ptr[code.row(pack.out) + word_index * sizeof(Word)], code.rdx);
      code.add(code.rsi, kWordBits / code.lanes * code.vector_bytes);
      code.inc(word_index);
      code.cmp(word_index, whole_words);
      code.jb(next_word, Assembler::kFar);
    }
    if (width % kWordBits == 0) return;
    pack_word(code, pack.in, width % kWordBits);
    code.mov(code.ptr[code.row(pack.out) + whole_words * sizeof(Word)], code.rdx);
  });
}

/// The order is that of rows-inl.h.
void write_reduce(Assembler& code, const kernel::Reduce& reduce) {
  const std::int64_t width = code.format(reduce.in).width;
  const bool adds = reduce.opcode == Opcode::add;
  const Arithmetic how = adds ? Arithmetic::add : Arithmetic::greater;
  const std::uint64_t identity = adds ? 0 : code.bits_of(-std::numeric_limits<double>::infinity());
  const Assembler::Vector result = code.vector(0);
  const Assembler::Vector next = code.vector(1);
  const Xbyak::Reg32& nan_lanes = code.edx;
  code.begin_rows({reduce.in, reduce.out});
  code.loop_over_rows(1, [&] {
    code.prefetch(reduce.in);
    code.prefetch(reduce.out);
    if (!adds) code.xor_(nan_lanes, nan_lanes);
    for (std::int64_t v = 0; v < code.vectors_for(width); ++v) {
      const Assembler::Vector& loaded = v == 0 ? result : next;
      const int count =
          static_cast<int>(std::min<std::int64_t>(code.lanes, width - v * code.lanes));
      code.vmovups(loaded, code.ptr[code.row(reduce.in) + v * code.vector_bytes]);
      if (count < code.lanes)
        code.vandps(loaded, loaded, code.constant(~std::uint64_t{0}, count, 0));
      if (count < code.lanes && !adds)
        code.vorps(loaded, loaded, code.constant(0, count, identity));
      if (v > 0) code.combine(how, result, result, next);
      if (adds) continue;
      code.compare(Comparison::unordered, loaded, loaded);
      code.mask_to_bits(code.ecx);
      code.or_(nan_lanes, code.ecx);
    }
    combine_lanes(code, how, result, next);
    // Adding 0 turns -0 into 0.
    code.combine(Arithmetic::add, result, result, code.constant(0));
    if (!adds) {
      Xbyak::Label is_number;
      code.test(nan_lanes, nan_lanes);
      code.jz(is_number);
      code.vmovups(result, code.constant(code.bits_of(std::numeric_limits<double>::quiet_NaN())));
      code.L(is_number);
    }
    code.vmovups(code.ptr[code.row(reduce.out)], result);
  });
}

}  // namespace spiketrace::cpu::x86

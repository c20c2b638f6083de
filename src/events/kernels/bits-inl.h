// Packing and compaction. Highway includes this file once for each instruction set.

#include "events/kernels/kernels.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
void pack(const T* x, std::int64_t size, Word* bits) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  constexpr std::int64_t kAhead = 2048 / sizeof(T);
  const std::int64_t whole = size / kWordBits;
  for (std::int64_t w = 0; w < whole; ++w, x += kWordBits) {
    __builtin_prefetch(x + kAhead);
    Word zeros = 0;
#pragma GCC unroll 16
    for (std::int64_t i = 0; i < kWordBits; i += kLanes) {
      Word part = 0;
      hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, x + i), hn::Zero(d)),
                        reinterpret_cast<std::uint8_t*>(&part));
      zeros |= part << i;
    }
    bits[w] = ~zeros;
  }
  const std::int64_t rest = size % kWordBits;
  if (rest == 0) return;
  Word zeros = 0;
  std::int64_t i = 0;
  for (; i + kLanes <= rest; i += kLanes) {
    Word part = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, x + i), hn::Zero(d)),
                      reinterpret_cast<std::uint8_t*>(&part));
    zeros |= part << i;
  }
  // The last vector overlaps what came before it.
  if (i < rest && size >= kLanes) {
    Word part = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, x + rest - kLanes), hn::Zero(d)),
                      reinterpret_cast<std::uint8_t*>(&part));
    zeros |= part >> (kLanes - rest + i) << i;
    i = rest;
  }
  for (; i < rest; ++i) zeros |= static_cast<Word>(x[i] == 0) << i;
  bits[whole] = ~zeros & ((Word{1} << rest) - 1);
}

template <class T>
void unpack(const Word* bits, std::int64_t size, T* x) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  std::int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    const Word part = bits[i / kWordBits] >> (i % kWordBits);
    const auto set = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&part));
    hn::StoreU(hn::IfThenElseZero(set, hn::Set(d, 1)), d, x + i);
  }
  for (; i < size; ++i) x[i] = static_cast<T>(bits[i / kWordBits] >> (i % kWordBits) & 1);
}

template <class T>
Contents survey(const T* x, std::int64_t size) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  auto binary = hn::FirstN(d, kLanes);
  auto finite = binary;
  const auto inspect = [&](auto v) HWY_ATTR {
    binary = hn::And(binary, hn::Or(hn::Eq(v, hn::Zero(d)), hn::Eq(v, hn::Set(d, 1))));
    finite = hn::And(finite, hn::IsFinite(v));
  };
  std::int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) inspect(hn::LoadU(d, x + i));
  for (; i < size; ++i) inspect(hn::Set(d, x[i]));
  if (hn::AllTrue(d, binary)) return Contents::binary;
  return hn::AllTrue(d, finite) ? Contents::finite : Contents::not_finite;
}

inline bool is_binary(const std::uint8_t* x, std::int64_t size) {
  const hn::ScalableTag<std::uint8_t> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  auto seen = hn::Zero(d);
  std::int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) seen = hn::Or(seen, hn::LoadU(d, x + i));
  for (; i < size; ++i) seen = hn::Or(seen, hn::Set(d, x[i]));
  return hn::AllTrue(d, hn::Eq(hn::Or(seen, hn::Set(d, 1)), hn::Set(d, 1)));
}

inline std::int64_t count(const Word* bits, std::int64_t words) {
  std::int64_t total = 0;
  for (std::int64_t w = 0; w < words; ++w) total += __builtin_popcountll(bits[w]);
  return total;
}

/// Swaps the blocks off the diagonal, at each size from 32 bits down to 1.
inline void transpose_bits(BitSquares& squares) {
  const hn::CappedTag<Word, BitSquares::kCount> d;
  Word low_bits = 0x00000000ffffffff;
  for (int size = 32; size > 0; size /= 2, low_bits ^= low_bits << size) {
    const auto mask = hn::Set(d, low_bits);
    for (int row = 0; row < kWordBits; row = (row + size + 1) & ~size) {
      for (std::size_t k = 0; k < BitSquares::kCount; k += hn::Lanes(d)) {
        const auto upper = hn::Load(d, &squares.words[row][k]);
        const auto lower = hn::Load(d, &squares.words[row + size][k]);
        const auto differing = hn::And(hn::Xor(hn::ShiftRightSame(upper, size), lower), mask);
        hn::Store(hn::Xor(upper, hn::ShiftLeftSame(differing, size)), d, &squares.words[row][k]);
        hn::Store(hn::Xor(lower, differing), d, &squares.words[row + size][k]);
      }
    }
  }
}

template <std::int64_t kAtOnce>
std::int64_t compact_by(const Word* bits, std::int64_t words, std::uint32_t* ids) {
  std::int64_t total = 0;
  for (std::int64_t w = 0; w < words; ++w) {
    Word word = bits[w];
    std::uint32_t* out = ids + total;
    total += __builtin_popcountll(word);
    // Writing a fixed number, wanted or not, is cheaper than a branch that nobody can predict.
    do {
#pragma GCC unroll 8
      for (std::int64_t k = 0; k < kAtOnce; ++k) {
        out[k] = static_cast<std::uint32_t>(w * kWordBits + __builtin_ctzll(word | Word{1} << 63));
        word &= word - 1;
      }
      out += kAtOnce;
    } while (word != 0);
  }
  return total;
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
/// One instruction lists a whole word's positions, as bytes.
[[gnu::target("avx512vbmi2")]] inline std::int64_t compact_at_once(const Word* bits,
                                                                   std::int64_t words,
                                                                   std::uint32_t* ids) {
  const __m512i positions = hn::Iota(hn::ScalableTag<std::uint8_t>(), 0).raw;
  std::int64_t total = 0;
  for (std::int64_t w = 0; w < words; ++w) {
    const __m512i first = _mm512_set1_epi32(static_cast<int>(w * kWordBits));
    __m512i listed = _mm512_maskz_compress_epi8(bits[w], positions);
    const std::int64_t end = total + __builtin_popcountll(bits[w]);
    do {
      _mm512_storeu_si512(
          ids + total,
          _mm512_add_epi32(first, _mm512_maskz_cvtepu8_epi32(
                                      0xffff, _mm512_maskz_extracti32x4_epi32(0xf, listed, 0))));
      listed = _mm512_maskz_alignr_epi32(0xffff, listed, listed, 4);
    } while ((total += kCompactSlack) < end);
    total = end;
  }
  return total;
}
#endif

inline std::int64_t compact(const Word* bits, std::int64_t words, double per_word,
                            std::uint32_t* ids) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (per_word > 0.15 && __builtin_cpu_supports("avx512vbmi2"))
    return compact_at_once(bits, words, ids);
#endif
  if (per_word < 0.15) return compact_by<1>(bits, words, ids);
  if (per_word < 0.8) return compact_by<2>(bits, words, ids);
  return per_word < 2 ? compact_by<4>(bits, words, ids) : compact_by<8>(bits, words, ids);
}

}  // namespace spiketrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

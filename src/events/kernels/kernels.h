#pragma once

#include <cstdint>

// The SIMD kernels for spikes and their products. Each sum runs over its terms in order, so the
// event path and the dense path give the same bits.
namespace spiketrace {

/// Entry i is bit i % 64 of word i / 64. Spare bits are 0.
using Word = std::uint64_t;
inline constexpr std::int64_t kWordBits = 64;

constexpr std::int64_t words_for(std::int64_t bits) { return (bits + kWordBits - 1) / kWordBits; }

/// `compact` may write this many entries past the count that it returns.
inline constexpr std::int64_t kCompactSlack = 16;

/// Squares of 64 by 64 bits, side by side: row r of square k is words[r][k].
struct alignas(64) BitSquares {
  static constexpr std::int64_t kCount = 8;

  Word words[kWordBits][kCount];
};

struct BitKernels {
  /// Sets the bits of the non-zero bytes.
  void (*pack)(const std::uint8_t* x, std::int64_t size, Word* bits);
  bool (*is_binary)(const std::uint8_t* x, std::int64_t size);
  std::int64_t (*count)(const Word* bits, std::int64_t words);
  /// Lists the positions of the set bits in rising order, and returns how many there are.
  /// `per_word` is about how many a word has, and affects only speed.
  std::int64_t (*compact)(const Word* bits, std::int64_t words, double per_word,
                          std::uint32_t* ids);
  void (*transpose)(BitSquares& squares);
};

/// How many numbers one call draws: those for the counters from `first` on.
inline constexpr std::uint32_t kDraws = 64;

/// Every instruction set gives the same bits.
struct DrawKernels {
  /// floor(scale * an exponential draw), at most 2^31.
  void (*gaps)(std::uint64_t key, std::uint32_t first, float scale, std::uint32_t* gaps);
  /// On [0, 1).
  void (*uniform)(std::uint64_t key, std::uint32_t first, float* out);
  void (*normal)(std::uint64_t key, std::uint32_t first, float* out);
};

/// The width of a panel's row, which is narrow enough to be summed in registers.
inline constexpr std::int64_t kPanelBytes = 256;
/// Products may read this many bytes past the end of a matrix's row.
inline constexpr std::int64_t kReadSlack = 64;

/// A matrix cut into panels of whole columns.
template <class T>
struct Panels {
  static constexpr std::int64_t kColumns = kPanelBytes / sizeof(T);

  const T* data = nullptr;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  /// kColumns for a plain row-major matrix.
  std::int64_t panel_stride = kColumns;
};

/// Sparse rows: row r has the entries begin[r] to end[r] of `ids` and `values`.
template <class T>
struct EventRows {
  const std::uint32_t* begin = nullptr;
  const std::uint32_t* end = nullptr;
  const std::uint32_t* ids = nullptr;
  /// Null where all are 1.
  const T* values = nullptr;
};

template <class T>
struct DenseRows {
  const T* data = nullptr;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
};

/// Where a product's rows go. Nothing is written past a row's columns.
template <class T>
struct ProductRows {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t row_stride = 0;
  bool accumulate = false;
};

enum class Contents : std::uint8_t { binary, finite, not_finite };

template <class T>
struct RealKernels {
  /// Sets the bits of the non-zero entries. NaN is non-zero.
  void (*pack)(const T* x, std::int64_t size, Word* bits);
  void (*unpack)(const Word* bits, std::int64_t size, T* x);
  Contents (*survey)(const T* x, std::int64_t size);
  /// to += x
  void (*add)(const T* x, std::int64_t size, T* to);
  void (*event_product)(const EventRows<T>& x, const Panels<T>& matrix, const ProductRows<T>& out);
  void (*dense_product)(const DenseRows<T>& x, const Panels<T>& matrix, const ProductRows<T>& out);
  /// Plain rows up to this long are multiplied as fast as panels.
  std::int64_t plain_row_bytes;
};

/// For the widest instruction set that this processor has.
const BitKernels& bit_kernels();
const DrawKernels& draw_kernels();
template <class T>
const RealKernels<T>& real_kernels();

}  // namespace spiketrace

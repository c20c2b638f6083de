// The two products: of spikes with a matrix, and of a few dense rows with one.

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "vectors.h"

namespace floors {

/// The positions of the ones in each byte.
constexpr auto kOnes = [] {
  std::array<std::array<std::uint16_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned bits = byte, count = 0; bits != 0; bits &= bits - 1)
      table[byte][count++] = std::countr_zero(bits);
  }
  return table;
}();

/// Calls `visit(k)` for each byte that is 1. Each multiplication gathers eight bytes into bits.
void for_each_one(const std::uint8_t* bytes, int count, const auto& visit) {
  for (int first = 0; first < count; first += 64) {
    std::uint64_t words[8] = {}, bits = 0;
    count - first >= 64 ? std::memcpy(words, bytes + first, 64)
                        : std::memcpy(words, bytes + first, count - first);
    for (int k = 0; k < 8; ++k) bits |= words[k] * 0x0102040810204080 >> 56 << 8 * k;
    for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
  }
}

template <int kRoom>
struct List {
  static_assert(kRoom <= 1 << 16);

  void add(int id) { ids[size++] = static_cast<std::uint16_t>(id); }

  /// Lists the ones, given the bits of each vector's lanes, without a branch.
  template <int kVectors>
  void list(const unsigned (&bits)[kVectors]) {
    using Eight = std::uint16_t __attribute__((vector_size(16)));
    int count = 0;
#pragma GCC unroll 32
    for (int first = 0; first < kVectors * kLanes; first += std::min(kLanes, 8)) {
      const unsigned byte = bits[first / kLanes] >> first % kLanes & 255;
      const Eight found = std::bit_cast<Eight>(kOnes[byte]) + std::uint16_t(first);
      std::memcpy(ids + count, &found, sizeof found);
      count += std::popcount(byte);
    }
    size = count;
  }

  const std::uint16_t* begin() const { return ids; }
  const std::uint16_t* end() const { return ids + size; }

  int size;
  std::uint16_t ids[kRoom + 8];
};

/// Sums the listed rows, a register file of columns at a time, and calls `store(k, sum)` for each
/// vector. It calls `visit(id)` once for each row on the way, which saves a mispredicted loop.
template <int kWidth>
void sum_rows(const Row<kWidth>* rows, const auto& list, const auto& store, const auto& visit) {
  for_each_tile<Row<kWidth>::kVectors, kRegisters * 3 / 4>([&]<int kTile>(int first) {
    Vector held[kTile] = {};
    for (const int id : list) {
#pragma GCC unroll 32
      for (int k = 0; k < kTile; ++k) held[k] += rows[id].vectors[first + k];
      if (first == 0) visit(id);
    }
#pragma GCC unroll 32
    for (int k = 0; k < kTile; ++k) store(first + k, held[k]);
  });
}

template <int kWidth>
void add_rows(const Row<kWidth>* rows, const auto& list, Row<kWidth>& sum) {
  sum_rows(rows, list, [&](int k, Vector part) { sum.vectors[k] += part; }, [](int) {});
}

/// A matrix stored by strips, each one vector wide.
template <int kHeight, int kWidth>
struct Strips {
  void set(int i, int j, Real value) { vectors[j / kLanes][i][j % kLanes] = value; }

  Vector vectors[Row<kWidth>::kVectors][kHeight];
};

/// So many rows by three vectors fill three quarters of the registers.
constexpr int kTileRows = kRegisters / 4;

enum class Result { sets, adds };

/// The product of kRows rows. Memory is idle meanwhile, so it can prefetch `upcoming`.
template <int kRows, Result kResult, int kHeight, int kWidth>
void multiply(const Row<kHeight>* in, const Strips<kHeight, kWidth>& matrix, Row<kWidth>* out,
              std::span<const std::byte> upcoming = {}) {
  constexpr int kMostVectors = kRegisters * 3 / 4 / kRows;
  constexpr int kRounds = divide_up(Row<kWidth>::kVectors, kMostVectors) * kHeight;
  const std::size_t share = upcoming.size() / kRounds;
  const std::byte* next = upcoming.data();
  for_each_tile<Row<kWidth>::kVectors, kMostVectors>([&]<int kTile>(int first) {
    Vector held[kRows][kTile];
#pragma GCC unroll 32
    for (int n = 0; n < kRows * kTile; ++n) {
      held[n / kTile][n % kTile] =
          kResult == Result::adds ? out[n / kTile].vectors[first + n % kTile] : Vector{};
    }
#pragma GCC unroll 1
    for (int i = 0; i < kHeight; ++i, next += share) {
      for (std::size_t byte = 0; byte < share; byte += 64) __builtin_prefetch(next + byte, 0, 2);
#pragma GCC unroll 32
      for (int n = 0; n < kRows * kTile; ++n)
        held[n / kTile][n % kTile] += in[n / kTile][i] * matrix.vectors[first + n % kTile][i];
    }
#pragma GCC unroll 32
    for (int n = 0; n < kRows * kTile; ++n)
      out[n / kTile].vectors[first + n % kTile] = held[n / kTile][n % kTile];
  });
}

}  // namespace floors

#include "events/packed_rows.h"

#include <cstring>

#include "events/borrowed_pool.h"
#include "events/kernels/kernels.h"

namespace spiketrace {
namespace {

constexpr std::int64_t kHalvesInPiece = 2 * words_for(kPieceBits);

void append_piece(std::span<const std::uint32_t> packed, std::int64_t piece,
                  std::vector<std::uint32_t>& ids) {
  const std::int64_t halves = std::min(kHalvesInPiece, std::ssize(packed) - piece * kHalvesInPiece),
                     words = (halves + 1) / 2;
  Word bits[words_for(kPieceBits)];
  bits[words - 1] = 0;
  std::memcpy(bits, &packed[piece * kHalvesInPiece], halves * sizeof packed[0]);
  const BitKernels& kernels = bit_kernels();
  const std::int64_t before = std::ssize(ids), count = kernels.count(bits, words);
  ids.resize(before + count + kCompactSlack);
  kernels.compact(bits, words, static_cast<double>(count) / words, &ids[before]);
  ids.resize(before + count);
  for (std::uint32_t& id : std::span(ids).last(piece == 0 ? 0 : count)) id += piece * kPieceBits;
}

}  // namespace

void append_set_bits(std::span<const std::uint32_t> packed, std::vector<std::uint32_t>& ids) {
  const std::int64_t pieces = (std::ssize(packed) + kHalvesInPiece - 1) / kHalvesInPiece;
  if (pieces <= 2) {
    for (std::int64_t piece = 0; piece < pieces; ++piece) append_piece(packed, piece, ids);
    return;
  }
  std::vector<std::vector<std::uint32_t>> lists(pieces);
  BorrowedPool().run(pieces,
                     [&](std::int64_t piece) { append_piece(packed, piece, lists[piece]); });
  for (const std::vector<std::uint32_t>& list : lists)
    ids.insert(ids.end(), list.begin(), list.end());
}

}  // namespace spiketrace

#include "formats/decompress.h"

#include <lz4frame.h>
#include <zstd.h>

#include <algorithm>

namespace spiketrace::formats {

Decompressor::Decompressor(Method method) : method_(method) {
  if (method == Method::zstd) context_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
  LZ4F_dctx* lz4 = nullptr;
  if (method == Method::lz4 && LZ4F_createDecompressionContext(&lz4, LZ4F_VERSION) == 0)
    context_.reset(lz4, LZ4F_freeDecompressionContext);
  if (method != Method::none && !context_) throw std::bad_alloc();
}

std::optional<std::string_view> Decompressor::operator()(std::string_view frame) {
  constexpr std::size_t kLeastRoom = 1 << 18;
  if (method_ == Method::none) return frame;
  for (std::size_t size = 0;;) {
    if (size == kLimit) return std::nullopt;
    if (size == room_.size()) room_.resize(std::max(2 * size, kLeastRoom));
    std::size_t written = room_.size() - size, taken = frame.size(), still_wanted = 0;
    if (method_ == Method::lz4) {
      still_wanted = LZ4F_decompress(static_cast<LZ4F_dctx*>(context_.get()), &room_[size],
                                     &written, frame.data(), &taken, nullptr);
      if (LZ4F_isError(still_wanted) != 0) return std::nullopt;
    } else {
      ZSTD_outBuffer out{&room_[size], written, 0};
      ZSTD_inBuffer in{frame.data(), frame.size(), 0};
      still_wanted = ZSTD_decompressStream(static_cast<ZSTD_DCtx*>(context_.get()), &out, &in);
      if (ZSTD_isError(still_wanted) != 0) return std::nullopt;
      written = out.pos;
      taken = in.pos;
    }
    size += written;
    frame.remove_prefix(taken);
    if (still_wanted == 0 || (written == 0 && taken == 0))
      return std::string_view(room_.data(), size);
  }
}

}  // namespace spiketrace::formats

#include "formats/png.h"

#include <zlib.h>

namespace spiketrace::formats {
namespace {

std::string big_endian(std::uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

const Bytef* zlib_bytes(const std::string& text) {
  return reinterpret_cast<const Bytef*>(text.data());
}

std::string png_chunk(const std::string& type, const std::string& content) {
  const std::string covered = type + content;
  return big_endian(content.size()) + covered +
         big_endian(crc32(0, zlib_bytes(covered), covered.size()));
}

}  // namespace

std::string to_png(const Picture& picture) {
  std::string rows;
  for (std::int64_t k = 0; k < std::ssize(picture.pixels); ++k) {
    if (k % picture.width == 0) rows += '\0';  // No filter.
    rows.append(picture.pixels[k].begin(), picture.pixels[k].end());
  }
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, zlib_bytes(rows), rows.size()) !=
      Z_OK)
    throw std::bad_alloc();
  const std::string eight_bit_rgb{8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1a\n" +
         png_chunk("IHDR", big_endian(picture.width) + big_endian(picture.height) + eight_bit_rgb) +
         png_chunk("IDAT", packed.substr(0, size)) + png_chunk("IEND", "");
}

}  // namespace spiketrace::formats

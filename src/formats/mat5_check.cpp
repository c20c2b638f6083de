// After its header, the file is a list of elements: a type and a size, of 32 bits each, and then
// that many bytes. An array is an element that holds a list of them: its class, its shape and its
// name, and then its numbers, or an array for each of its cells or fields. A whole variable may be
// wrapped in an element of zlib's.

#include "formats/mat5_check.h"

#include <matio.h>
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "base/text.h"
#include "formats/bytes.h"

namespace spiketrace::formats {
namespace {

constexpr std::size_t kMatTagBytes = 8;
/// MATLAB's own limit, in these versions.
constexpr std::size_t kLargestMatVariable = std::size_t{1} << 31;
constexpr int kDeepestMatArray = 64;

/// Nothing if the stream is damaged, or passes the limit.
std::optional<std::string> inflate_variable(std::string_view packed) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = packed.size();
  std::string bytes;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out < kLargestMatVariable) {
    bytes.resize(std::min(2 * (stream.total_out + packed.size()), kLargestMatVariable));
    stream.next_out = reinterpret_cast<Bytef*>(&bytes[stream.total_out]);
    stream.avail_out = bytes.size() - stream.total_out;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status != Z_STREAM_END) return std::nullopt;
  bytes.resize(stream.total_out);
  return bytes;
}

class Mat5Checker {
 public:
  explicit Mat5Checker(const InputFile& file)
      : file_(file), is_swapped_(file.head(kMatHeaderBytes).ends_with("MI")) {}

  void check_file() {
    while (offset_ < file_.size()) {
      const std::string tag = file_.read_text(offset_, kMatTagBytes, "a variable");
      const std::uint32_t size = word(tag, 1);
      require(size <= kLargestMatVariable);
      const std::string content = file_.read_text(offset_ + kMatTagBytes, size, "a variable");
      if (word(tag, 0) == MAT_T_COMPRESSED) {
        const std::optional<std::string> unpacked = inflate_variable(content);
        require(unpacked.has_value());
        std::string_view rest = *unpacked;
        check_array(take(rest), 0);
      } else {
        check_array({word(tag, 0), content}, 0);
      }
      offset_ += kMatTagBytes + size;
    }
  }

 private:
  struct Element {
    std::uint32_t type;
    std::string_view content;
  };

  void require(bool holds) const {
    if (!holds)
      fail<FileError>(
          "{} is damaged: the variable at byte {} is malformed, or past the limits of {} and {} "
          "levels; use another copy",
          file_.name(), offset_, format_bytes(kLargestMatVariable), kDeepestMatArray);
  }

  std::uint32_t word(std::string_view bytes, std::size_t index) const {
    require(4 * index + 4 <= bytes.size());
    const auto value = load_bytes<std::uint32_t>(&bytes[4 * index]);
    return is_swapped_ ? __builtin_bswap32(value) : value;
  }

  /// An element of up to four bytes may have its size in the upper half of its type's word. Any
  /// other is padded to a multiple of eight.
  Element take(std::string_view& list) const {
    const std::uint32_t type = word(list, 0);
    const bool is_small = type >> 16 != 0;
    const std::size_t start = is_small ? 4 : kMatTagBytes;
    const std::size_t size = is_small ? type >> 16 : word(list, 1);
    require(start + size <= (is_small ? std::min(kMatTagBytes, list.size()) : list.size()));
    const Element element{type & 0xffff, list.substr(start, size)};
    list.remove_prefix(std::min((start + size + 7) / 8 * 8, list.size()));
    return element;
  }

  double take_entry_count(std::string_view& list) const {
    const Element shape = take(list);
    require(shape.type == MAT_T_INT32 && shape.content.size() >= 8 &&
            shape.content.size() % 4 == 0);
    double count = 1;
    for (std::size_t k = 0; k < shape.content.size() / 4; ++k) count *= word(shape.content, k);
    return count;
  }

  double take_field_count(std::string_view& list) const {
    const std::uint32_t name_bytes = word(take(list).content, 0);
    const std::size_t all_bytes = take(list).content.size();
    if (all_bytes == 0) return 0;
    require(name_bytes > 0 && all_bytes % name_bytes == 0);
    return static_cast<double>(all_bytes) / name_bytes;
  }

  void check_array(Element array, int depth) const {
    require(array.type == MAT_T_MATRIX && depth < kDeepestMatArray);
    std::string_view list = array.content;
    if (list.empty() && depth > 0) return;
    const Element flags = take(list);
    require(flags.content.size() == 8);
    const std::uint32_t matlab_class = word(flags.content, 0) & 0xff;
    require(matlab_class > MAT_C_EMPTY && matlab_class <= MAT_C_OPAQUE);
    // One of MATLAB's newer objects, such as a table. It has no shape, and is skipped.
    if (matlab_class == MAT_C_OPAQUE) return;
    double count = take_entry_count(list);
    take(list);  // Its name.
    if (matlab_class == MAT_C_STRUCT) count *= take_field_count(list);

    if (matlab_class == MAT_C_CELL || matlab_class == MAT_C_STRUCT ||
        matlab_class == MAT_C_FUNCTION) {
      for (std::int64_t k = 0; static_cast<double>(k) < count; ++k)
        check_array(take(list), depth + 1);
      require(list.empty());
    } else if (matlab_class == MAT_C_CHAR) {
      require(count <= static_cast<double>(list.size()));
    } else if (matlab_class >= MAT_C_DOUBLE && count > 0) {
      const Element numbers = take(list);
      require(numbers.type <= MAT_T_UINT64);
      const auto entry_bytes =
          static_cast<double>(Mat_SizeOf(static_cast<matio_types>(numbers.type)));
      require(entry_bytes > 0 &&
              count * entry_bytes == static_cast<double>(numbers.content.size()));
    }
    while (!list.empty()) take(list);
  }

  const InputFile& file_;
  bool is_swapped_;
  std::uint64_t offset_ = kMatHeaderBytes;
};

}  // namespace

void check_mat5(const InputFile& file) { Mat5Checker(file).check_file(); }

}  // namespace spiketrace::formats

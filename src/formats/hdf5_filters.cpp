#include "formats/hdf5_filters.h"

#include <blosc.h>
#include <zstd.h>

extern "C" {
#include <lzf.h>
}

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <limits>
#include <string_view>
#include <utility>

#include "base/fail.h"
#include "formats/hdf5_handle.h"

namespace spiketrace::formats {
namespace {

void replace_chunk(void* unpacked, std::size_t room, std::size_t* capacity, void** chunk) {
  H5free_memory(*chunk);
  *chunk = unpacked;
  *capacity = room;
}

/// Like each filter, this replaces the `size` bytes of `*chunk` by what they unpack to, and returns
/// that size, or else 0.
std::size_t unpack_lzf(unsigned flags, std::size_t setting_count, const unsigned* settings,
                       std::size_t size, std::size_t* capacity, void** chunk) {
  // Three bytes of LZF stand for at most 264.
  constexpr std::size_t kBestRatio = 88;
  if ((flags & H5Z_FLAG_REVERSE) == 0 || size == 0) return 0;
  const std::size_t most =
      std::min<std::size_t>(size * kBestRatio, std::numeric_limits<unsigned>::max());
  // h5py's third setting is the size of a chunk, which is only a hint.
  const std::size_t hint = setting_count >= 3 ? settings[2] : 0;
  for (std::size_t room = std::min(std::max(hint, size), most);; room = std::min(2 * room, most)) {
    void* const unpacked = H5allocate_memory(room, true);
    if (unpacked == nullptr) return 0;
    const std::size_t written = lzf_decompress(*chunk, size, unpacked, room);
    if (written > 0) {
      replace_chunk(unpacked, room, capacity, chunk);
      return written;
    }
    const bool needs_room = errno == E2BIG;
    H5free_memory(unpacked);
    if (!needs_room || room == most) return 0;
  }
}

/// `unpack` writes at most `size` bytes, and says whether it wrote them all. The library takes the
/// buffer to hold a whole chunk, so `chunk_bytes` is its least size.
template <class Unpack>
std::size_t unpack_known_size(std::size_t size, std::size_t chunk_bytes, std::size_t* capacity,
                              void** chunk, Unpack unpack) {
  constexpr std::size_t kLargestUnpacked = 1 << 30;
  const std::size_t room = std::max(size, chunk_bytes);
  if (size == 0 || room > kLargestUnpacked) return 0;
  void* const unpacked = H5allocate_memory(room, room > size);
  if (unpacked == nullptr) return 0;
  if (!unpack(unpacked)) {
    H5free_memory(unpacked);
    return 0;
  }
  replace_chunk(unpacked, room, capacity, chunk);
  return size;
}

std::size_t unpack_blosc(unsigned flags, std::size_t setting_count, const unsigned* settings,
                         std::size_t size, std::size_t* capacity, void** chunk) {
  std::size_t due = 0;
  if ((flags & H5Z_FLAG_REVERSE) == 0 || blosc_cbuffer_validate(*chunk, size, &due) != 0) return 0;
  // The fourth setting is the size of a chunk.
  return unpack_known_size(
      due, setting_count >= 4 ? settings[3] : 0, capacity, chunk,
      [&](void* out) { return std::cmp_equal(blosc_decompress_ctx(*chunk, out, due, 1), due); });
}

std::size_t unpack_zstd(unsigned flags, std::size_t, const unsigned*, std::size_t size,
                        std::size_t* capacity, void** chunk) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  // Its codes for failure are past the limit.
  const std::size_t due = ZSTD_getFrameContentSize(*chunk, size);
  return unpack_known_size(due, 0, capacity, chunk, [&](void* out) {
    return ZSTD_decompress(out, due, *chunk, size) == due;
  });
}

void register_filter(H5Z_filter_t id, const char* name, H5Z_func_t unpack) {
  const H5Z_class2_t filter{.version = H5Z_CLASS_T_VERS,
                            .id = id,
                            .encoder_present = 0,
                            .decoder_present = 1,
                            .name = name,
                            .can_apply = nullptr,
                            .set_local = nullptr,
                            .filter = unpack};
  if (H5Zfilter_avail(id) <= 0) H5Zregister(&filter);
}

}  // namespace

void register_filters() {
  register_filter(32000, "lzf", unpack_lzf);
  register_filter(32001, "blosc", unpack_blosc);
  register_filter(32015, "zstd", unpack_zstd);
}

void require_filters(hid_t array, const std::string& name) {
  const Hdf5Handle storage(H5Dget_create_plist(array), name);
  for (int k = 0; k < H5Pget_nfilters(storage); ++k) {
    std::array<char, 64> title{};
    const H5Z_filter_t filter =
        H5Pget_filter2(storage, k, nullptr, nullptr, nullptr, title.size(), title.data(), nullptr);
    if (filter < 0 || H5Zfilter_avail(filter) > 0) continue;
    const std::string_view words = title.data();
    fail<FileError>(
        "{} is compressed with '{}', HDF5's filter {}, which is not installed; write it with gzip, "
        "LZF, Blosc or Zstandard, or name the folder of that filter's plugin in HDF5_PLUGIN_PATH",
        name, words.substr(0, words.find(';')), filter);
  }
}

}  // namespace spiketrace::formats

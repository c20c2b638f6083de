#include "formats/hdf5_filters.h"

extern "C" {
#include <lzf.h>
}

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <limits>
#include <string_view>

#include "base/fail.h"
#include "formats/hdf5_handle.h"

namespace spiketrace::formats {
namespace {

constexpr H5Z_filter_t kLzfFilter = 32000;

/// Replaces the `size` bytes of `*chunk` by what they unpack to, and returns that size, or else 0.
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
      H5free_memory(*chunk);
      *chunk = unpacked;
      *capacity = room;
      return written;
    }
    const bool needs_room = errno == E2BIG;
    H5free_memory(unpacked);
    if (!needs_room || room == most) return 0;
  }
}

}  // namespace

void register_lzf_filter() {
  static constexpr H5Z_class2_t kFilter{.version = H5Z_CLASS_T_VERS,
                                        .id = kLzfFilter,
                                        .encoder_present = 0,
                                        .decoder_present = 1,
                                        .name = "lzf",
                                        .can_apply = nullptr,
                                        .set_local = nullptr,
                                        .filter = unpack_lzf};
  if (H5Zfilter_avail(kLzfFilter) <= 0) H5Zregister(&kFilter);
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
        "{} is compressed with '{}', HDF5's filter {}, which is not installed; write it with gzip "
        "or LZF, or name the folder of that filter's plugin in HDF5_PLUGIN_PATH",
        name, words.substr(0, words.find(';')), filter);
  }
}

}  // namespace spiketrace::formats

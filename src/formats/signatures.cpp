#include "formats/signatures.h"

#include <array>
#include <string>

namespace spiketrace::formats {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  ForeignFormat format;
};

constexpr std::string_view kUnpack = "unpack it";
constexpr std::string_view kSaveArrays = "save its numbers as .npy, .npz or text";
constexpr std::string_view kConvertEvents = "convert it to AEDAT 4, EVT 3.0 or text";
constexpr std::string_view kNameData = "name a file of data";

constexpr Signature kTar{257, "ustar", {"a tar archive", kUnpack}};

constexpr auto kSignatures = std::to_array<Signature>({
    kTar,
    {0, "\x1f\x8b\x08", {"a gzip archive", kUnpack}},
    {4, "1AY&SY", {"a bzip2 archive", kUnpack}},
    {0, "\xfd\x37zXZ", {"an xz archive", kUnpack}},
    {0, "\x28\xb5\x2f\xfd", {"a Zstandard archive", kUnpack}},
    {0, "\x04\x22\x4d\x18", {"an LZ4 archive", kUnpack}},
    {0, "7z\xbc\xaf\x27\x1c", {"a 7-Zip archive", kUnpack}},
    {0, "Rar!\x1a\x07", {"a RAR archive", kUnpack}},
    {0, "#ROSBAG", {"a ROS bag", kConvertEvents}},
    {0, "\x89MCAP", {"an MCAP log", kConvertEvents}},
    {0, "MATLAB ", {"a .mat file with a broken header", "copy or save it again"}},
    {0, "PAR1", {"a Parquet table", kSaveArrays}},
    {0, "ARROW1", {"an Arrow table", kSaveArrays}},
    {0, "SQLite format", {"an SQLite database", kSaveArrays}},
    {0, "\xd0\xcf\x11\xe0", {"an Office document", kSaveArrays}},
    {0, "\x80\x04\x95", {"a Python pickle", kSaveArrays}},
    {0, "\x80\x05\x95", {"a Python pickle", kSaveArrays}},
    {8, "AVI ", {"an AVI video", kSaveArrays}},
    {4, "ftypM4A", {"an M4A sound", "convert it to WAV or FLAC"}},
    {4, "ftyp", {"an MP4 video", kSaveArrays}},
    {0, "\x1a\x45\xdf\xa3", {"a Matroska video", kSaveArrays}},
    {0, "\x89PNG", {"a PNG image", kSaveArrays}},
    {0, "\xff\xd8\xff", {"a JPEG image", kSaveArrays}},
    {0, "GIF8", {"a GIF image", kSaveArrays}},
    {8, "WEBP", {"a WebP image", kSaveArrays}},
    {0, "II*\0"sv, {"a TIFF image", kSaveArrays}},
    {0, "MM\0*\0\0"sv, {"a TIFF image", kSaveArrays}},
    {0, "%PDF-", {"a PDF document", kNameData}},
    {0, "\177ELF", {"a program", kNameData}},
});

}  // namespace

bool is_tar(const InputFile& file) {
  return file.head(kTar.offset + kTar.bytes.size()).ends_with(kTar.bytes);
}

std::optional<ForeignFormat> foreign_format(const InputFile& file) {
  const std::string head = file.head(512);
  for (const auto& [offset, bytes, format] : kSignatures) {
    if (offset < head.size() && head.compare(offset, bytes.size(), bytes) == 0) return format;
  }
  // Two letters alone could be an event's x and y, so the header's four zeros must be there too.
  if (head.size() > 10 && head.starts_with("BM") && head.compare(6, 4, "\0\0\0\0"sv) == 0)
    return ForeignFormat{"a BMP image", kSaveArrays};
  return std::nullopt;
}

}  // namespace spiketrace::formats

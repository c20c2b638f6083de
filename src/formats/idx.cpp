#include "formats/idx.h"

#include <optional>
#include <string>

#include "base/fail.h"
#include "base/text.h"
#include "formats/bytes.h"

namespace spiketrace::formats {
namespace {

std::optional<DType> idx_type(char code) {
  switch (code) {
    case 0x08: return DType::uint8;
    case 0x09: return DType::int8;
    case 0x0b: return DType::int16;
    case 0x0c: return DType::int32;
    case 0x0d: return DType::float32;
    case 0x0e: return DType::float64;
    default: return std::nullopt;
  }
}

std::uint64_t idx_header_bytes(std::size_t axes) { return 4 + 4 * axes; }

struct IdxHeader {
  /// As a double, since a damaged header may claim more than an integer holds.
  double file_bytes() const {
    auto bytes = static_cast<double>(size_of(dtype));
    for (const std::int64_t size : dims) bytes *= static_cast<double>(size);
    return bytes + static_cast<double>(idx_header_bytes(dims.size()));
  }

  DType dtype;
  Dims dims;
};

std::optional<IdxHeader> read_idx_header(const InputFile& file) {
  constexpr int kMostAxes = 8;
  std::string head = file.head(idx_header_bytes(kMostAxes));
  if (head.size() < 4 || head[0] != 0 || head[1] != 0) return std::nullopt;
  const std::optional<DType> dtype = idx_type(head[2]);
  const int axes = static_cast<unsigned char>(head[3]);
  if (!dtype || axes < 1 || head.size() < idx_header_bytes(axes)) return std::nullopt;
  IdxHeader header{*dtype};
  swap_bytes(std::as_writable_bytes(std::span(head).first(idx_header_bytes(axes))), 4);
  for (int axis = 0; axis < axes; ++axis)
    header.dims.push_back(little_endian(head.substr(idx_header_bytes(axis), 4)));
  return header;
}

}  // namespace

bool is_idx(const InputFile& file) {
  const std::optional<IdxHeader> header = read_idx_header(file);
  if (!header) return false;
  const std::string name = lower_case(std::filesystem::path(file.name()).filename().string());
  return header->file_bytes() == static_cast<double>(file.size()) ||
         name.find("idx") != std::string::npos;
}

IdxFile::IdxFile(const std::filesystem::path& path) : file_(path) {
  const std::optional<IdxHeader> header = read_idx_header(file_);
  if (!header) fail<FileError>("{} has no header of IDX; copy it again", file_.name());
  if (header->file_bytes() != static_cast<double>(file_.size()))
    fail<FileError>(
        "{} is truncated or damaged: it has {} bytes, but an array of shape {} takes {:.0f}; copy "
        "or write it again",
        file_.name(), file_.size(), to_string(header->dims), header->file_bytes());
  dtype_ = header->dtype;
  dims_ = header->dims;
}

Tensor IdxFile::read_row(std::int64_t index) const {
  const Dims shape(dims_.begin() + 1, dims_.end());
  return read_elements(index * element_count(shape), shape);
}

Tensor IdxFile::read_elements(std::int64_t first, const Dims& shape) const {
  Tensor array(dtype_, shape);
  file_.read(idx_header_bytes(dims_.size()) + first * size_of(dtype_), array.bytes());
  if (size_of(dtype_) > 1) swap_bytes(array.bytes(), size_of(dtype_));
  return array;
}

}  // namespace spiketrace::formats

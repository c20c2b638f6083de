#include "formats/npy.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "base/copy_bytes.h"
#include "base/fail.h"
#include "formats/byte_stream.h"
#include "formats/bytes.h"
#include "formats/zip_archive.h"

namespace spiketrace::formats {
namespace {

/// `stored` holds the file's bytes.
Tensor as_host_numbers(Tensor stored, const NpyType& type) {
  if (type.is_big_endian) swap_bytes(stored.bytes(), size_of(type.dtype));
  if (type.dtype == DType::boolean) return Tensor(stored.view());  // Any non-zero byte becomes 1.
  if (!type.is_half) return stored;
  Tensor wide(DType::float32, stored.dims());
  std::ranges::transform(stored.values<std::uint16_t>(), wide.values<float>().begin(), widen_half);
  return wide;
}

}  // namespace

bool is_npy(const InputFile& file) { return file.head(kNpyMagic.size()) == kNpyMagic; }
bool is_npz(const InputFile& file) { return file.head(4) == "PK\x03\x04"; }

NpzFile::NpzFile(const std::filesystem::path& path) : archive_(path) {
  for (const std::string& member : archive_.members()) {
    if (member.ends_with(".npy")) names_.push_back(member.substr(0, member.size() - 4));
  }
  if (names_.empty())
    fail<FileError>(
        "{} is a zip archive with no .npy array; unpack it, and name a file or folder from inside",
        path.string());
}

NpyFile::NpyFile(const std::filesystem::path& path) : file_(path), header_(file_) {}

NpyFile::NpyFile(const NpzFile& archive, const std::string& name)
    : file_(archive.archive(), name + ".npy"), header_(file_), is_member_(true) {}

std::vector<std::string> NpyFile::field_names() const {
  std::vector<std::string> names;
  for (const NpyField& field : header_.fields) {
    if (!field.name.empty()) names.push_back(field.name);
  }
  return names;
}

void NpyFile::require_whole() const {
  if (!field_names().empty())
    fail<FileError>("{} holds records with named fields; save a plain array of numbers",
                    file_.name());
  file_.require(header_.data_offset, element_count(dims()) * header_.element_bytes,
                "an array of shape " + to_string(dims()));
}

Tensor NpyFile::read_elements(std::int64_t first, const Dims& shape) const {
  require_whole();
  const NpyType& type = header_.fields[0].type;
  Tensor stored(type.dtype, shape);
  file_.read(header_.data_offset + first * size_of(type.dtype), stored.bytes());
  return as_host_numbers(stored, type);
}

Tensor NpyFile::read() const {
  if (!is_transposed()) return read_elements(0, dims());
  const Tensor transposed = read_elements(0, Dims(dims().rbegin(), dims().rend()));
  TensorView view = transposed.view();
  std::ranges::reverse(view.dims);
  std::ranges::reverse(view.strides);
  return Tensor(view);
}

Tensor NpyFile::read_row(std::int64_t index) {
  const Dims row_dims(dims().begin() + 1, dims().end());
  const std::int64_t first = index * element_count(row_dims);
  if (!is_transposed()) return read_elements(first, row_dims);
  if (!whole_) whole_ = read();
  Tensor row(whole_->dtype(), row_dims);
  copy_bytes(whole_->bytes().subspan(first * size_of(row.dtype()), row.bytes().size()),
             row.bytes().data());
  return row;
}

std::uint64_t NpyFile::row_bytes() const {
  return element_count({dims().begin() + 1, dims().end()}) * header_.element_bytes;
}

std::int64_t NpyFile::row_numbers() const {
  if (dims().size() > 1 && !field_names().empty())
    fail<FileError>("{} holds records in the shape {}; give them one axis", file_.name(),
                    to_string(dims()));
  if (row_bytes() > file_.size()) file_.require(header_.data_offset, row_bytes(), "one row");
  return row_bytes() / header_.element_bytes * header_.fields.size();
}

std::int64_t NpyFile::whole_rows() const {
  if (is_transposed()) require_whole();
  return std::min<std::uint64_t>(dims()[0], (file_.size() - header_.data_offset) / row_bytes());
}

std::string NpyFile::truncation() const {
  return truncation_warning(file_.name(), header_.data_offset + whole_rows() * row_bytes());
}

int NpyFile::precision(std::size_t index) const {
  const NpyType& type = header_.fields[index % header_.fields.size()].type;
  const bool is_short_float = type.is_half || type.dtype == DType::float32;
  return float_precision(is_short_float ? size_of(type.dtype) : sizeof(double));
}

NpyNumbers NpyFile::read_numbers(std::int64_t first_row, std::int64_t rows) {
  const std::int64_t width = row_numbers();
  NpyNumbers numbers{.values = std::vector<double>(rows * width)};
  const auto spread = [&](const Tensor& values, std::int64_t first, std::int64_t stride) {
    const bool is_long = values.dtype() == DType::int64 || values.dtype() == DType::uint64;
    const std::span<const std::byte> bytes = values.bytes();
    for (std::int64_t k = 0; const double value : values.to_doubles()) {
      const std::int64_t at = first + k * stride;
      numbers.values[at] = value;
      if (is_long && std::abs(value) >= 0x1p53 && value < 0x1p63) {
        numbers.large_integers.resize(numbers.values.size());
        std::memcpy(&numbers.large_integers[at], &bytes[k * sizeof(std::int64_t)],
                    sizeof(std::int64_t));
      }
      ++k;
    }
  };
  if (is_transposed() && (is_member_ || dims().size() > 2)) {
    for (std::int64_t row = 0; row < rows; ++row) spread(read_row(first_row + row), row * width, 1);
  } else if (is_transposed()) {
    for (std::int64_t k = 0; k < width; ++k)
      spread(read_elements(k * dims()[0] + first_row, {rows}), k, width);
  } else {
    const std::string bytes = file_.read_text(header_.data_offset + first_row * row_bytes(),
                                              rows * row_bytes(), "its rows");
    for (std::int64_t k = 0; const auto& [name, type, offset] : header_.fields) {
      Tensor stored(type.dtype, {static_cast<std::int64_t>(bytes.size() / header_.element_bytes)});
      const std::size_t size = size_of(type.dtype);
      for (std::int64_t i = 0; i < stored.size(); ++i)
        std::memcpy(&stored.bytes()[i * size], &bytes[i * header_.element_bytes + offset], size);
      spread(as_host_numbers(stored, type), k++, std::ssize(header_.fields));
    }
  }
  return numbers;
}

}  // namespace spiketrace::formats

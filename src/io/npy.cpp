#include "io/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "base/fail.h"
#include "io/encoding.h"

namespace spiketrace::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint64_t kMaxNpyHeaderBytes = 1 << 20;
constexpr std::size_t kMaxNpyAxes = 64;

constexpr std::array<std::pair<std::string_view, DType>, 12> kTypes{{{"b1", DType::boolean},
                                                                     {"i1", DType::int8},
                                                                     {"u1", DType::uint8},
                                                                     {"i2", DType::int16},
                                                                     {"u2", DType::uint16},
                                                                     {"i4", DType::int32},
                                                                     {"u4", DType::uint32},
                                                                     {"i8", DType::int64},
                                                                     {"u8", DType::uint64},
                                                                     {"f2", DType::uint16},
                                                                     {"f4", DType::float32},
                                                                     {"f8", DType::float64}}};

void skip(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

/// All that follows `key` in the header, which is a Python dictionary. Empty if it has no such key.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  if (at == std::string_view::npos) return {};
  header.remove_prefix(at + key.size());
  skip(header, "'\"");
  skip(header, ": ");
  return header;
}

std::optional<Dims> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) return std::nullopt;
  Dims dims;
  for (skip(text, "( "); !text.starts_with(')'); skip(text, "L, ")) {  // Python 2 wrote "3L".
    const auto [end, error] = std::from_chars(text.begin(), text.end(), dims.emplace_back());
    if (error != std::errc() || dims.size() > kMaxNpyAxes) return std::nullopt;
    text.remove_prefix(end - text.begin());
  }
  return dims;
}

}  // namespace

bool is_npy(const InputFile& file) { return file.head(kMagic.size()) == kMagic; }

NpyFile::NpyFile(const std::filesystem::path& path) : file_(path) {
  if (!kMagic.starts_with(file_.head(kMagic.size()))) {
    fail<FileError>("{} is not a .npy file; write it with numpy.save", file_.name());
  }
  const auto version = little_endian(file_.read_text(kMagic.size(), 1, "its header"));
  if (version < 1 || version > 3) {
    fail<FileError>("{} is a .npy file of version {}; save it as version 1, 2 or 3", file_.name(),
                    version);
  }
  const std::uint64_t length_at = kMagic.size() + 2;
  const std::uint64_t length_bytes = version == 1 ? 2 : 4;
  const std::uint64_t length =
      little_endian(file_.read_text(length_at, length_bytes, "its header"));
  if (length > kMaxNpyHeaderBytes) {
    fail<FileError>("{} claims a header of {} bytes, past the limit of {}; write it again",
                    file_.name(), length, kMaxNpyHeaderBytes);
  }
  parse_header(file_.read_text(length_at + length_bytes, length, "its header"));
  data_offset_ = length_at + length_bytes + length;
  try {
    file_.require(data_offset_, element_count(dims_) * size_of(dtype_),
                  "an array of shape " + to_string(dims_));
  } catch (const ValueError& error) {
    fail<FileError>("{}: {}", file_.name(), error.what());
  }
}

void NpyFile::parse_header(std::string_view header) {
  std::string_view type = after_key(header, "descr");
  if (type.starts_with('[')) {
    fail<FileError>("{} holds records with named fields; save a plain array of numbers",
                    file_.name());
  }
  const std::string_view order = after_key(header, "fortran_order");
  const std::optional<Dims> dims = parse_shape(after_key(header, "shape"));
  fortran_order_ = order.starts_with("True");
  if (type.empty() || !dims || (!fortran_order_ && !order.starts_with("False"))) {
    fail<FileError>("{} has a damaged .npy header; write it again with numpy.save", file_.name());
  }
  dims_ = *dims;
  skip(type, "'\"");
  parse_type(type.substr(0, type.find_first_of("'\"")));
}

void NpyFile::parse_type(std::string_view type) {
  big_endian_ = type.starts_with('>');
  skip(type, "<>|=");
  const auto* found =
      std::ranges::find(kTypes, type, [](const auto& entry) { return entry.first; });
  if (found == kTypes.end()) {
    fail<FileError>(
        "{} holds {}; save booleans, integers or floats of up to 64 bits, in an array whose rows "
        "have one length",
        file_.name(),
        type.starts_with('O') ? "Python objects"
                              : fmt::format("the type '{}'", type.substr(0, 20)));
  }
  dtype_ = found->second;
  half_ = type == "f2";
}

Tensor NpyFile::read_elements(std::int64_t first, const Dims& dims) const {
  Tensor stored(dtype_, dims);
  file_.read(data_offset_ + first * size_of(dtype_), stored.bytes());
  if (big_endian_) swap_bytes(stored.bytes(), size_of(dtype_));
  if (dtype_ == DType::boolean) return Tensor(stored.view());  // Any non-zero byte becomes 1.
  if (!half_) return stored;
  Tensor wide(DType::float32, dims);
  std::ranges::transform(stored.values<std::uint16_t>(), wide.values<float>().begin(), widen_half);
  return wide;
}

Tensor NpyFile::read() const {
  if (!fortran_order_ || dims_.size() < 2) return read_elements(0, dims_);
  const Tensor transposed = read_elements(0, Dims(dims_.rbegin(), dims_.rend()));
  TensorView view = transposed.view();
  std::ranges::reverse(view.dims);
  std::ranges::reverse(view.strides);
  return Tensor(view);
}

Tensor NpyFile::read_row(std::int64_t index) {
  const Dims row_dims(dims_.begin() + 1, dims_.end());
  const std::int64_t first = index * element_count(row_dims);
  if (!fortran_order_) return read_elements(first, row_dims);
  if (!whole_) whole_ = read();
  Tensor row(whole_->dtype(), row_dims);
  std::ranges::copy(whole_->bytes().subspan(first * size_of(row.dtype()), row.bytes().size()),
                    row.bytes().begin());
  return row;
}

}  // namespace spiketrace::io

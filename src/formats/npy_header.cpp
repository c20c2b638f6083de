#include "formats/npy_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "formats/bytes.h"
#include "formats/settings.h"

namespace spiketrace::formats {
namespace {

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
  for (std::size_t at = 0; (at = header.find(key)) != std::string_view::npos;) {
    header.remove_prefix(at + key.size());
    skip(header, "'\" ");
    // A field may have the same name, but no colon follows that.
    if (!header.starts_with(':')) continue;
    skip(header, ": ");
    return header;
  }
  return {};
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

/// Takes the next text in quotes.
std::string_view take_quoted(std::string_view& text) {
  skip(text, "[(, ");
  text.remove_prefix(text.empty() ? 0 : 1);
  const std::string_view quoted = text.substr(0, text.find_first_of("'\""));
  text.remove_prefix(std::min(quoted.size() + 1, text.size()));
  return quoted;
}

NpyType parse_npy_type(std::string_view type, const std::string& file) {
  const bool is_big_endian = type.starts_with('>');
  skip(type, "<>|=");
  const auto* found =
      std::ranges::find(kTypes, type, [](const auto& entry) { return entry.first; });
  if (found == kTypes.end())
    fail<FileError>(
        "{} holds {}; save booleans, integers or floats of up to 64 bits, in an array whose rows "
        "have one length",
        file,
        type.starts_with('O') ? "Python objects"
                              : fmt::format("the type '{}'", type.substr(0, 20)));
  return {found->second, type == "f2", is_big_endian};
}

/// Either '<f4', or a list such as [('t', '<i8'), ('', '|V3')], in which a V is padding.
void parse_fields(std::string_view text, const std::string& file, NpyHeader& header) {
  const auto add = [&](std::string_view name, std::string_view type) {
    if (name.empty() && type.starts_with("|V") && type.size() <= 4) {
      header.element_bytes += parse_integer(type.substr(2)).value_or(0) & 0xff;
      return;
    }
    header.fields.push_back({std::string(name), parse_npy_type(type, file), header.element_bytes});
    header.element_bytes += size_of(header.fields.back().type.dtype);
  };
  if (!text.starts_with('[')) return add("", take_quoted(text));
  for (skip(text, "[ "); text.starts_with('(') && header.fields.size() < kMaxNpyAxes;
       skip(text, "), ")) {
    // A field with a title is ((title, name), type).
    const bool has_title = text.starts_with("((");
    std::string_view name = take_quoted(text);
    if (has_title) {
      name = take_quoted(text);
      skip(text, ")");
    }
    const std::string_view type = text.starts_with(", '") ? take_quoted(text) : "nested";
    add(name.empty() && !type.starts_with("|V") ? "_" : name,
        text.starts_with(')') ? type : "nested");
  }
  if (!text.starts_with(']')) header.fields.clear();
}

}  // namespace

NpyHeader::NpyHeader(const InputFile& file) {
  if (!kNpyMagic.starts_with(file.head(kNpyMagic.size())))
    fail<FileError>("{} is not a .npy file; write it with numpy.save", file.name());
  const auto version = little_endian(file.read_text(kNpyMagic.size(), 1, "its header"));
  if (version < 1 || version > 3)
    fail<FileError>("{} is a .npy file of version {}; save it as version 1, 2 or 3", file.name(),
                    version);
  const std::uint64_t length_at = kNpyMagic.size() + 2, length_bytes = version == 1 ? 2 : 4;
  const std::uint64_t length = little_endian(file.read_text(length_at, length_bytes, "its header"));
  if (length > kMaxNpyHeaderBytes)
    fail<FileError>("{} claims a header of {} bytes, past the limit of {}; write it again",
                    file.name(), length, kMaxNpyHeaderBytes);
  const std::string text = file.read_text(length_at + length_bytes, length, "its header");
  data_offset = length_at + length_bytes + length;

  const std::string_view order = after_key(text, "fortran_order"), type = after_key(text, "descr");
  const std::optional<Dims> shape = parse_shape(after_key(text, "shape"));
  is_fortran_order = order.starts_with("True");
  if (!type.empty()) parse_fields(type, file.name(), *this);
  if (fields.empty() || !shape || (!is_fortran_order && !order.starts_with("False")))
    fail<FileError>("{} has a damaged .npy header; write it again with numpy.save", file.name());
  dims = *shape;
  try {
    element_count(dims);
  } catch (const ValueError& error) {
    fail<FileError>("{}: {}", file.name(), error.what());
  }
}

}  // namespace spiketrace::formats

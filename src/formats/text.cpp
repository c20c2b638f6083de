#include "formats/text.h"

#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/fail.h"

namespace spiketrace::formats {
namespace {

constexpr const char* kUtf8 = "UTF-8";

/// ICU's name for the encoding whose byte order mark begins `bytes`. Null if that is UTF-8, or if
/// there is no mark.
const char* marked_encoding(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const char* name = ucnv_detectUnicodeSignature(
      bytes.data(), static_cast<std::int32_t>(bytes.size()), nullptr, &status);
  return name == nullptr || std::string_view(name) == kUtf8 ? nullptr : name;
}

}  // namespace

/// Converts text that comes in pieces, which may end inside a character. ICU computes the Unicode
/// encodings, so this works with an empty data library in place of its 30 MB of tables.
class Converter {
 public:
  Converter(std::string name, const char* from, const char* to)
      : name_(std::move(name)), encoding_(from) {
    UErrorCode status = U_ZERO_ERROR;
    from_.adoptInstead(ucnv_open(from, &status));
    to_.adoptInstead(ucnv_open(to, &status));
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_ESCAPE, UCNV_ESCAPE_C, nullptr,
                        nullptr, &status);
    require(status);
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;

  std::string convert(std::string_view bytes, bool is_last) {
    std::string converted;
    // ICU refuses a null pointer, which an empty view may have.
    const char* next = bytes.empty() ? "" : bytes.data();
    const char* const end = next + bytes.size();
    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
      status = U_ZERO_ERROR;
      std::array<char, 4096> room{};
      char* filled = room.data();
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &filled, room.data() + room.size(), &next,
                     end, pivot_.data(), &pivot_read_, &pivot_written_,
                     pivot_.data() + pivot_.size(), /*reset=*/0, static_cast<UBool>(is_last),
                     &status);
      converted.append(room.data(), filled);
    }
    require(status);
    return converted;
  }

  /// How many of the bytes given so far `tail` was made from, or came after it.
  std::uint64_t bytes_since(std::string_view tail) const {
    UErrorCode status = U_ZERO_ERROR;
    return Converter(name_, kUtf8, encoding_).convert(tail, true).size() +
           ucnv_toUCountPending(from_.getAlias(), &status);
  }

 private:
  void require(UErrorCode status) const {
    if (status <= U_ZERO_ERROR) return;
    fail<FileError>("cannot read {} as {} ({}); save it as UTF-8", name_, encoding_,
                    u_errorName(status));
  }

  std::string name_;
  const char* encoding_;
  icu::LocalUConverterPointer from_, to_;
  /// ICU converts by way of UTF-16, which waits here.
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
};

TextStream::TextStream(std::string name, Pull pull)
    : name_(std::move(name)), pull_(std::move(pull)), bytes_(1 << 16, '\0') {}

TextStream::~TextStream() = default;

std::string_view TextStream::pull_bytes() {
  const std::size_t count = pull_(bytes_);
  pulled_ += count;
  return {bytes_.data(), count};
}

/// Enough bytes to hold any mark, unless a line ends sooner.
std::string_view TextStream::read_start() {
  constexpr std::size_t kLongestMark = 5;
  while (text_.size() < kLongestMark && text_.find_first_of("\r\n") == std::string::npos) {
    const std::string_view more = pull_bytes();
    if (more.empty()) break;
    text_ += more;
  }
  if (const char* encoding = marked_encoding(text_)) {
    converter_ = std::make_unique<Converter>(name_, encoding, kUtf8);
    text_ = converter_->convert(text_, false);
  }
  return text_;
}

std::string_view TextStream::read() {
  if (pulled_ == 0) return read_start();
  while (true) {
    const std::string_view bytes = pull_bytes();
    if (!converter_ || bytes.empty()) return bytes;
    text_ = converter_->convert(bytes, false);
    if (!text_.empty()) return text_;
  }
}

std::uint64_t TextStream::offset_of(std::string_view tail) const {
  return pulled_ - std::min(pulled_, converter_ ? converter_->bytes_since(tail) : tail.size());
}

std::string decode_text(const std::string& name, std::string bytes) {
  const char* encoding = marked_encoding(bytes);
  std::string text = encoding != nullptr ? Converter(name, encoding, kUtf8).convert(bytes, true)
                                         : std::move(bytes);
  if (text.find('\0') != std::string::npos)
    fail<FileError>("{} is not UTF-8 text; name a text file, or save this one as UTF-8", name);
  text.erase(0, text.size() - without_mark(text).size());
  return text;
}

std::string read_text(const InputFile& file) {
  return decode_text(file.name(), file.head(file.size()));
}

std::string_view without_mark(std::string_view text) {
  constexpr std::string_view kMark = "\uFEFF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

bool begins_text(std::string_view head) {
  return marked_encoding(head) != nullptr || is_printable(head);
}

bool is_printable(std::string_view text) {
  return std::ranges::none_of(text,
                              [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); });
}

std::string escape_stray_bytes(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  return Converter("a name", kUtf8, kUtf8).convert(text, true);
}

std::string compose_accents(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* const composer = icu::Normalizer2::getNFCInstance(status);
  if (composer == nullptr) throw std::bad_alloc();
  std::string composed;
  return composer->normalize(icu::UnicodeString::fromUTF8(text), status).toUTF8String(composed);
}

std::string fold_case(std::string_view text) {
  std::string folded;
  return icu::UnicodeString::fromUTF8(compose_accents(text)).foldCase().toUTF8String(folded);
}

std::string to_utf16(std::string_view text, std::endian order) {
  return Converter("a name", kUtf8, order == std::endian::big ? "UTF-16BE" : "UTF-16LE")
      .convert(text, true);
}

}  // namespace spiketrace::formats

#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "formats/file.h"

// The one place where bytes become text, which is UTF-8 everywhere else. ICU tells the encoding
// from a byte order mark, and converts. Bytes with no mark, or with that of UTF-8, are passed on as
// they are, so a Latin-1 letter in a comment or a label does no harm.
namespace spiketrace::formats {

/// Gives some bytes, and none at the end.
using Pull = std::function<std::size_t(std::span<char>)>;

class Converter;

/// Decodes a file or a pipe piece by piece. Byte order marks are left in, for `without_mark`.
class TextStream {
 public:
  TextStream(std::string name, Pull pull);
  ~TextStream();

  /// Some more text, which lasts until the next call, and none at the end. It waits for no byte
  /// past the end of a line. A last character that is cut short is left out.
  std::string_view read();
  /// Where `tail`, the end of the text so far, begins among the bytes.
  std::uint64_t offset_of(std::string_view tail) const;

 private:
  std::string_view pull_bytes();
  std::string_view read_start();

  std::string name_;
  Pull pull_;
  std::string bytes_, text_;
  std::uint64_t pulled_ = 0;
  /// Null while the bytes are UTF-8.
  std::unique_ptr<Converter> converter_;
};

/// The whole text, without a byte order mark. Binary data is refused, under `name`.
std::string decode_text(const std::string& name, std::string bytes);
std::string read_text(const InputFile& file);

std::string_view without_mark(std::string_view text);

/// Whether a file that begins with `head` is text, in any encoding that is read.
bool begins_text(std::string_view head);
/// Whether UTF-8 has no control characters but blanks and line ends.
bool is_printable(std::string_view text);

/// Writes each byte that is not UTF-8 as in C: "caf\xE9". Unlike texts stay unlike.
std::string escape_stray_bytes(std::string_view text);
/// With each accent joined to its letter, as in Unicode's NFC. macOS may write them apart.
std::string compose_accents(std::string_view text);
/// The same for all texts that differ only in that way or in letter case, in any script.
std::string fold_case(std::string_view text);
std::string to_utf16(std::string_view text, std::endian order);

}  // namespace spiketrace::formats

// An event file is a list of TFRecords: a length, its checksum, an Event in protobuf's encoding,
// and its checksum. TensorBoard follows the file as it grows, so records are appended, and it
// ignores a last one that is incomplete.

#include "spiketrace/io/tensorboard.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <chrono>

#include "base/fail.h"
#include "formats/file.h"

namespace spiketrace {
namespace {

/// Each is a field's number times 8, plus its wire type.
enum class EventKey : char {
  wall_time = 0x09,
  step = 0x10,
  file_version = 0x1a,
  summary = 0x2a,
  summary_value = 0x0a,
  value_tag = 0x0a,
  simple_value = 0x15,
};

template <class Number>
std::string bytes_of(Number number) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string field(EventKey key, const std::string& bytes) { return static_cast<char>(key) + bytes; }

std::string sized_field(EventKey key, const std::string& bytes) {
  return field(key, varint(bytes.size()) + bytes);
}

/// The bytes, and then their CRC-32C, masked as TFRecord asks.
std::string with_checksum(const std::string& bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82f63b78U);
  }
  return bytes + bytes_of(std::rotr(~crc, 15) + 0xa282ead8U);
}

std::chrono::nanoseconds since_1970() {
  return std::chrono::system_clock::now().time_since_epoch();
}

}  // namespace

TensorBoardLog::TensorBoardLog(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    fail<FileError>("cannot create the folder '{}': {}; choose another", folder.string(),
                    error.message());
  // TensorBoard reads the files of a folder in the order of their names.
  file_ = std::filesystem::absolute(folder) /
          fmt::format("events.out.tfevents.{}.{}", since_1970().count(), ::getpid());
  append(sized_field(EventKey::file_version, "brain.Event:2"));
}

void TensorBoardLog::add(const std::string& tag, std::int64_t step, double value) const {
  const std::string scalar = sized_field(EventKey::value_tag, tag) +
                             field(EventKey::simple_value, bytes_of(static_cast<float>(value)));
  append(field(EventKey::step, varint(step)) +
         sized_field(EventKey::summary, sized_field(EventKey::summary_value, scalar)));
}

void TensorBoardLog::add(const std::string& part, std::int64_t step, const Score& score) const {
  add("loss/" + part, step, score.loss());
  if (score.accuracy()) add("accuracy/" + part, step, *score.accuracy());
  for (const auto& [name, value] : score.metrics())
    add(fmt::format("{}/{}", name, part), step, value);
}

void TensorBoardLog::append(const std::string& fields) const {
  const double seconds = std::chrono::duration<double>(since_1970()).count();
  const std::string event = field(EventKey::wall_time, bytes_of(seconds)) + fields;
  const std::string record =
      with_checksum(bytes_of<std::uint64_t>(event.size())) + with_checksum(event);
  const formats::Descriptor file(
      ::open(file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file.get() < 0 || ::write(file.get(), record.data(), record.size()) != std::ssize(record))
    formats::fail_with_errno("write", file_);
}

}  // namespace spiketrace

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "data/recordings/decoder.h"
#include "formats/decompress.h"

namespace spiketrace::data {
namespace {

/// The root table of a FlatBuffer. The library's verifier would refuse a truncated one, whose whole
/// events are still wanted; here whatever lies outside the bytes is absent.
class FlatTable {
 public:
  explicit FlatTable(std::string_view bytes)
      : bytes_(bytes), table_(at<std::uint32_t>(0).value_or(-1)) {}

  bool is_tagged(std::string_view tag) const {
    return bytes_.size() >= 8 && bytes_.substr(4, 4) == tag;
  }

  template <class T>
  std::optional<T> scalar(int field) const {
    return at<T>(position_of(field));
  }

  struct List {
    std::uint64_t claimed = 0;
    /// Those that are there.
    std::string_view elements;
  };
  List list(int field, std::uint64_t element_bytes) const {
    const std::int64_t start = position_of(field) + scalar<std::uint32_t>(field).value_or(0);
    const std::uint64_t count = at<std::uint32_t>(start).value_or(0);
    if (count == 0) return {};
    const std::string_view rest = bytes_.substr(start + 4);
    return {count, rest.substr(0, std::min(count, rest.size() / element_bytes) * element_bytes)};
  }

 private:
  template <class T>
  std::optional<T> at(std::int64_t position) const {
    if (position < 0 || position + sizeof(T) > bytes_.size()) return std::nullopt;
    return formats::load_bytes<T>(&bytes_[position]);
  }

  std::int64_t position_of(int field) const {
    const std::int64_t fields = table_ - at<std::int32_t>(table_).value_or(0),
                       entry = 4 + 2 * field;
    const std::uint16_t offset = entry < at<std::uint16_t>(fields).value_or(0)
                                     ? at<std::uint16_t>(fields + entry).value_or(0)
                                     : 0;
    return offset == 0 ? -1 : table_ + offset;
  }

  std::string_view bytes_;
  std::int64_t table_;
};

class Aedat4Decoder final : public BinaryDecoder {
 public:
  explicit Aedat4Decoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    constexpr std::size_t kMagicBytes = 14, kLargestHeader = 1 << 24;
    using enum formats::Decompressor::Method;
    bytes_.skip(kMagicBytes);
    const std::uint64_t size =
        bytes_.left() < 4 ? 4 : formats::load_bytes<std::uint32_t>(bytes_.take(4));
    if (size > std::min(bytes_.left(), kLargestHeader))
      refuse(kMagicBytes, fmt::format("claims a header of {} bytes", size));
    const FlatTable header(bytes_.take(size));
    const std::uint32_t compression = header.scalar<std::uint32_t>(0).value_or(0);
    if (!header.is_tagged("IOHE") || compression > 4) refuse(kMagicBytes, "has no valid header");
    decompress_.emplace(compression == 0 ? none : compression <= 2 ? lz4 : zstd);
    index_offset_ = header.scalar<std::int64_t>(1).value_or(-1);
    info.format = std::string("AEDAT 4.0") + (compression == 0   ? ""
                                              : compression <= 2 ? ", LZ4"
                                                                 : ", Zstandard");
    info.has_camera_clock = true;
    choose_stream(header.list(2, 1).elements);
  }

  SensorEvent* decode(SensorEvent* out) override {
    if (records_.empty()) return start_packet() ? out : nullptr;
    const std::size_t count = std::min(records_.size() / kRecord, kEventsAtOnce);
    for (std::size_t k = 0; k < count; ++k) {
      const char* record = &records_[k * kRecord];
      *out++ = {formats::load_bytes<std::int64_t>(record),
                formats::load_bytes<std::uint16_t>(record + 8),
                formats::load_bytes<std::uint16_t>(record + 10), record[12] != 0};
    }
    records_.remove_prefix(count * kRecord);
    return out;
  }

 private:
  [[noreturn]] void refuse(std::uint64_t offset, std::string_view problem) const {
    fail<FileError>("{} is truncated or damaged: at byte {} it {}; use another copy", bytes_.name(),
                    offset, problem);
  }

  /// The description is XML, with a node named by its id for each stream.
  void choose_stream(std::string_view xml) {
    constexpr std::string_view kNode = "<node name=\"";
    const auto next_stream = [&](std::size_t from) {
      std::size_t at = xml.find(kNode, from);
      while (at != std::string_view::npos &&
             xml.substr(at + kNode.size(), 1).find_first_of("0123456789") != 0)
        at = xml.find(kNode, at + 1);
      return at;
    };
    for (std::size_t at = next_stream(0); at != std::string_view::npos; at = next_stream(at + 1)) {
      const std::string_view node = xml.substr(at, next_stream(at + 1) - at);
      if (node.find("EVTS") == std::string_view::npos) continue;
      if (stream_)
        return info.warnings.push_back(
            fmt::format("{} has several streams of events, and only stream {} is read",
                        bytes_.name(), *stream_));
      stream_ = number_after(node, kNode);
      set_sensor(number_after(node, "\"sizeX\""), number_after(node, "\"sizeY\""));
    }
    if (!stream_) fail<FileError>("{} lists no stream of events; record one", bytes_.name());
  }

  bool start_packet() {
    const std::uint64_t offset = bytes_.offset();
    if (is_cut_ || (index_offset_ > 0 && std::cmp_greater_equal(offset, index_offset_)))
      return false;
    if (bytes_.left() < 8) {
      if (bytes_.left() > 0 || index_offset_ > 0) break_off(offset);
      return false;
    }
    const auto [stream, size] = formats::load_bytes<std::array<std::uint32_t, 2>>(bytes_.take(8));
    if (size > formats::Decompressor::kLimit)
      refuse(offset, fmt::format("claims a packet of {} bytes", size));
    is_cut_ = size > bytes_.left();
    if (stream == *stream_) read_events(bytes_.take(size), offset);
    if (stream != *stream_) bytes_.skip(size);
    if (is_cut_) break_off(offset);
    return true;
  }

  void read_events(std::string_view packet, std::uint64_t offset) {
    const std::optional<std::string_view> content = (*decompress_)(packet);
    if (!content) refuse(offset, "has a packet that cannot be unpacked");
    const FlatTable table(content->substr(std::min<std::size_t>(4, content->size())));
    const FlatTable::List events = table.list(0, kRecord);
    if (!is_cut_ &&
        (!table.is_tagged("EVTS") || events.claimed * kRecord != events.elements.size()))
      refuse(offset, fmt::format("has a malformed packet, which claims {} events", events.claimed));
    records_ = events.elements;
  }

  static constexpr std::size_t kRecord = 16;
  std::optional<formats::Decompressor> decompress_;
  std::int64_t index_offset_ = -1;
  std::optional<std::int64_t> stream_;
  std::string_view records_;
  bool is_cut_ = false;
};

}  // namespace

std::unique_ptr<Decoder> open_aedat4(const std::filesystem::path& path) {
  return std::make_unique<Aedat4Decoder>(path);
}

}  // namespace spiketrace::data

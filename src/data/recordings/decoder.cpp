#include "data/recordings/decoder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "base/fail.h"
#include "data/tables/column_names.h"

namespace spiketrace::data {

std::int64_t number_after(std::string_view text, std::string_view key) {
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) return 0;
  text.remove_prefix(std::min(text.find_first_of("0123456789", found + key.size()), text.size()));
  std::int64_t number = 0;
  const std::errc error = std::from_chars(text.begin(), text.end(), number).ec;
  return error == std::errc::result_out_of_range ? std::numeric_limits<std::int64_t>::max()
                                                 : number;
}

std::optional<std::string> time_unit_of(const std::string& file,
                                        const std::optional<std::string>& fixed,
                                        const RecordingOptions& options) {
  if (fixed && options.time_unit && microseconds_in(*fixed) != microseconds_in(*options.time_unit))
    fail("{} has its times in {}, and not in {}; leave --time-unit out", file, *fixed,
         *options.time_unit);
  return fixed ? fixed : options.time_unit;
}

void require_no_variable(const std::string& file, const RecordingOptions& options) {
  if (options.variable)
    fail("{} is neither .mat nor HDF5, and so has no '{}'; leave --variable out", file,
         *options.variable);
}

Sensor sensor_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Sensor>, 5> kSensors{{{"128", {128, 128}},
                                                                         {"208", {208, 192}},
                                                                         {"240", {240, 180}},
                                                                         {"346", {346, 260}},
                                                                         {"640", {640, 480}}}};
  for (const auto& [number, sensor] : kSensors) {
    if (name.find(number) != std::string_view::npos) return sensor;
  }
  return {};
}

std::span<const SensorEvent> EventReader::next() {
  SensorEvent* const first = room_.data();
  // A decoder that throws is left in no state to go on.
  while (!std::exchange(has_ended_, true)) {
    decoder_->times.clear();
    SensorEvent* const end = decoder_->decode(first);
    has_ended_ = end == nullptr;
    if (end != nullptr && end != first) return {first, end};
  }
  return {};
}

std::string_view BinaryDecoder::take_records(std::uint64_t record_bytes, std::uint64_t most) {
  if (bytes_.left() > 0 && bytes_.left() < record_bytes) break_off(bytes_.offset());
  return bytes_.take(std::min(bytes_.left() / record_bytes, most) * record_bytes);
}

void BinaryDecoder::break_off(std::uint64_t offset) {
  info.warnings.push_back(formats::truncation_warning(bytes_.name(), offset));
  bytes_.skip(bytes_.left());
}

void BinaryDecoder::set_sensor(std::int64_t width, std::int64_t height) {
  if (const auto sensor = checked_sensor(width, height, bytes_.name())) info.sensor = sensor;
}

std::optional<Sensor> checked_sensor(std::int64_t width, std::int64_t height,
                                     const std::string& file) {
  constexpr std::int64_t kLongestSide = 1 << 16;
  if (std::max(width, height) > kLongestSide)
    fail<FileError>("{} claims a sensor of {} x {}, past the limit of {} a side; mend its header",
                    file, width, height, kLongestSide);
  if (width < 1 || height < 1) return std::nullopt;
  return Sensor{width, height};
}

}  // namespace spiketrace::data

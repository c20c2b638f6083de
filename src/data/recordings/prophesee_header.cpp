#include "data/recordings/prophesee_header.h"

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string_view>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/decoder.h"
#include "formats/settings.h"

namespace spiketrace::data {
namespace {

using HeaderFields = std::map<std::string, std::string, std::less<>>;

HeaderFields take_header_fields(formats::ByteStream& bytes) {
  constexpr std::string_view kBlanks = " \t";
  HeaderFields fields;
  while (const std::optional<std::string> found = bytes.take_header_line("%", 2)) {
    const std::string line = lower_case(*found);
    const std::size_t key = std::min(line.find_first_not_of(kBlanks, 1), line.size());
    const std::size_t gap = std::min(line.find_first_of(kBlanks, key), line.size());
    const std::size_t value = std::min(line.find_first_not_of(kBlanks, gap), line.size());
    if (line.substr(key) == "end") break;
    fields[line.substr(key, gap - key)] = line.substr(value);
  }
  return fields;
}

/// What a camera writes unless the header says otherwise.
struct CameraSystem {
  std::string_view encoding;
  Sensor sensor;
};

/// The number of the camera's board, or 0.
std::int64_t system_id(HeaderFields& fields) {
  for (const char* key : {"integrator_name", "camera_integrator_name", "plugin_integrator_name"}) {
    // Other makers number their boards in their own ways.
    if (!fields[key].empty() && fields[key] != "prophesee") return 0;
  }
  return formats::parse_integer(fields["system_id"]).value_or(0);
}

/// Older headers give only the board. These are those that OpenEB knows.
CameraSystem camera_system(std::int64_t id) {
  const auto is_among = [id](std::initializer_list<std::int64_t> ids) {
    return std::ranges::count(ids, id) > 0;
  };
  constexpr Sensor kVga{640, 480};
  constexpr Sensor kHd{1280, 720};
  if (is_among({21, 23, 25, 28, 29, 33, 34, 35, 41, 151, 153, 161, 162})) return {"evt2", kVga};
  if (is_among({26, 31, 39})) return {"evt2", kHd};
  if (is_among({40})) return {"evt3", kVga};
  if (is_among({30, 46, 48, 49, 50})) return {"evt3", kHd};
  return {};
}

/// As "% format EVT3;height=720;width=1280" or the older "% evt 3.0" gives it.
std::string stated_encoding(HeaderFields& fields) {
  const std::string& format = fields["format"];
  std::string name = format.substr(0, format.find(';'));
  if (name.empty() && !fields["evt"].empty()) name = "evt" + fields["evt"];
  if (name.ends_with(".0")) name.resize(name.size() - 2);
  std::erase_if(name, [](char letter) { return letter == '.' || letter == ' '; });
  return name;
}

/// In the format's line, or in one of its own. Otherwise it follows from the board's age.
std::string stated_endianness(HeaderFields& fields) {
  constexpr std::string_view kKey = "endianness=";
  constexpr std::int64_t kFirstLittleBoard = 0x37;
  for (const std::string& option : split(fields["format"], ';')) {
    if (option.starts_with(kKey)) return option.substr(kKey.size());
  }
  if (!fields["endianness"].empty()) return fields["endianness"];
  const std::int64_t id = system_id(fields);
  return id > 0 && id < kFirstLittleBoard ? "legacy" : "little";
}

std::optional<Sensor> stated_sensor(HeaderFields& fields, const std::string& file) {
  const std::string& format = fields["format"];
  const std::string& geometry = fields["geometry"];
  std::optional<Sensor> sensor;
  for (const Sensor stated :
       {Sensor{number_after(format, "width"), number_after(format, "height")},
        Sensor{number_after(geometry, ""), number_after(geometry, "x")},
        Sensor{number_after(fields["width"], ""), number_after(fields["height"], "")}}) {
    if (stated.width == 0 || stated.height == 0) continue;
    if (sensor && (sensor->width != stated.width || sensor->height != stated.height))
      fail<FileError>("{} claims a sensor of {} x {}, and one of {} x {}; mend its header", file,
                      sensor->width, sensor->height, stated.width, stated.height);
    sensor = stated;
  }
  return sensor;
}

}  // namespace

PropheseeHeader::PropheseeHeader(formats::ByteStream& bytes) {
  constexpr std::int64_t kLatestOffset = std::int64_t{1} << 60;
  HeaderFields fields = take_header_fields(bytes);
  const CameraSystem system = camera_system(system_id(fields));
  encoding = stated_encoding(fields);
  if (encoding.empty()) encoding = system.encoding;
  endianness = stated_endianness(fields);
  version = fields["version"];
  sensor = stated_sensor(fields, bytes.name()).value_or(system.sensor);
  if (fields.contains("t0")) time_offset = formats::parse_integer(fields["t0"]).value_or(-1);
  if (time_offset < 0 || time_offset > kLatestOffset)
    fail<FileError>("{} has the t0 '{}'; give whole microseconds from 0 to {}", bytes.name(),
                    fields["t0"].substr(0, 40), kLatestOffset);
}

}  // namespace spiketrace::data

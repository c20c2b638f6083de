#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "data/recordings/decoder.h"
#include "data/tables/event_columns.h"

namespace spiketrace::data {
namespace {

class TableDecoder final : public Decoder {
 public:
  TableDecoder(const std::filesystem::path& path, const RecordingOptions& options)
      : columns_(EventColumns::inferred(*open_rows(path), options)), rows_(open_rows(path)) {
    info = describe_table(*rows_, columns_);
    const std::string& above = rows_->preamble;
    const Sensor sensor{number_after(above, "geometry"), number_after(above, ",")};
    if (above.starts_with("%geometry") && std::min(sensor.width, sensor.height) > 0 &&
        std::max(sensor.width, sensor.height) <= 1 << 16)
      info.sensor = sensor;
  }

  SensorEvent* decode(SensorEvent* out) override {
    std::size_t count = 0;
    while (count < kEventsAtOnce && rows_->next()) {
      out[count++] = columns_.event(*rows_);
      if (keeps_times) times.push_back(columns_.time(*rows_));
    }
    for (std::string& warning : std::exchange(rows_->warnings, {}))
      info.warnings.push_back(std::move(warning));
    return count == 0 ? nullptr : out + count;
  }

 private:
  EventColumns columns_;
  std::unique_ptr<Rows> rows_;
};

}  // namespace

RecordingInfo describe_table(const Rows& rows, const EventColumns& columns) {
  std::vector<std::string> order(rows.width, "_");
  order[columns.t] = "t";
  order[columns.x] = columns.y ? "x" : "channel";
  if (columns.y) order[*columns.y] = "y";
  if (columns.p) order[*columns.p] = "p";
  RecordingInfo info{
      .format = fmt::format("{}, with the columns {}", rows.format, join(order, ",")),
      .has_one_axis = !columns.y};
  if (!columns.microseconds) info.warnings.push_back(assumed_unit_warning(rows.file));
  return info;
}

std::string assumed_unit_warning(const std::string& file) {
  return fmt::format(
      "the times in {} are whole numbers, and so are read as microseconds; --time-unit says "
      "otherwise",
      file);
}

std::unique_ptr<Decoder> open_event_table(const std::filesystem::path& path,
                                          const RecordingOptions& options) {
  return std::make_unique<TableDecoder>(path, options);
}

}  // namespace spiketrace::data

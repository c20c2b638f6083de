#include <algorithm>
#include <cstdio>
#include <span>
#include <string>

#include "base/fail.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/json_line.h"
#include "cli/subcommands.h"
#include "data/recordings/show.h"
#include "formats/file.h"
#include "formats/unpack.h"

namespace spiketrace::cli {
namespace {

void print_events(const std::string& path, const RecordingOptions& options) {
  Recording recording(path, options);
  std::span<const SensorEvent> events = recording.next();
  fmt::print("t,x,y,p\n");
  for (std::string text; !events.empty(); events = recording.next()) {
    data::write_rows(events, text);
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
      formats::fail_with_errno("write to", "standard output");
  }
  std::ranges::for_each(recording.info().warnings, warn);
}

data::Summary summarise(const std::string& path, const RecordingOptions& options) {
  const formats::Unpacked file(path);
  data::Summary summary =
      file.read([&](const auto& plain) { return data::Summary(plain, options); });
  file.rename_in(summary.info.warnings);
  return summary;
}

void print_summary(const data::Summary& summary, bool as_json) {
  const auto [width, height] = summary.sensor();
  const double seconds = (summary.latest - summary.earliest) / 1e6;
  const RecordingInfo& info = summary.info;
  if (as_json) {
    return print_json({{"format", info.format},
                       {"events", summary.events},
                       {"on_events", summary.on_events},
                       {"first_t", summary.earliest},
                       {"last_t", summary.latest},
                       {"seconds", seconds},
                       {"width", width},
                       {"height", height},
                       {"size_is_stated", info.sensor.has_value()},
                       {"is_sorted", summary.disorder == 0},
                       {"warnings", info.warnings}});
  }
  fmt::print("format   {}\n", info.format);
  fmt::print("events   {}{}\n", summary.events,
             info.has_one_axis ? "" : fmt::format(", of which {} are ON", summary.on_events));
  if (summary.events == 0) return;
  fmt::print(
      "time     {} to {} µs, which is {:g} s{}\n", summary.earliest, summary.latest, seconds,
      summary.disorder == 0 ? "" : fmt::format("; out of order by up to {} µs", summary.disorder));
  if (seconds > 0) fmt::print("rate     {:.0f} events a second\n", summary.events / seconds);
  fmt::print("{}{}\n",
             info.has_one_axis ? fmt::format("channels {}", width)
                               : fmt::format("sensor   {} x {}", width, height),
             info.sensor ? "" : ", judging by the events");
}

}  // namespace

void events(const Arguments& arguments) {
  const std::string& path = *arguments.data.inputs;
  if (arguments.format == "csv") print_events(path, arguments.recording);
  if (arguments.format == "csv" && !arguments.picture && !arguments.json) return;
  const data::Summary summary = summarise(path, arguments.recording);
  if (arguments.format != "csv") std::ranges::for_each(summary.info.warnings, warn);
  if (arguments.picture) {
    if (!lower_case(*arguments.picture).ends_with(".png"))
      fail("the picture is to be called {}; give a name that ends in .png", *arguments.picture);
    const bool is_raster =
        arguments.view == "raster" || (arguments.view.empty() && summary.info.has_one_axis);
    Recording recording(path, arguments.recording);
    formats::write_atomically(
        *arguments.picture,
        formats::to_png(
            data::draw(recording, summary, is_raster ? data::View::raster : data::View::frame)));
  }
  if (arguments.format != "csv" || arguments.json) print_summary(summary, arguments.json);
}

}  // namespace spiketrace::cli

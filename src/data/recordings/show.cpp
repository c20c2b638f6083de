#include "data/recordings/show.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <vector>

namespace spiketrace::data {

formats::Picture draw(Recording& recording, const Summary& summary, View view) {
  constexpr std::int64_t kLeastSide = 400, kMostSide = 1280;
  const bool is_raster = view == View::raster;
  const double across = is_raster ? summary.latest - summary.earliest + 1
                                  : std::max(summary.sensor().width, summary.reach.width);
  const double down =
      is_raster ? summary.reach.width : std::max(summary.sensor().height, summary.reach.height);
  const double shrink = std::max((is_raster ? down : std::max(across, down)) / kMostSide, 1.0);
  const auto columns = static_cast<std::int64_t>(is_raster ? kMostSide / 2.0
                                                           : std::ceil(across / shrink)),
             rows = static_cast<std::int64_t>(std::ceil(down / shrink));

  std::vector<std::array<double, 2>> counts(columns * rows);
  for (std::span<const SensorEvent> events; !(events = recording.next()).empty();) {
    for (const auto& [t, x, y, p] : events) {
      const auto column = static_cast<std::int64_t>((is_raster ? t - summary.earliest : x) /
                                                    across * columns),
                 row = static_cast<std::int64_t>((is_raster ? x : y) / down * rows + 1e-9);
      ++counts[std::clamp<std::int64_t>(row, 0, rows - 1) * columns +
               std::clamp<std::int64_t>(is_raster || shrink > 1 ? column : x, 0, columns - 1)][p];
    }
  }
  // A few hot pixels must not wash out the rest.
  std::vector<double> totals{1};
  for (const auto& [off, on] : counts)
    totals.resize(totals.size() + (off + on > 0 ? 1 : 0), off + on);
  std::ranges::sort(totals);
  const double full = totals[totals.size() * 19 / 20];

  const std::int64_t tall = std::max<std::int64_t>(
                         kLeastSide / (is_raster ? rows : std::max(rows, columns)), 1),
                     wide = is_raster ? 2 : tall;
  formats::Picture picture(columns * wide, rows * tall);
  for (std::int64_t k = 0; k < std::ssize(picture.pixels); ++k) {
    const auto [off, on] = counts[k / picture.width / tall * columns + k % picture.width / wide];
    const double ink = 255 * std::sqrt(std::min((off + on) / full, 1.0)),
                 red = summary.info.has_one_axis ? 0 : on / std::max(off + on, 1.0),
                 blue = summary.info.has_one_axis ? 0 : 1 - red;
    const auto level = [&](double kept) {
      return static_cast<std::uint8_t>(255 - ink * (1 - 0.85 * kept));
    };
    picture.pixels[k] = {level(red), level(0.15), level(blue)};
  }
  return picture;
}

void write_rows(std::span<const SensorEvent> events, std::string& text) {
  constexpr std::size_t kLongestRow = 48;
  text.resize(events.size() * kLongestRow);
  char* end = text.data();
  const auto put = [&](std::int64_t number, char after) {
    end = std::to_chars(end, text.data() + text.size(), number).ptr;
    *end++ = after;
  };
  for (const auto& [t, x, y, p] : events) put(t, ','), put(x, ','), put(y, ','), put(p, '\n');
  text.resize(end - text.data());
}

}  // namespace spiketrace::data

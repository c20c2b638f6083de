#include "data/recordings/show.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <vector>

namespace spiketrace::data {
namespace {

/// How many OFF and ON events fall into each cell of a grid, row after row.
struct EventGrid {
  std::int64_t columns, rows;
  std::vector<std::array<double, 2>> counts;
};

/// A cell is a pixel or a channel, unless there are too many of those to show.
EventGrid count_in_cells(Recording& recording, const Summary& summary, bool is_raster) {
  constexpr std::int64_t kMostCells = 1280;
  const double across = is_raster ? summary.latest - summary.earliest + 1
                                  : std::max(summary.sensor().width, summary.reach.width);
  const double down =
      is_raster ? summary.reach.width : std::max(summary.sensor().height, summary.reach.height);
  const double shrink = std::max((is_raster ? down : std::max(across, down)) / kMostCells, 1.0);
  const auto cells_for = [&](double size) {
    return static_cast<std::int64_t>(std::ceil(size / shrink));
  };
  const std::int64_t columns = is_raster ? kMostCells / 2 : cells_for(across);
  const std::int64_t rows = cells_for(down);

  EventGrid grid{columns, rows, std::vector<std::array<double, 2>>(columns * rows)};
  const auto cell_of = [](double place, double size, std::int64_t cells) {
    constexpr double kRoundingSlack = 1e-9;
    const auto cell = static_cast<std::int64_t>(place / size * cells + kRoundingSlack);
    return std::clamp<std::int64_t>(cell, 0, cells - 1);
  };
  for (std::span<const SensorEvent> events; !(events = recording.next()).empty();) {
    for (const auto& [t, x, y, p] : events) {
      const std::int64_t column = cell_of(is_raster ? t - summary.earliest : x, across, columns);
      const std::int64_t row = cell_of(is_raster ? x : y, down, rows);
      ++grid.counts[row * columns + column][p];
    }
  }
  return grid;
}

/// The count that gets full colour. It is not the greatest, or a few hot pixels would wash out the
/// rest.
double full_count(const EventGrid& grid) {
  std::vector<double> totals{1};
  for (const auto& [off, on] : grid.counts) {
    if (off + on > 0) totals.push_back(off + on);
  }
  std::ranges::sort(totals);
  return totals[totals.size() * 19 / 20];
}

formats::Picture::Colour colour_of(double off, double on, double full, bool has_polarity) {
  const double ink = 255 * std::sqrt(std::min((off + on) / full, 1.0));
  const double red = has_polarity ? on / std::max(off + on, 1.0) : 0;
  const double blue = has_polarity ? 1 - red : 0;
  const auto level = [&](double kept) {
    return static_cast<std::uint8_t>(255 - ink * (1 - 0.85 * kept));
  };
  return {level(red), level(0.15), level(blue)};
}

}  // namespace

formats::Picture draw(Recording& recording, const Summary& summary, View view) {
  constexpr std::int64_t kLeastSide = 400;
  const bool is_raster = view == View::raster;
  const EventGrid grid = count_in_cells(recording, summary, is_raster);
  const double full = full_count(grid);
  const std::int64_t side = is_raster ? grid.rows : std::max(grid.rows, grid.columns);
  const std::int64_t cell_height = std::max<std::int64_t>(kLeastSide / side, 1);
  const std::int64_t cell_width = is_raster ? 2 : cell_height;

  formats::Picture picture(grid.columns * cell_width, grid.rows * cell_height);
  for (std::int64_t y = 0; y < picture.height; ++y) {
    for (std::int64_t x = 0; x < picture.width; ++x) {
      const auto [off, on] = grid.counts[y / cell_height * grid.columns + x / cell_width];
      picture.pixels[y * picture.width + x] = colour_of(off, on, full, !summary.info.has_one_axis);
    }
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
  for (const auto& [t, x, y, p] : events) {
    put(t, ',');
    put(x, ',');
    put(y, ',');
    put(p, '\n');
  }
  text.resize(end - text.data());
}

}  // namespace spiketrace::data

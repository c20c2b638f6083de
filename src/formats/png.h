#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace spiketrace::formats {

struct Picture {
  using Colour = std::array<std::uint8_t, 3>;

  /// White.
  Picture(std::int64_t columns, std::int64_t rows)
      : width(columns), height(rows), pixels(columns * rows, {255, 255, 255}) {}

  std::int64_t width, height;
  /// From the top left.
  std::vector<Colour> pixels;
};

std::string to_png(const Picture& picture);

}  // namespace spiketrace::formats

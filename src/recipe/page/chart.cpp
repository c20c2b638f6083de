#include "recipe/page/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace spiketrace::recipe {
namespace {

constexpr double kLeft = 56, kRight = 466, kTop = 10, kBottom = 230;

/// About five round numbers.
std::vector<double> grid_of(const Chart::Axis& axis) {
  const double rough = (axis.high - axis.low) / 5,
               unit = std::pow(10, std::floor(std::log10(rough)));
  const double gap = std::max(unit * (rough > 5 * unit   ? 10
                                      : rough > 2 * unit ? 5
                                      : rough > unit     ? 2
                                                         : 1),
                              axis.is_whole ? 1.0 : 0.0);
  std::vector<double> grid;
  for (int k = 0; k < 8; ++k) {
    const double value = (std::ceil(axis.low / gap) + k) * gap;
    if (value <= axis.high + gap * 1e-9) grid.push_back(value);
  }
  return grid;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text)
    safe += std::string_view("&<>\"'").find(letter) == std::string_view::npos
                ? std::string(1, letter)
                : fmt::format("&#{};", int{letter});
  return safe;
}

Chart::Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {
  for (Axis* axis : {&x_, &y_}) axis->high = axis->high > axis->low ? axis->high : axis->low + 1;
  for (const double value : grid_of(x_))
    marks_ += fmt::format(R"(<text x="{:.1f}" y="{}">{:g}</text>)", place(value, 0).first,
                          kBottom + 16, value);
  for (const double value : grid_of(y_))
    marks_ += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text class="y" x="{3}" y="{1:.1f}">{4:g}</text>)",
        kLeft, place(0, value).second, kRight, kLeft - 6, value);
  marks_ += fmt::format(
      R"svg(<text x="{}" y="{}">{}</text><text transform="translate(12 {}) rotate(-90)">{}</text>)svg",
      (kLeft + kRight) / 2, kBottom + 34, escaped(x_.label), (kTop + kBottom) / 2,
      escaped(y_.label));
}

std::pair<double, double> Chart::place(double x, double y) const {
  return {kLeft + (kRight - kLeft) * (x - x_.low) / (x_.high - x_.low),
          kBottom - (kBottom - kTop) * (y - y_.low) / (y_.high - y_.low)};
}

void Chart::add_line(const Points& points, std::string_view name) {
  if (points.empty()) return;
  std::string path;
  for (const auto& [x, y] : points)
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', place(x, y).first,
                        place(x, y).second);
  marks_ += fmt::format(R"(<path class="line c{}" d="{}h0"/>)", lines_, path);
  legend_ += fmt::format(R"( <span class="c{}">&#9632; {}</span>)", lines_++, escaped(name));
}

void Chart::add_ticks(const Points& points) {
  std::string path;
  for (const auto& [x, y] : points)
    path += fmt::format("M{:.1f} {:.1f}h0", place(x, y).first, place(x, y).second);
  marks_ += fmt::format(R"(<path class="dots" d="{}"/>)", path);
}

void Chart::add_bars(const std::vector<double>& heights) {
  const double width = (kRight - kLeft) / heights.size();
  for (std::size_t k = 0; k < heights.size(); ++k) {
    const double top = place(0, heights[k]).second;
    marks_ +=
        fmt::format(R"(<rect class="c0" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                    kLeft + k * width, top, width - 1, kBottom - top);
  }
}

std::string Chart::figure(std::string_view caption) const {
  return fmt::format(
      R"(<figure><figcaption>{0}{1}</figcaption><svg viewBox="0 0 490 272" role="img" aria-label="{0}">{2}</svg></figure>)"
      "\n",
      escaped(caption), legend_, marks_);
}

}  // namespace spiketrace::recipe

#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace spiketrace::recipe {

/// Makes a user's text safe inside HTML and SVG.
std::string escaped(std::string_view text);

/// A figure with two axes, as inline SVG. The page's style sheet colours it.
class Chart {
 public:
  struct Axis {
    std::string label;
    double low = 0, high = 1;
    bool is_whole = false;
  };
  using Points = std::vector<std::pair<double, double>>;

  Chart(Axis x, Axis y);

  void add_line(const Points& points, std::string_view name);
  void add_ticks(const Points& points);
  /// Side by side, across the whole x axis.
  void add_bars(const std::vector<double>& heights);

  std::string figure(std::string_view caption) const;

 private:
  std::pair<double, double> place(double x, double y) const;

  Axis x_, y_;
  std::string marks_, legend_;
  int lines_ = 0;
};

}  // namespace spiketrace::recipe

#include "recipe/page/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <numeric>

#include "formats/config.h"
#include "recipe/page/chart.h"

namespace spiketrace::recipe {
namespace {

constexpr const char* kStyle = R"(
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1040px; margin: 2em auto; padding: 0 1em }
h1, td { overflow-wrap: anywhere }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 1em 2em }
figure { margin: 0 }
text { font-size: 12px; fill: currentColor; text-anchor: middle }
text.y { text-anchor: end; dominant-baseline: middle }
path { fill: none; stroke: currentColor; stroke-linecap: round; stroke-linejoin: round }
.grid { opacity: .15 } .line { stroke-width: 2.5 } .dots { stroke-width: 1.6 } rect { fill: currentColor }
.c0 { color: #2b7bd6 } .c1 { color: #d9730d }
table { border-collapse: collapse } th { text-align: left; padding-right: 1em }
.matrix, pre { overflow-x: auto }
.matrix td, .matrix th { text-align: center; padding: .2em .6em; overflow-wrap: normal }
pre { background: #8881; padding: 1em }
)";

std::string curve(const History& history, const char* name, History::Column training,
                  History::Column validation, double scale) {
  std::array<Chart::Points, 2> lines;
  double highest = 0, last = 0;
  for (const History::Row& row : history.rows) {
    for (const History::Column column : {training, validation}) {
      if (!row[column]) continue;
      lines[column == validation ? 1 : 0].emplace_back(last = *row[History::kPosition],
                                                       scale * *row[column]);
      highest = std::max(highest, scale * *row[column]);
    }
  }
  if (lines[0].empty()) return "";
  Chart chart({history.unit, lines[0][0].first, last, true},
              {name, 0, scale == 1 ? highest : scale});
  chart.add_line(lines[0], "training");
  chart.add_line(lines[1], "validation");
  return chart.figure(scale == 1 ? "Loss" : "Accuracy");
}

std::string confusion_table(const Confusion& confusion, const std::vector<std::string>& names) {
  constexpr std::size_t kMostClasses = 60;
  std::map<std::int64_t, double> totals;
  for (const auto& [cell, count] : confusion) totals[cell.first] += count, totals[cell.second] += 0;
  const std::size_t all = totals.size();
  while (totals.size() > kMostClasses) totals.erase(std::prev(totals.end()));
  const auto heading = [&](std::size_t label) {
    return "<th>" + (label < names.size() ? escaped(names[label]) : std::to_string(label)) +
           "</th>";
  };
  std::string text = fmt::format(
      R"(<p>Rows are labels, and columns predictions.{}</p><div class="matrix"><table><tr><th></th>)",
      all > totals.size()
          ? fmt::format(" These are the first {} of {} classes.", totals.size(), all)
          : "");
  for (const auto& [label, total] : totals) text += heading(label);
  for (const auto& [label, total] : totals) {
    text += "</tr>\n<tr>" + heading(label);
    for (const auto& [predicted, unused] : totals) {
      const auto cell = confusion.find({label, predicted});
      text += cell == confusion.end()
                  ? "<td></td>"
                  : fmt::format(R"svg(<td style="background: rgb(43 123 214 / {:.2f})">{}</td>)svg",
                                0.08 + 0.6 * cell->second / total, cell->second);
    }
  }
  return text + "</tr></table></div>\n";
}

std::string activity_figures(const Activity& activity) {
  constexpr std::size_t kMostDots = 20000, kBins = 20;
  const std::size_t neurons = activity.rates.size(),
                    shown = activity.raster.size() <= kMostDots
                                ? neurons
                                : std::max<std::size_t>(
                                      neurons * kMostDots / activity.raster.size(), 1);
  Chart raster({"step", 0, static_cast<double>(activity.raster_steps), true},
               {"neuron", 0, static_cast<double>(shown), true});
  Chart::Points dots;
  for (const auto& [step, neuron] : activity.raster) {
    if (std::cmp_less(neuron, shown)) dots.emplace_back(step, neuron);
  }
  raster.add_ticks(dots);

  const double fastest = std::max(std::ranges::max(activity.rates), 1e-3);
  std::vector<double> counts(kBins);
  for (const double rate : activity.rates)
    ++counts[std::min<std::size_t>(rate / fastest * kBins, kBins - 1)];
  Chart rates({"spikes in 100 steps", 0, 100 * fastest},
              {"neurons", 0, std::ranges::max(counts), true});
  rates.add_bars(counts);
  return raster.figure("Raster of " + activity.layer + ", for one sample") +
         rates.figure(
             fmt::format("Firing rates: mean {:.3g} in 100 steps; {} of {} neurons are silent",
                         100 * std::reduce(activity.rates.begin(), activity.rates.end()) / neurons,
                         std::ranges::count(activity.rates, 0), neurons));
}

}  // namespace

std::string Page::html() const {
  std::string text = fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1><table>
)",
                                 escaped(title), kStyle);
  for (const auto& [name, value] : facts)
    text += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", escaped(name), escaped(value));
  text += "</table>\n<h2>Curves</h2><section>" +
          curve(history, "loss", History::kTrainLoss, History::kValidationLoss, 1) +
          curve(history, "%", History::kTrainAccuracy, History::kValidationAccuracy, 100) +
          "</section>\n";
  if (!confusion.empty())
    text += fmt::format("<h2>Confusion matrix, on {}</h2>{}", measured_on,
                        confusion_table(confusion, classes));
  if (!activity.empty()) text += fmt::format("<h2>Spikes, on a batch of {}</h2>\n", measured_on);
  for (const Activity& layer : activity)
    text += "<section>" + activity_figures(layer) + "</section>\n";
  // The data sets those keys, and no config does.
  text += "<h2>Recipe</h2><pre>" + escaped(formats::to_toml(formats::without(recipe, "data."))) +
          "</pre>\n";
  return text + "<h2>Compilation report</h2><pre>" + escaped(report) + "</pre></body></html>\n";
}

std::string shown_path(const std::filesystem::path& path) {
  return path.is_absolute() ? path.parent_path().filename() / path.filename() : path;
}

}  // namespace spiketrace::recipe

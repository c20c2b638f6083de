#include "compiler/parameter_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "compiler/driver.h"

namespace spiketrace {
namespace {

using TableRow = std::array<std::string, 5>;

class Footnotes {
 public:
  /// Such as "[1, 3-5]".
  std::string refer_to(const std::vector<std::string>& notes) {
    std::set<std::size_t> numbers;
    for (const std::string& note : notes) {
      const auto [entry, is_new] = numbers_.try_emplace(note, lines.size() + 1);
      if (is_new) lines.push_back(fmt::format("[{}] {}", entry->second, note));
      numbers.insert(entry->second);
    }
    std::vector<std::string> runs;
    for (const std::size_t first : numbers) {
      if (numbers.contains(first - 1)) continue;
      std::size_t last = first;
      while (numbers.contains(last + 1)) ++last;
      runs.push_back(last == first ? std::to_string(first) : fmt::format("{}-{}", first, last));
    }
    return "[" + join(runs) + "]";
  }

  std::vector<std::string> lines;

 private:
  std::map<std::string, std::size_t> numbers_;
};

std::vector<std::string> aligned(const std::vector<TableRow>& rows) {
  std::array<std::size_t, std::tuple_size_v<TableRow>> widths{};
  for (const TableRow& row : rows) {
    for (std::size_t k = 0; k + 1 < row.size(); ++k)
      widths[k] = std::max(widths[k], row[k].size() + 2);
  }
  std::vector<std::string> lines;
  for (const TableRow& row : rows) {
    std::string& line = lines.emplace_back();
    for (std::size_t k = 0; k < row.size(); ++k) line += fmt::format("{:<{}}", row[k], widths[k]);
  }
  return lines;
}

}  // namespace

std::vector<std::string> parameter_table(const Analysis& analysis) {
  // The rule's own parameters come last, and have not been analysed.
  const std::size_t count = analysis.traced_in.size();
  if (count == 0) return {};
  const UpdatePlan plan = plan_updates(analysis, analysis.step);
  Footnotes notes;
  std::vector<TableRow> rows{{"path", "shape", "traces", "gradient", "on a stream"}};
  for (std::size_t p = 0; p < count; ++p) {
    const StepParameter& parameter = analysis.step.parameters[p];
    auto& [path, shape, traces, gradient, update] = rows.emplace_back();
    path = parameter.path;
    shape = to_string(parameter.shown_dims());
    if (analysis.is_frozen(parameter)) {
      traces = gradient = "none";
      update = "frozen";
      continue;
    }
    traces = analysis.traced_in[p].empty()
                 ? "none " + notes.refer_to({analysis.exclusions[p]})
                 : fmt::format("in group {}", fmt::join(analysis.traced_in[p], ", "));
    const std::vector<std::string>& dropped = analysis.dropped[p];
    gradient = dropped.empty() ? "exact" : "leaves out " + notes.refer_to(dropped);
    const std::string& obstacle = plan.obstacles[p];
    update = obstacle.empty() ? "lazy" : "whole " + notes.refer_to({obstacle});
  }
  std::vector<std::string> lines = aligned(rows);
  lines.insert(lines.end(), notes.lines.begin(), notes.lines.end());
  return lines;
}

}  // namespace spiketrace

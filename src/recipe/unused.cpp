#include "recipe/unused.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace spiketrace::recipe {
namespace {

/// A table's own entry has no text.
bool is_switched_off(const formats::Setting& setting) {
  const std::string& text = setting.text;
  return text.empty() || text == formats::kNone || text == "false" || text == "0";
}

std::vector<std::string> names_given(const Sources& sources,
                                     std::initializer_list<std::string_view> keys) {
  std::vector<std::string> names;
  for (const auto& [path, setting] : formats::overlay(sources.config, sources.overrides)) {
    const auto covers = [&given = path](std::string_view key) {
      return key.ends_with('.') ? given.starts_with(key) : given == key;
    };
    if (is_switched_off(setting) || std::ranges::none_of(keys, covers)) continue;
    const bool is_from_flag = setting.where.line == 0 && setting.where.file.starts_with("--");
    names.push_back(is_from_flag ? setting.where.file : path);
  }
  return names;
}

void report_names(const std::vector<std::string>& names, std::string_view why, Observer& observer) {
  if (names.empty()) return;
  observer.unused(
      fmt::format("{}, so {} {} not used", why, join(names), names.size() == 1 ? "is" : "are"));
}

}  // namespace

void report_unused(const Sources& sources, std::initializer_list<std::string_view> keys,
                   std::string_view why, Observer& observer) {
  report_names(names_given(sources, keys), why, observer);
}

void report_unused_reading(const Request& request, Observer& observer) {
  // A model keeps its binning.dt, whatever it is given to learn from.
  std::vector<std::string> names =
      names_given(request.sources, {"binning.steps", "binning.binary", "binning.start",
                                    "binning.sensor", "binning.crop", "binning.downsample",
                                    "binning.layout", "encoding.", "cochlea."});
  const RecordingOptions& recording = request.recording;
  if (recording.time_unit) names.emplace_back("--time-unit");
  if (recording.index_base) names.emplace_back("--index-base");
  if (recording.columns) names.emplace_back("--columns");
  if (recording.variable) names.emplace_back("--variable");
  report_names(names, "no file of data is read", observer);
}

void report_unused_reset(const Request& request, Observer& observer) {
  if (request.reset) report_names({"--reset"}, "the model is no NIR graph", observer);
}

}  // namespace spiketrace::recipe

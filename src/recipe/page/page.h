#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "formats/settings.h"
#include "recipe/page/observe.h"
#include "recipe/run/history.h"

namespace spiketrace::recipe {

/// One self-contained HTML page about a run.
struct Page {
  std::string html() const;

  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;
  History history;
  /// The data that the confusion and the activity were measured on, such as "the test set".
  std::string measured_on;
  Confusion confusion;
  std::vector<std::string> classes;
  std::vector<Activity> activity;
  formats::Settings recipe;
  std::string report;
};

/// An absolute path's last two parts, since a page gets passed on.
std::string shown_path(const std::filesystem::path& path);

}  // namespace spiketrace::recipe

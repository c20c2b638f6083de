#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/history.h"
#include "cli/observe.h"

namespace spiketrace::cli {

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
  std::string report;
};

}  // namespace spiketrace::cli

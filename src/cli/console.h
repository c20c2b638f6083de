#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "recipe/observer.h"
#include "recipe/stopwatch.h"

// Progress and messages, which go to standard error.
namespace spiketrace::cli {

void say_line(std::string_view line);
void warn(const std::string& message);
/// While it is set, nothing is said.
void set_quiet(bool is_quiet);

template <class... Args>
void say(fmt::format_string<Args...> message, Args&&... args) {
  say_line(fmt::format(message, std::forward<Args>(args)...));
}

/// Says what a recipe's run has to say.
class Console : public recipe::Observer {
 public:
  void note(const std::string& message) override { say_line(message); }
  void unused(const std::string& message) override { say_line(message); }
  void warn(const std::string& message) override { cli::warn(message); }
};

/// The epoch under way: a bar on a terminal, and elsewhere a line every half minute.
class ProgressBar {
 public:
  explicit ProgressBar(std::int64_t epochs);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress, std::int64_t batches);
  /// Makes way for a line of text.
  void clear();

 private:
  std::int64_t epochs_;
  bool terminal_;
  bool drawn_ = false;
  recipe::Stopwatch since_shown_;
};

}  // namespace spiketrace::cli

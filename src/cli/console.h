#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "spiketrace/learn/fit.h"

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

/// Such as "loss 0.4312, accuracy 91.3%".
std::string describe(const Score& score);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The epoch under way: a bar on a terminal, and elsewhere a line every half minute.
class ProgressBar {
 public:
  ProgressBar(std::int64_t epochs, std::int64_t batches);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  /// Makes way for a line of text.
  void clear();

 private:
  std::int64_t epochs_;
  std::int64_t batches_;
  bool terminal_;
  bool drawn_ = false;
  Stopwatch since_shown_;
};

}  // namespace spiketrace::cli

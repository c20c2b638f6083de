#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace spiketrace::cli {
namespace {

constexpr std::int64_t kBarWidth = 20;
constexpr double kSecondsBetweenBars = 0.1;
constexpr double kSecondsBetweenLines = 30;
constexpr std::string_view kEraseLine = "\r\x1b[K";

bool is_silenced = false;

void write(std::string_view text) {
  if (!is_silenced) std::fwrite(text.data(), 1, text.size(), stderr);
}

bool on_terminal() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void say_line(std::string_view line) { write(std::string(line) + "\n"); }

void warn(const std::string& message) { say_line("warning: " + message); }
void set_quiet(bool is_quiet) { is_silenced = is_quiet; }

ProgressBar::ProgressBar(std::int64_t epochs) : epochs_(epochs), terminal_(on_terminal()) {}

void ProgressBar::show(const Progress& progress, std::int64_t batches) {
  const double wait = terminal_ ? (drawn_ ? kSecondsBetweenBars : 0) : kSecondsBetweenLines;
  if (since_shown_.seconds() < wait) return;
  since_shown_ = {};
  const std::string epoch = fmt::format("epoch {}/{}", progress.epoch + 1, epochs_);
  const std::string state =
      fmt::format("batch {}/{}  {}", progress.batch, batches, recipe::describe(progress.score));
  if (!terminal_) return say("{}  {}", epoch, state);

  const std::string filled(std::min(kBarWidth * progress.batch / batches, kBarWidth), '=');
  const std::string line = fmt::format("{} [{:{}}] {}", epoch, filled, kBarWidth, state);
  // A line that wrapped could not be erased.
  write(std::string(kEraseLine) + line.substr(0, terminal_width() - 1));
  drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) write(kEraseLine);
  since_shown_ = {};
}

}  // namespace spiketrace::cli

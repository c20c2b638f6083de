#include "cli/live_streams.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>

#include "formats/file.h"
#include "recipe/run/live.h"

namespace spiketrace::cli {
namespace {

std::atomic<bool> should_stop = false;

/// These stop a run even where they were being ignored, as in a shell's background job.
constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGQUIT, SIGPIPE};

/// The others that end a process, less those that report a crash.
std::vector<int> other_fatal_signals() {
  std::vector<int> signals{SIGHUP,  SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF,
                           SIGXCPU, SIGXFSZ, SIGABRT, SIGIO,   SIGPWR};
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) signals.push_back(number);
  return signals;
}

/// Not so for SIGHUP under nohup, or for a profiler's timer.
bool has_default_action(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
}

bool is_ready(int descriptor, short event, int milliseconds) {
  pollfd watched{descriptor, event, 0};
  return ::poll(&watched, 1, milliseconds) > 0;
}

}  // namespace

LiveStreams::LiveStreams() {
  should_stop = false;
  const auto take_over = [&](int signal) {
    earlier_handlers_.emplace_back(signal, std::signal(signal, [](int) { should_stop = true; }));
  };
  for (const int signal : kStopSignals) take_over(signal);
  for (const int signal : other_fatal_signals()) {
    if (has_default_action(signal)) take_over(signal);
  }
}

LiveStreams::~LiveStreams() {
  write_out();
  for (const auto& [signal, handler] : earlier_handlers_) std::signal(signal, handler);
}

bool LiveStreams::is_asked_to_stop() { return should_stop; }

std::optional<std::size_t> LiveStreams::read(std::span<char> room) {
  constexpr int kMillisecondsToWait = 100;
  flush();
  if (should_stop || !is_ready(STDIN_FILENO, POLLIN, kMillisecondsToWait)) return std::nullopt;
  const ssize_t count = ::read(STDIN_FILENO, room.data(), room.size());
  // Ctrl-C also ends the program that feeds the pipe, perhaps in the middle of a row.
  if (count == 0 && should_stop) return std::nullopt;
  if (count >= 0) return count;
  if (errno != EINTR && errno != EAGAIN) formats::fail_with_errno("read", "standard input");
  return std::nullopt;
}

void LiveStreams::flush() {
  errno = write_out();
  if (errno == EPIPE) should_stop = true;
  if (errno != 0 && errno != EPIPE) formats::fail_with_errno("write to", "standard output");
}

void LiveStreams::flush_if_full() {
  if (unwritten_.size() >= PIPE_BUF) flush();
}

int LiveStreams::write_out() {
  constexpr int kMillisecondsOfPatience = 1000;
  std::size_t written = 0;
  int failure = 0;
  while (written < unwritten_.size() && failure == 0) {
    if (!is_ready(STDOUT_FILENO, POLLOUT, kMillisecondsOfPatience)) {
      if (should_stop) break;
      continue;
    }
    // A pipe that is ready takes this much without blocking.
    const std::size_t size = std::min<std::size_t>(unwritten_.size() - written, PIPE_BUF);
    const ssize_t count = ::write(STDOUT_FILENO, &unwritten_[written], size);
    if (count >= 0) written += count;
    if (count < 0 && errno != EINTR && errno != EAGAIN) failure = errno;
  }
  unwritten_.erase(0, failure == 0 ? written : unwritten_.size());
  return failure;
}

void LiveConsole::poll() {
  streams_.flush_if_full();
  if (LiveStreams::is_asked_to_stop()) throw recipe::StopRequested();
}

}  // namespace spiketrace::cli

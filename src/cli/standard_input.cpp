#include "cli/standard_input.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "formats/file.h"

namespace spiketrace::cli {
namespace {

std::atomic<bool> has_had_signal = false;

}  // namespace

StandardInput::StandardInput() {
  has_had_signal = false;
  for (std::size_t k = 0; k < kSignals.size(); ++k)
    earlier_handlers_[k] = std::signal(kSignals[k], [](int) { has_had_signal = true; });
}

StandardInput::~StandardInput() {
  for (std::size_t k = 0; k < kSignals.size(); ++k) std::signal(kSignals[k], earlier_handlers_[k]);
}

bool StandardInput::is_asked_to_stop() { return has_had_signal; }

std::optional<std::size_t> StandardInput::read(std::span<char> room) {
  constexpr int kMillisecondsToWait = 100;
  std::fflush(stdout);
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (::poll(&input, 1, kMillisecondsToWait) <= 0) return std::nullopt;
  const ssize_t count = ::read(STDIN_FILENO, room.data(), room.size());
  if (count >= 0) return count;
  if (errno != EINTR && errno != EAGAIN) formats::fail_with_errno("read", "standard input");
  return std::nullopt;
}

}  // namespace spiketrace::cli

#pragma once

#include <array>
#include <csignal>
#include <cstddef>
#include <optional>
#include <span>

namespace spiketrace::cli {

/// A live stream's input. While it lives, SIGINT, SIGTERM and SIGPIPE only ask the stream to end.
class StandardInput {
 public:
  StandardInput();
  StandardInput(const StandardInput&) = delete;
  StandardInput& operator=(const StandardInput&) = delete;
  ~StandardInput();

  static bool is_asked_to_stop();
  /// As recipe::LiveSource::Read. It first flushes the predictions so far.
  static std::optional<std::size_t> read(std::span<char> room);

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGPIPE};
  std::array<void (*)(int), kSignals.size()> earlier_handlers_{};
};

}  // namespace spiketrace::cli

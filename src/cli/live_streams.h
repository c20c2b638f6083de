#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/console.h"

namespace spiketrace::cli {

/// A live run's standard input and output. While it lives, a signal that would end the process only
/// asks the run to stop, and so does a reader that goes away. Neither stream can keep it from
/// stopping.
class LiveStreams {
 public:
  LiveStreams();
  LiveStreams(const LiveStreams&) = delete;
  LiveStreams& operator=(const LiveStreams&) = delete;
  /// Writes what it can of the rest.
  ~LiveStreams();

  static bool is_asked_to_stop();
  /// As recipe::LiveSource::Read. It first writes the predictions so far.
  std::optional<std::size_t> read(std::span<char> room);

  /// Only adds to a buffer, so that no step is left half done.
  void print(std::string_view text) { unwritten_ += text; }
  void flush();
  void flush_if_full();

 private:
  /// Returns the errno of a failure, or 0.
  int write_out();

  std::vector<std::pair<int, void (*)(int)>> earlier_handlers_;
  std::string unwritten_;
};

/// Throws recipe::StopRequested once the streams are asked to stop.
class LiveConsole : public Console {
 public:
  explicit LiveConsole(LiveStreams& streams) : streams_(streams) {}

  void poll() override;

 private:
  LiveStreams& streams_;
};

}  // namespace spiketrace::cli

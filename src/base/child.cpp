#include "base/child.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace spiketrace {
namespace {

/// The answer ends with a null character, so that half of one is not taken for the whole.
[[noreturn]] void answer_and_exit(const std::function<std::string()>& ask, int pipe) {
  try {
    const std::string answer = ask();
    _exit(write(pipe, answer.c_str(), answer.size() + 1) > 0 ? 0 : 1);
  } catch (...) {
    _exit(1);
  }
}

std::optional<std::string> read_answer(int pipe) {
  constexpr int kMilliseconds = 60'000;
  std::string answer;
  while (!answer.ends_with('\0')) {
    pollfd waiting{.fd = pipe, .events = POLLIN};
    const int ready = poll(&waiting, 1, kMilliseconds);
    if (ready < 0 && errno == EINTR) continue;
    std::array<char, 4096> piece{};
    const ssize_t size = ready > 0 ? read(pipe, piece.data(), piece.size()) : 0;
    if (size <= 0) return std::nullopt;
    answer.append(piece.data(), size);
  }
  answer.pop_back();
  return answer;
}

}  // namespace

std::optional<std::string> ask_in_child(const std::function<std::string()>& ask) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return ask();
  const pid_t child = fork();
  if (child == 0) answer_and_exit(ask, ends[1]);
  close(ends[1]);
  std::optional<std::string> answer = child > 0 ? read_answer(ends[0]) : std::nullopt;
  close(ends[0]);
  if (child < 0) return ask();
  if (!answer) kill(child, SIGKILL);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return answer;
}

}  // namespace spiketrace

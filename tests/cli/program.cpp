#include "cli/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "spiketrace/base/random.h"

namespace spiketrace::test {

std::optional<double> Outcome::number(const std::string& path) const {
  const std::size_t last_line = out.rfind('\n', out.size() - 2) + 1;
  const auto value =
      nlohmann::json::parse(out.substr(last_line)).at(nlohmann::json::json_pointer("/" + path));
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\n" << outcome.out << outcome.err;
}

Program::Program(const std::string& arguments, const char* terminal) {
  static int started = 0;
  log_ = fmt::format("log-{}", started++);
  std::vector<std::string> words = split("spiketrace " + arguments, ' ');
  std::erase(words, "");
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  const std::string out = log_ + ".out";
  const std::string err = terminal != nullptr ? terminal : log_ + ".err";
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawn(&id_, SPIKETRACE_COMMAND, &streams, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw std::system_error(error, std::generic_category(), SPIKETRACE_COMMAND);
}

Program::~Program() {
  if (id_ == 0) return;
  send(SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

void Program::send(int signal) const {
  if (id_ != 0) ::kill(id_, signal);
}

Outcome Program::wait() {
  int status = 0;
  ::waitpid(std::exchange(id_, 0), &status, 0);
  Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
                  read_bytes(log_ + ".out"), read_bytes(log_ + ".err")};
  // A sanitizer's report exits with 1, as a refusal does.
  EXPECT_THAT(outcome.err, testing::Not(testing::ContainsRegex("Sanitizer|runtime error")));
  return outcome;
}

Command::Command() : x_(DType::uint8, {kSamples, kSteps, kChannels}), y_(DType::int64, {kSamples}) {
  Random random(0);
  for (std::int64_t i = 0; i < x_.size(); ++i) {
    const std::int64_t sample = i / (kSteps * kChannels);
    const std::int64_t label = y_.values<std::int64_t>()[sample] = sample % 3;
    x_.values<std::uint8_t>()[i] = random.uniform() < (i % 3 == label ? 0.55 : 0.02) ? 1 : 0;
  }
  write_npy("x.npy", x_);
  write_npy("y.npy", y_);
  fs::copy_file(source_path("tests/formats/samples/half.h5"), "spikes.h5");
  configure("");
}

void Command::configure(const std::string& dotted_keys) {
  write("a.toml", "training.batch_size = 8\ntraining.epochs = 3\n" + dotted_keys + kLayers);
}

std::string Command::training(const std::string& flags) {
  return "train x.npy --labels y.npy --config a.toml " + flags;
}

}  // namespace spiketrace::test

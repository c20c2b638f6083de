#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "support/files.h"

namespace spiketrace::test {

/// How a run of the real executable ended.
struct Outcome {
  /// A number in the JSON on the last line of standard output, by a path such as "counts/errors".
  /// Nothing where it is null.
  std::optional<double> number(const std::string& path) const;

  /// The exit status, or minus the signal that ended it.
  int status = 0;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// The executable, started with arguments that are separated by spaces.
class Program {
 public:
  /// Standard error goes to `terminal` if that is given.
  explicit Program(const std::string& arguments, const char* terminal = nullptr);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  void send(int signal) const;
  Outcome wait();

 private:
  std::string log_;
  pid_t id_ = 0;
};

inline Outcome run(const std::string& arguments) { return Program(arguments).wait(); }

template <class... Phrases>
auto Exits(int status, const Phrases&... phrases) {
  return testing::AllOf(testing::Field("status", &Outcome::status, status),
                        testing::Field("err", &Outcome::err, testing::HasSubstr(phrases))...);
}

/// A folder with a small, learnable data set (x.npy, y.npy and spikes.h5) and a config (a.toml).
class Command : public InFolder {
 protected:
  static constexpr std::int64_t kSamples = 48;
  static constexpr std::int64_t kSteps = 12;
  static constexpr std::int64_t kChannels = 6;
  static constexpr const char* kLayers = R"(
    [[model.layers]]
    type = "alif"
    size = 12
    recurrent = true
    [[model.layers]]
    type = "readout"
    tau = 2
  )";

  Command();

  /// Writes a.toml, with `dotted_keys` above the layers.
  static void configure(const std::string& dotted_keys);
  /// Trains on x.npy with a.toml.
  static std::string training(const std::string& flags = "");

  Tensor x_;
  Tensor y_;
};

}  // namespace spiketrace::test

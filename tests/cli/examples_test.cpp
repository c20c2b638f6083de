#include <cstdlib>

#include "base/text.h"
#include "cli/program.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

/// The fenced blocks of a page that are in `language`.
std::vector<std::string> blocks(const std::string& page, const std::string& language) {
  const std::string text = read_bytes(source_path(page));
  const std::string opening = "```" + language + "\n";
  std::vector<std::string> found;
  for (auto at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    found.push_back(text.substr(at, text.find("\n```", at) - at));
  }
  EXPECT_FALSE(found.empty()) << page;
  return found;
}

using Examples = Command;

/// Runs at full size.
class FullSize : public Command {
 protected:
  void SetUp() override { SLOW_TEST(); }
};

TEST_F(Examples, TheDocumentedConfigTrains) {
  for (const std::string& toml : blocks("docs/configuration.md", "toml")) {
    write("a.toml", toml);
    EXPECT_THAT(run(training()), Exits(0)) << toml;
  }
}

TEST_F(Examples, EveryRecipeCompilesWithoutAWarning) {
  for (const auto& entry : fs::directory_iterator(source_path("examples"))) {
    if (entry.path().extension() != ".toml") continue;
    write("a.toml", read_bytes(entry));
    EXPECT_EQ(run("report a.toml --json").number("counts/warnings"), 0) << entry;
  }
}

TEST_F(FullSize, TheDocumentedCommandsRun) {
  for (const std::string& block : blocks("docs/command-line.md", "sh")) {
    for (const std::string& line : split(block, '\n')) {
      ASSERT_THAT(line, testing::StartsWith("spiketrace "));
      EXPECT_THAT(run(line.substr(line.find(' '))), Exits(0)) << line;
    }
  }
}

TEST_F(FullSize, TheBuiltInTaskIsLearnedButNotWithoutMemory) {
  EXPECT_GT(run("train --json").number("test_accuracy"), 0.95);
  write("a.toml", "model.layers = [{type = 'linear'}]");
  EXPECT_LT(run("train --config a.toml --json").number("test_accuracy").value(), 0.35);
}

/// A folder that also links to the recordings, as "fsdd" and "ecg", and to "examples".
class Recordings : public Command {
 protected:
  void SetUp() override {
    SLOW_TEST();
    const char* chosen = std::getenv("SPIKETRACE_DATA");
    const fs::path data = chosen != nullptr ? chosen : source_path("../shared/data");
    if (!fs::exists(data / "fsdd")) {
      ASSERT_EQ(std::getenv("CI"), nullptr) << data << " is required in CI";
      GTEST_SKIP() << data
                   << " is absent; set SPIKETRACE_DATA to the folder that holds fsdd and ecg";
    }
    for (const char* name : {"fsdd", "ecg"}) fs::create_directory_symlink(data / name, name);
    fs::create_directory_symlink(source_path("examples"), "examples");
  }
};

TEST_F(Recordings, HeartbeatsAreLearnedOnline) {
  const Outcome trained =
      run("train ecg/train_x.npy --labels ecg/train_y.npy --test ecg/test_x.npy --test-labels "
          "ecg/test_y.npy --config examples/ecg.toml --json");
  EXPECT_GE(trained.number("test_accuracy"), 0.86) << trained;
}

TEST_F(Recordings, SpokenDigitsAreLearnedOnOpenclAsOnTheCpu) {
  if (run("devices").out.find("opencl:0") == std::string::npos) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs an OpenCL device";
    GTEST_SKIP() << "no OpenCL device; install pocl-opencl-icd";
  }
  write(
      "a.toml",
      "model.layers = [{type = 'alif', size = 48, recurrent = true, tau = 6}, {type = 'readout', "
      "tau = 5}]\n"
      "binning = {dt = 0.02, binary = true}\noptimizer.learning_rate = 0.02\ntraining.epochs = 2");
  const std::string command =
      "train fsdd/train.h5 --test fsdd/test.h5 --config a.toml --json --stats --require-device "
      "--device ";
  const Outcome on_cpu = run(command + "cpu"), on_opencl = run(command + "opencl");
  ASSERT_THAT(on_opencl, Exits(0));
  EXPECT_GT(on_opencl.number("test_accuracy"), 0.7);
  EXPECT_NEAR(*on_opencl.number("test_accuracy"), *on_cpu.number("test_accuracy"), 0.04);
  EXPECT_EQ(on_opencl.number("trace/hot_path_copies"), 0);
  EXPECT_GT(on_opencl.number("trace/overlapped_uploads"), 100);
  EXPECT_NEAR(*run("eval run fsdd/test.h5 --json").number("accuracy"),
              *on_opencl.number("test_accuracy"), 0.01);
}

TEST_F(Recordings, SpokenDigitsAreLearnedOnline) {
  const Outcome trained =
      run("train fsdd/train.h5 --test fsdd/test.h5 --config examples/fsdd.toml --json");
  ASSERT_THAT(trained, Exits(0, "2400 samples", "window"));
  EXPECT_GE(trained.number("test_accuracy"), 0.96);
  EXPECT_EQ(run("eval run fsdd/test.h5 --json").number("accuracy"),
            trained.number("test_accuracy"));
}

}  // namespace
}  // namespace spiketrace::test

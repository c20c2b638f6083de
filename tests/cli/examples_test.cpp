#include <cstdlib>

#include "base/text.h"
#include "cli/program.h"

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

/// Runs at full size, which unoptimised code under a sanitizer would take minutes over.
class FullSize : public Command {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "too slow under the sanitizers";
#endif
  }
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

TEST_F(FullSize, SpokenDigitsAreLearnedOnline) {
  const char* chosen = std::getenv("SPIKETRACE_DATA");
  const fs::path data = (chosen != nullptr ? chosen : source_path("../shared/data")) / "fsdd";
  if (!fs::exists(data)) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << data << " is required in CI";
    GTEST_SKIP() << data << " is absent; set SPIKETRACE_DATA to the folder that holds fsdd";
  }
  fs::create_directory_symlink(data, "fsdd");
  fs::copy_file(source_path("examples/fsdd.toml"), "fsdd.toml");
  const Outcome trained = run("train fsdd/train.h5 --test fsdd/test.h5 --config fsdd.toml --json");
  ASSERT_THAT(trained, Exits(0, "2400 samples", "window"));
  EXPECT_GE(trained.number("test_accuracy"), 0.96);
  EXPECT_EQ(run("eval run fsdd/test.h5 --json").number("accuracy"),
            trained.number("test_accuracy"));
}

}  // namespace
}  // namespace spiketrace::test

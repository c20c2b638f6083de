#include <chrono>
#include <csignal>
#include <thread>

#include "cli/program.h"
#include "exchange/checkpoint_file.h"

namespace spiketrace::test {
namespace {

class Resume : public Command {
 protected:
  static std::int64_t batches_in(const fs::path& file) {
    return fs::exists(file) ? exchange::read_checkpoint(file).run.value().progress.total_batches
                            : 0;
  }

  /// Lets `program` run in short bursts, so that it cannot finish unseen, and leaves it stopped.
  static void stop_after(const Program& program, const fs::path& file, std::int64_t batches) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (batches_in(file) < batches) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      program.send(SIGCONT);
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      program.send(SIGSTOP);
    }
  }

  static void kill_after(const std::string& arguments, const fs::path& file, std::int64_t batches) {
    Program program(arguments + " --checkpoint-every 0");
    stop_after(program, file, batches);
    program.send(SIGKILL);
    ASSERT_EQ(program.wait().status, -SIGKILL);
  }

  static bool same_model(const fs::path& a, const fs::path& b) {
    return fs::exists(a / "model.safetensors") &&
           read_bytes(a / "model.safetensors") == read_bytes(b / "model.safetensors");
  }
};

TEST_F(Resume, AfterKillsEndsWithTheBytesOfAnUnbrokenRun) {
  configure("schedule.warmup = 20\noptimizer.update_every = 5");
  const std::string command = training("--epochs 25 --json ");
  const Outcome unbroken = run(command + "--out unbroken");
  kill_after(command + "--resume", "run/model.safetensors", 2);
  kill_after(command + "--resume", "run/model.safetensors",
             batches_in("run/model.safetensors") + 7);
  write("run/.spiketrace-partial-1-1", "cut short");

  const Outcome resumed = run("train x.npy --labels y.npy --resume --json --threads 1");
  ASSERT_THAT(resumed, Exits(0, "resuming", "epoch 25/25"));
  EXPECT_THAT(resumed.err, testing::Not(testing::HasSubstr("epoch  1/25")));
  EXPECT_TRUE(same_model("run", "unbroken"));
  EXPECT_EQ(std::distance(fs::directory_iterator("run"), {}), 3);  // With the metrics and the page.
  EXPECT_EQ(std::ranges::count(read_bytes("run/metrics.csv"), '\n'), 1 + 25);
  EXPECT_EQ(run(command + "--resume").number("validation_loss"),
            unbroken.number("validation_loss"));
  EXPECT_TRUE(same_model("run", "unbroken"));
}

TEST_F(Resume, ARunTakesAnEarlierModelsPlaceOnlyWhenItFinishes) {
  ASSERT_THAT(run(training("--epochs 1")), Exits(0));
  const std::string first = read_bytes("run/model.safetensors");
  const std::string further = training("--init run --epochs 20 ");
  run(further + "--out unbroken");
  kill_after(further, "run/unfinished.safetensors", 2);
  EXPECT_TRUE(read_bytes("run/model.safetensors") == first);

  EXPECT_THAT(run(training("--init unbroken --epochs 20 --resume")), Exits(1, "model of --init"));
  EXPECT_THAT(run(training("--epochs 20 --resume")), Exits(0, "resuming"));
  EXPECT_TRUE(same_model("run", "unbroken"));
  EXPECT_TRUE(read_bytes("run/previous.safetensors") == first);
  EXPECT_FALSE(fs::exists("run/unfinished.safetensors"));
}

TEST_F(Resume, ARunFromANirGraphKnowsItsGraphUnderAnyRule) {
  write("a.toml", "model.layers = [{type = 'lif', size = 4, reset = 'zero'}, {type = 'readout'}]");
  ASSERT_THAT(run(training("--epochs 1 --out first")), Exits(0));
  ASSERT_THAT(run("export first --to nir -o a.nir"), Exits(0));
  write("a.toml", "schedule.name = 'constant'");
  // This rule has parameters of its own, which the graph lacks.
  const std::string further = training("--init a.nir --rule dni ");
  ASSERT_THAT(run(further + "--epochs 2 --out unbroken"), Exits(0));
  ASSERT_THAT(run(further + "--epochs 1"), Exits(0));
  EXPECT_THAT(run(further + "--epochs 2 --resume"), Exits(0, "after 1 epochs"));
  EXPECT_TRUE(same_model("run", "unbroken"));
}

TEST_F(Resume, AddsEpochsOnlyWhereTheScheduleAllows) {
  run(training("--out cosine"));
  EXPECT_THAT(run(training("--out cosine --resume --epochs 4")),
              Exits(1, "training.epochs was 3 and is now 4", "--init"));
  configure("schedule.name = 'exponential'");
  run(training("--epochs 4 --out unbroken"));
  run(training());
  EXPECT_THAT(run(training("--resume --epochs 4")), Exits(0, "after 3 epochs"));
  EXPECT_TRUE(same_model("run", "unbroken"));
}

TEST_F(Resume, RefusesWhatHasChangedByName) {
  ASSERT_THAT(run(training()), Exits(0));
  EXPECT_THAT(run(training("--resume --seed 5")), Exits(1, "training.seed was 0 and is now 5"));
  configure("optimizer.learning_rate = 0.5");
  EXPECT_THAT(run(training("--resume")),
              Exits(1, "optimizer.learning_rate was 0.005 and is now 0.5"));
  configure("");
  y_.values<std::int64_t>()[0] = 1;
  write_npy("y.npy", y_);
  EXPECT_THAT(run(training("--resume")), Exits(1, "other labels", "y.npy"));
  x_.values<std::uint8_t>()[100] ^= 1;
  write_npy("x.npy", x_);
  EXPECT_THAT(run(training("--resume")), Exits(1, "other inputs", "x.npy"));
}

TEST_F(Resume, TwoRunsCannotShareAFolder) {
  const Program first(training("--epochs 100000"));
  stop_after(first, "run/model.safetensors", 1);
  EXPECT_THAT(run(training("--resume --epochs 100000")), Exits(1, "another run"));
}

}  // namespace
}  // namespace spiketrace::test

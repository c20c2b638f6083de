#include "cli/program.h"

namespace spiketrace::test {
namespace {

/// Every failure here happens in a folder with a good model, which must survive it.
class Failure : public Command {
 protected:
  void SetUp() override {
    ASSERT_THAT(run(training("--epochs 1")), Exits(0));
    good_ = read_bytes("run/model.safetensors");
  }
  void TearDown() override { EXPECT_TRUE(read_bytes("run/model.safetensors") == good_); }

  static void write_half(const std::string& from, const std::string& to) {
    write(to, read_bytes(from).substr(0, fs::file_size(from) / 2));
  }

  std::string good_;
};

TEST_F(Failure, AMissingFile) {
  for (const char* arguments :
       {"train absent", "train x.npy --labels absent", "train --config absent",
        "train --init absent", "train spikes.h5 --test absent", "eval absent spikes.h5",
        "eval run absent", "report absent"}) {
    EXPECT_THAT(run(arguments), Exits(1, "absent", "No such file")) << arguments;
  }
}

TEST_F(Failure, ATruncatedFile) {
  write_half("x.npy", "cut.npy");
  write_half("spikes.h5", "cut.h5");
  write_half("run/model.safetensors", "cut.safetensors");
  EXPECT_THAT(run("train cut.npy --labels y.npy"), Exits(1, "cut.npy is truncated"));
  EXPECT_THAT(run("train cut.h5"), Exits(1, "cut.h5", "truncated"));
  EXPECT_THAT(run("train cut.h5").err, testing::Not(testing::HasSubstr("HDF5-DIAG")));
  EXPECT_THAT(run("eval cut.safetensors spikes.h5"), Exits(1, "cut.safetensors is truncated"));
  EXPECT_THAT(run("report cut.safetensors"), Exits(1, "cut.safetensors is truncated"));
}

TEST_F(Failure, ALabelOutOfRange) {
  y_.values<std::int64_t>()[7] = 99;
  write_npy("bad.npy", y_);
  for (const char* arguments : {"train x.npy --labels bad.npy", "eval run x.npy --labels bad.npy",
                                "train x.npy --labels y.npy --test x.npy --test-labels bad.npy"}) {
    EXPECT_THAT(run(arguments), Exits(1, "bad.npy: sample 7 has the label 99", "out of range"));
  }
}

TEST_F(Failure, AnUnknownKey) {
  configure("optimizer.learning_rte = 1");
  EXPECT_THAT(run(training()), Exits(1, "a.toml:3", "did you mean 'learning_rate'"));
}

TEST_F(Failure, AShapeMismatch) {
  write_npy("narrow.npy", Tensor::full({kSamples, kSteps, 4}, 1));
  write_npy("short.npy", Tensor::full({5}, 1));
  EXPECT_THAT(run("eval run narrow.npy --labels y.npy"),
              Exits(1, "narrow.npy has 4 channels", "[6]"));
  EXPECT_THAT(run(training("--test narrow.npy --test-labels y.npy")),
              Exits(1, "4 channels", "[6]"));
  EXPECT_THAT(run("train x.npy --labels short.npy"), Exits(1, "[5]", "48 samples"));
  configure("model.inputs = 4");
  EXPECT_THAT(run("train spikes.h5 --config a.toml"), Exits(1, "5 channels", "[4]"));
}

TEST_F(Failure, ALossThatIsNoLongerFinite) {
  write_npy("y.npy", Tensor::full({kSamples}, 0.5));
  // Each step overshoots, so the weights grow for some epochs before they overflow.
  write("a.toml", R"(model.layers = [{type = "linear"}]
    optimizer = {name = "sgd", learning_rate = 100, clip_norm = "none"}
    training.epochs = 1000)");
  EXPECT_THAT(run(training()),
              Exits(1, "loss", "last good checkpoint is run/unfinished.safetensors"));
  EXPECT_THAT(run(training("--out fresh")), Exits(1, "checkpoint is fresh/model.safetensors"));
  EXPECT_THAT(run("eval fresh x.npy --labels y.npy"), Exits(0));
}

TEST_F(Failure, AFolderThatCannotBeMade) {
  EXPECT_THAT(run(training("--out x.npy/run")), Exits(1, "x.npy/run", "--out"));
}

TEST_F(Failure, AnUnknownRuleOrDevice) {
  EXPECT_THAT(run(training("--rule pprop")), Exits(1, "--rule", "did you mean 'pp_prop'"));
  EXPECT_THAT(run(training("--device abacus")), Exits(1, "abacus", "cpu"));
}

TEST_F(Command, BadUsageHasItsOwnStatus) {
  EXPECT_THAT(run(""), Exits(2, "--help"));
  EXPECT_THAT(run("trian"), Exits(2, "did you mean 'train'"));
  EXPECT_THAT(run("train --epoch 3"), Exits(2, "did you mean '--epochs'"));
  EXPECT_THAT(run("train --epochs 0"), Exits(2, "--epochs", "'0'"));
  EXPECT_THAT(run("train --threads many"), Exits(2, "'many'"));
  EXPECT_THAT(run("train --labels y.npy"), Exits(2, "DATA"));
  EXPECT_THAT(run("train x.npy y.npy"), Exits(2, "'y.npy'"));
  EXPECT_THAT(run("eval run"), Exits(2, "DATA"));
  EXPECT_FALSE(fs::exists("run"));
}

}  // namespace
}  // namespace spiketrace::test

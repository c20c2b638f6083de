#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/program.h"
#include "formats/file.h"
#include "spiketrace/io/checkpoint.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"

namespace spiketrace::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Command, TrainsAndEvalGivesTheSameScore) {
  configure("optimizer.learning_rate = 0.05\nloss.last = 5");
  const Outcome trained = run(training("--test x.npy --test-labels y.npy --json"));
  ASSERT_THAT(trained, Exits(0, "epoch 3/3", "validation"));
  EXPECT_THAT(trained.err, Not(HasSubstr("\r")));
  EXPECT_GT(trained.number("test_accuracy"), 0.9);
  EXPECT_GT(trained.number("seconds"), 0);
  const Outcome scored = run("eval run/model.safetensors x.npy --labels y.npy --json");
  EXPECT_EQ(scored.number("accuracy"), trained.number("test_accuracy"));
  EXPECT_EQ(scored.number("loss"), trained.number("test_loss"));
}

TEST_F(Command, CheckComparesTheRulesOnDataOrWithout) {
  const Outcome checked = run("check a.toml x.npy --labels y.npy --json");
  ASSERT_THAT(checked, Exits(0));
  EXPECT_EQ(checked.number("rules/0/relative_error"), 0);
  EXPECT_EQ(checked.number("rules/1/rule/window"), 8);
  EXPECT_LT(checked.number("rules/1/parameters/1.linear.weight/relative_error").value(), 1e-5);
  EXPECT_GT(checked.number("rules/1/parameters/0.input.weight/relative_error"), 1e-3);
  EXPECT_LT(run("check a.toml x.npy --labels y.npy --window 12 --json")
                .number("rules/1/relative_error")
                .value(),
            1e-5);
  ASSERT_THAT(run(training("--epochs 1")), Exits(0));
  const Outcome saved = run("check run --rule e_prop");
  EXPECT_THAT(saved, Exits(0, "random spikes"));
  EXPECT_THAT(saved.out, testing::AllOf(HasSubstr("e_prop"), Not(HasSubstr("d_rtrl"))));
  EXPECT_THAT(run("check run --rule e_prop --window 2"), Exits(1, "takes no window"));
}

TEST_F(Command, EveryRuleThatFollowsALossTrains) {
  for (const char* rule : {"e_prop", "ostl_recurrent", "ostl_feedforward", "snap", "uoro", "dni"}) {
    configure("optimizer.learning_rate = 0.05");
    const Outcome trained =
        run(training(fmt::format("--rule {} --test x.npy --test-labels y.npy --json", rule)));
    EXPECT_GT(trained.number("test_accuracy"), 0.8) << rule << trained;
  }
  EXPECT_THAT(run(training("--rule three_factor")), Exits(1, "modulator"));
}

TEST_F(Command, AugmentationAndDropoutFollowTheSeed) {
  const auto loss = [](const std::string& keys, const char* flags) {
    write("a.toml",
          "model.layers = [{type = 'dropout', probability = " + keys + "}, {type = 'readout'}]\n");
    return run(fmt::format("train --config a.toml --epochs 1 --json {}", flags))
        .number("test_loss")
        .value();
  };
  EXPECT_NE(loss("0.5", ""), loss("0", ""));
  EXPECT_EQ(loss("0.5", "--threads 1"), loss("0.5", "--threads 2"));
  write("a.toml",
        "augmentation.jitter = 2\nmodel.layers = [{type = 'dropout', probability = 0}, {type = "
        "'readout'}]");
  const std::optional<double> jittered =
      run("train --config a.toml --epochs 1 --json").number("test_loss");
  EXPECT_NE(jittered.value(), loss("0", ""));
  write("a.toml", "augmentation.shift = 2");
  EXPECT_THAT(run("train --config a.toml"), Exits(1, "a target for each step"));
}

TEST_F(Command, TheSeedDecidesEveryBitAndTheThreadsNone) {
  for (const char* rule : {"d_rtrl", "pp_prop", "bptt"}) {
    const auto model = [&](const std::string& flags) {
      EXPECT_THAT(run(training(fmt::format("--epochs 1 --rule {} {}", rule, flags))),
                  Exits(0, rule));
      return read_bytes("run/model.safetensors");
    };
    const std::string on_one = model("--threads 1");
    EXPECT_TRUE(model("--threads 2") == on_one) << rule;
    EXPECT_TRUE(model("--threads 8") == on_one) << rule;
  }
  const Tensor seed_0 = load("run/model.safetensors").parameters().at("0.input.weight");
  run(training("--epochs 1 --rule bptt --seed 1"));
  EXPECT_NE(load("run/model.safetensors").parameters().at("0.input.weight").to_doubles(),
            seed_0.to_doubles());
}

TEST_F(Command, EvalBinsAsTrainingDid) {
  configure("binning = {dt = 0.25, steps = 2}");
  ASSERT_THAT(run("train spikes.h5 --config a.toml"),
              Exits(0, "2 spikes after the last step are cut off"));
  EXPECT_THAT(run("eval run spikes.h5"), Exits(0, "2 steps of 0.25 s"));
  EXPECT_THAT(run("eval run spikes.h5 --dt 0.5"), Exits(0, "2 steps of 0.5 s"));
}

TEST_F(Command, TheDefaultModelTakesItsSizesFromTheData) {
  ASSERT_THAT(run("train spikes.h5 --epochs 1"), Exits(0, "1 to 76 steps of 0.01 s"));
  const Learner learner = load("run/model.safetensors");
  EXPECT_EQ(learner.input_dims(), Dims{5});
  EXPECT_EQ(learner.output_dims(), Dims{3});
}

TEST_F(Command, RegressesDenseInputOnValuesForEachStep) {
  const Tensor x = Random(1).normal({kSamples, kSteps, 2}, 1);
  write_npy("x.npy", x);
  write_npy("y.npy", x);
  write("a.toml",
        "model.layers = [{type = 'linear'}]\noptimizer = {learning_rate = 0.2, update_every = 2}");
  const Outcome trained = run(training("--test x.npy --test-labels y.npy --json"));
  ASSERT_THAT(trained, Exits(0));
  EXPECT_LT(trained.number("test_loss").value(), 1e-3);
  EXPECT_EQ(trained.number("test_accuracy"), std::nullopt);
}

TEST_F(Command, ScoresAndTrainsAModelThatAProgramSaved) {
  nn::LeakyReadout model(kChannels, 3, Random(0));
  for (const Loss& loss : {Loss(), Loss(losses::cross_entropy)}) {
    save(Learner(model, {"batch", kChannels}, loss, {.rule = {.name = "pp_prop"}}), "saved");
    const double before = run("eval saved x.npy --labels y.npy --json").number("loss").value();
    ASSERT_THAT(run(training("--init saved")),
                Exits(0, "pp_prop, decay 0.9\n", "[model] in a.toml is not used"));
    EXPECT_LT(run("eval run x.npy --labels y.npy --json").number("loss").value(), before);
  }
  EXPECT_THAT(run("eval saved spikes.h5"), Exits(1, "no binning", "--dt"));
  EXPECT_THAT(run("train spikes.h5 --init saved"), Exits(1, "no binning", "--dt"));
  EXPECT_THAT(run("eval saved spikes.h5 --dt 0.1"), Exits(0));
  EXPECT_THAT(run("train spikes.h5 --init saved --dt 0.1"), Exits(0));
}

TEST_F(Command, ARuleFlagDropsTheOptionsOfTheConfigsRule) {
  configure("rule = {name = 'pp_prop', window = 2, decay = 0.5}");
  EXPECT_EQ(run("report a.toml --json").number("rule/decay"), 0.5);
  const Outcome d_rtrl = run("report a.toml --json --rule d_rtrl");
  EXPECT_EQ(d_rtrl.number("rule/window"), 2);
  EXPECT_EQ(d_rtrl.number("rule/decay"), std::nullopt);
  EXPECT_EQ(run("report a.toml --json --rule bptt").number("rule/window"), std::nullopt);
}

TEST_F(Command, ReportsOnAConfigAndOnItsModelAlike) {
  write("a.toml", fmt::format("model.inputs = 6\nrule.window = 'none'{}size = 3", kLayers));
  ASSERT_THAT(run(training("--epochs 1")), Exits(0));
  const Outcome of_config = run("report a.toml");
  EXPECT_THAT(of_config.out, HasSubstr("0.neurons.recurrent_weight"));
  EXPECT_EQ(of_config.err, "");
  EXPECT_EQ(run("report run").out, of_config.out);
  EXPECT_EQ(run("report run --json").number("counts/hidden_groups"), 2);
  const std::string with_passes = run("report run --passes").out;
  EXPECT_THAT(with_passes, testing::StartsWith(of_config.out + "\n== step: "));
  EXPECT_THAT(with_passes, testing::HasSubstr("operations for each event"));
  EXPECT_THAT(run("report run --passes --json").out, testing::HasSubstr("\"name\":\"schedule\""));
  EXPECT_LT(run("report run --level 0").out.size(), of_config.out.size());
}

TEST_F(Command, DrawsABarOnATerminal) {
  const formats::Descriptor terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(::unlockpt(terminal.get()), 0);
  ::setenv("TERM", "xterm", 1);
  Program program(training("--epochs 1"), ::ptsname(terminal.get()));
  std::string shown;
  for (char letter = 0; ::read(terminal.get(), &letter, 1) == 1;) shown += letter;
  EXPECT_EQ(program.wait().status, 0);
  EXPECT_THAT(shown, HasSubstr("epoch 1/1 [===                 ] batch 1/6"));
  EXPECT_THAT(shown, HasSubstr("\r\x1b[Kepoch 1/1  train"));
}

TEST_F(Command, DescribesItself) {
  EXPECT_THAT(run("--version").out, testing::MatchesRegex("spiketrace [0-9.]+\n"));
  EXPECT_THAT(run("train --help").out, HasSubstr("--resume"));
  EXPECT_THAT(run("devices").out, testing::StartsWith("cpu"));
}

}  // namespace
}  // namespace spiketrace::test

#include "spiketrace/io/checkpoint.h"

#include "exchange/checkpoint_file.h"
#include "formats/safetensors.h"
#include "spiketrace/base/error.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/sketch.h"

namespace spiketrace::exchange {
namespace {

using namespace test;

class Checkpoints : public InFolder {
 protected:
  static Learner make_learner() {
    nn::LeakyReadout model(3, 2, Random(0));
    Learner learner(model, {"batch", 3}, losses::cross_entropy);
    learner.set_optimizer({.learning_rate = 0.1});
    return learner;
  }

  /// Rewrites a saved file with its metadata changed.
  template <class Change>
  static auto loading_with(const Change& change) {
    save(make_learner(), "a");
    Snapshot content = formats::read_safetensors("a");
    change(content);
    formats::write_safetensors("a", content);
    return [] { load("a"); };
  }
};

TEST_F(Checkpoints, ALoadedLearnerGoesOnInMidStreamAsTheSavedOneDoes) {
  const Tensor x = Random(1).normal({5, 2, 3}, 1);
  const Tensor labels = Tensor::from<int>({2}, {0, 1});
  const Batch batch{x.view(), labels.view()};
  Learner original = make_learner();
  original.train(batch, {.carry = true});
  save(original, "before");
  Learner loaded = load("before");
  EXPECT_EQ(loaded.train(batch, {.carry = true}).loss, original.train(batch, {.carry = true}).loss);
  save(original, "original");
  save(loaded, "loaded");
  EXPECT_TRUE(read_bytes("loaded") == read_bytes("original"));
  EXPECT_FALSE(read_bytes("loaded") == read_bytes("before"));
  EXPECT_FALSE(read_checkpoint("loaded").run);
}

TEST_F(Checkpoints, KeepTheRecipeAndThePositionExactly) {
  const RunState run{{"x", "y", ""}, {1, 2, 3, {0.1 + 0.2, 1.0 / 3, 6, 7}}};
  write_checkpoint("a", {make_learner().snapshot(), {{"binning.dt", {"0.004"}}}, run});
  const Checkpoint read = read_checkpoint("a");
  EXPECT_EQ(read.recipe.at("binning.dt").text, "0.004");
  EXPECT_EQ(read.run.value().progress, run.progress);
  EXPECT_EQ(read.run.value().identity.targets, "y");
}

TEST_F(Checkpoints, NamesThatWouldMergeAreRefused) {
  Sketch model;
  const Param first = model.param("caf\xe9", {2});
  const Param second = model.param("caf\xe8", {2});
  model.body = [&](const Value& x) { return x * first + second; };
  const Learner learner(model, {"batch", 2}, losses::squared_error);
  EXPECT_THAT([&] { save(learner, "a"); }, Refuses<ValueError>("two parameters", "UTF-8"));
}

TEST_F(Checkpoints, OtherFilesAreRefusedByName) {
  EXPECT_THAT([] { load(source_path("tests/formats/samples/foreign.safetensors")); },
              Refuses<FileError>("foreign.safetensors", "not a spiketrace model"));
  EXPECT_THAT(loading_with([](Snapshot& s) { s.text["spiketrace.format_version"] = "2"; }),
              Refuses<FileError>("version 2", "upgrade"));
  EXPECT_THAT(loading_with([](Snapshot& s) { s.text["run.epoch"] = "1"; }),
              Refuses<FileError>("damaged", "run.inputs"));
  EXPECT_THAT(loading_with([](Snapshot& s) { s.tensors.clear(); }),
              Refuses<Error>("cannot load a"));
}

}  // namespace
}  // namespace spiketrace::exchange

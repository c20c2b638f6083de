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

class LoadedCheckpoints : public Checkpoints {
 protected:
  LoadedCheckpoints() {
    Snapshot snapshot = make_learner().snapshot();
    snapshot.text["author"] = "someone else";
    snapshot.tensors["their.table"] = Tensor::from<int>({2}, {4, 5});
    write_checkpoint("a", {snapshot,
                           {{"binning.dt", {"0.004"}}, {"loss.name", {"cross_entropy"}}},
                           RunState{{"x", "y", ""}, {1, 2, 3}}});
  }
};

TEST_F(LoadedCheckpoints, AreSavedAgainByteForByte) {
  save(load("a"), "b");
  EXPECT_TRUE(read_bytes("a") == read_bytes("b"));
  save(Learner(load("a").snapshot()), "c");
  EXPECT_TRUE(read_bytes("a") == read_bytes("c"));
  EXPECT_EQ(binning_dt(load("c")), 0.004);
}

TEST_F(LoadedCheckpoints, KeepAllButTheirPositionOnceTrainedFurther) {
  const Tensor x = Random(1).normal({5, 2, 3}, 1);
  const Tensor labels = Tensor::from<int>({2}, {0, 1});
  Learner learner = load("a");
  learner.train({x.view(), labels.view()});
  save(learner, "b");
  save(load("b"), "c");
  const Checkpoint saved = read_checkpoint("c");
  EXPECT_FALSE(saved.run);
  EXPECT_TRUE(saved.has_left_its_run);
  EXPECT_EQ(saved.recipe.size(), 2);
  EXPECT_EQ(saved.snapshot.text.at("author"), "someone else");
  EXPECT_EQ(saved.snapshot.tensors.at("their.table").size(), 2);
}

TEST_F(LoadedCheckpoints, DoNotNameALossThatWasReplaced) {
  Learner learner = load("a");
  learner.set_loss(losses::squared_error);
  save(learner, "b");
  EXPECT_FALSE(read_checkpoint("b").recipe.contains("loss.name"));
}

TEST_F(Checkpoints, NameNoFoldersOfSourceFiles) {
  save(load(source_path("tests/released/1/run.safetensors")), "old");
  save(make_learner(), "new");
  for (const char* file : {"old", "new"}) {
    const std::string model = read_checkpoint(file).snapshot.text.at("model");
    EXPECT_THAT(model, testing::HasSubstr(".cpp"));
    EXPECT_EQ(model.find('/'), std::string::npos) << file;
  }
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

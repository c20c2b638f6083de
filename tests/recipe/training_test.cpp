#include "recipe/run/training.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "base/text.h"
#include "recipe/run/live.h"
#include "spiketrace/base/error.h"
#include "support/errors.h"
#include "support/files.h"

namespace spiketrace::recipe {
namespace {

using namespace test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Keeps what it hears, and stops the run at one of its polls.
struct Listener : Observer {
  void note(const std::string& message) override { notes.push_back(message); }
  void unused(const std::string& message) override { not_used.push_back(message); }
  void on_epoch(const EpochResult& epoch) override { epochs.push_back(epoch.number); }
  void poll() override {
    if (++polls == stops_at) throw StopRequested();
  }

  std::vector<std::string> notes;
  std::vector<std::string> not_used;
  std::vector<std::int64_t> epochs;
  int polls = 0;
  int stops_at = 0;
};

class Training : public InFolder {
 protected:
  Training() {
    write_npy("x.npy", Random(1).normal({8, 5, 3}, 2));
    write_npy("y.npy", Tensor::from<int>({8}, {0, 1, 1, 0, 0, 1, 0, 1}));
    request_.sources.read_config(write("a.toml", R"(
      model.layers = [{type = "dropout"}, {type = "lif", size = 4}, {type = "readout"}]
      optimizer.update_every = 3
      training = {epochs = 2, batch_size = 3, validation = 0.25})"));
  }

  static TrainingResult run(const Request& request, Observer& observer) {
    Plan plan = plan_training(request, observer);
    return train(plan, request, observer);
  }

  Request request_{
      .data = {"x.npy", "y.npy"}, .device = {.threads = 1}, .test = {"x.npy", "y.npy"}};
};

TEST_F(Training, TellsItsObserverAndPrintsNothing) {
  Listener listener;
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const TrainingResult result = run(request_, listener);
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(listener.notes, Contains(HasSubstr("8 samples of 5 steps")));
  EXPECT_THAT(listener.epochs, ElementsAre(1, 2));
  EXPECT_EQ(result.history.to_csv(), read_bytes("run/metrics.csv"));

  request_.model = "run";
  run(request_, listener);
  EXPECT_THAT(listener.not_used, ElementsAre(HasSubstr("[model] in a.toml is not used")));
}

TEST_F(Training, PlanningWritesNothing) {
  Observer silent;
  const Plan plan = plan_training(request_, silent);
  EXPECT_EQ(plan.recipe.loss, data::TargetKind::labels);
  EXPECT_EQ(plan.recipe.binning.dt, std::nullopt);
  EXPECT_FALSE(fs::exists("run"));
}

TEST_F(Training, AStopAtAnyPollLosesNoBatch) {
  // Each epoch polls after its two batches and at its end, and then the test set does.
  const std::vector<std::int64_t> batches_by_then{1, 2, 2, 3, 4, 4, 4};
  Listener unbroken;
  const TrainingResult expected = run(request_, unbroken);
  for (int stop = 1; stop <= std::ssize(batches_by_then); ++stop) {
    request_.folder = fmt::format("stopped{}", stop);
    request_.resume = true;
    Listener listener;
    listener.stops_at = stop;
    EXPECT_THROW(run(request_, listener), StopRequested);
    const fs::path model = fs::path(request_.folder) / "model.safetensors";
    EXPECT_EQ(exchange::read_checkpoint(model).run->progress.total_batches,
              batches_by_then[stop - 1]);
    const TrainingResult resumed = run(request_, listener);
    EXPECT_TRUE(read_bytes(model) == read_bytes(expected.model)) << stop;
    EXPECT_THAT(listener.epochs, ElementsAre(1, 2));
    EXPECT_EQ(resumed.history.rows.size(), 2);
  }
}

TEST_F(Training, AStreamComesFromItsFrontAndPredictsToIt) {
  std::string rows = "1,0,0\n0,1,1\n1,0,0\n";
  bool has_waited = false;
  std::vector<std::size_t> predictions;
  const auto read = [&](std::span<char> room) -> std::optional<std::size_t> {
    if (!std::exchange(has_waited, true)) return std::nullopt;
    const std::size_t count = rows.copy(room.data(), room.size());
    rows.erase(0, count);
    return count;
  };
  const LiveOptions options{
      .read = read,
      .on_class = [&](std::size_t predicted) { predictions.push_back(predicted); },
      .classes = {"2"}};
  Observer silent;
  const LiveResult result = train_live({.device = {.threads = 1}}, options, silent);
  EXPECT_EQ(result.steps, 3);
  EXPECT_EQ(predictions.size(), 3);
  EXPECT_EQ(Recipe::from(exchange::read_checkpoint(result.model).recipe).optimizer.update_every,
            16);
}

/// Streams that are cut, or that fail.
class Streams : public InFolder {
 protected:
  Streams() {
    request_.sources.read_config(write("a.toml", R"(
      model.layers = [{type = "dropout"}, {type = "lif", size = 4}, {type = "readout"}]
      optimizer.update_every = 1)"));
  }

  void set(const std::string& key, const std::string& text) {
    request_.sources.overrides[key].text = text;
  }

  void learn(const std::string& folder, std::string rows) {
    request_.folder = folder;
    options_.read = [&](std::span<char> room) {
      const std::size_t count = rows.copy(room.data(), room.size());
      rows.erase(0, count);
      return count;
    };
    Observer silent;
    train_live(request_, options_, silent);
  }

  void expect_any_cut_to_resume(const std::string& header, const std::vector<std::string>& rows) {
    learn("whole", header + join(rows, "\n") + "\n");
    const int expected = std::exchange(predictions_, 0);
    for (auto cut = rows.begin() + 1; cut != rows.end(); ++cut) {
      fs::remove_all("cut");
      learn("cut", header + join({rows.begin(), cut}, "\n") + "\n");
      learn("cut", header + join({cut, rows.end()}, "\n") + "\n");
      EXPECT_TRUE(read_bytes("cut/model.safetensors") == read_bytes("whole/model.safetensors"))
          << *cut;
      EXPECT_EQ(std::exchange(predictions_, 0), expected) << *cut;
    }
  }

  static std::int64_t steps_in(const std::string& file) {
    return LivePosition::from(exchange::read_checkpoint(file)).steps;
  }

  int predictions_ = 0;
  Request request_{.device = {.threads = 1}, .resume = true};
  LiveOptions options_{.on_class = [this](std::size_t) { ++predictions_; }, .classes = {"2"}};
};

TEST_F(Streams, ASeriesResumesWithItsEncoder) {
  set("encoding.low", "0");
  set("encoding.high", "1");
  for (const char* encoding : {"delta", "rate"}) {
    fs::remove_all("whole");
    set("encoding.name", encoding);
    expect_any_cut_to_resume("", {"0.13,0.9,0", "0.77,0.21,1", "0.35,0.66,-1"});
  }
}

TEST_F(Streams, EventsResumeWithinAStepAndAcrossSilence) {
  set("binning.sensor", "[2,1]");
  expect_any_cut_to_resume("t,x,y,p,label\n",
                           {"51000,0,0,1,0", "52000,1,0,0,1", "99000,1,0,1,0", "100000,0,0,0,1"});
}

TEST_F(Streams, AnotherRecordingResumesWithNoSilenceBefore) {
  set("binning.sensor", "[2,1]");
  for (const char* time : {"51000", "0", "900000000"})
    learn("run", fmt::format("t,x,y,p,label\n{},0,0,1,0\n", time));
  EXPECT_EQ(predictions_, 3);
}

TEST_F(Streams, AnyExceptionSavesWhatCameBefore) {
  options_.on_class = [&](std::size_t) {
    if (++predictions_ == 2) throw std::runtime_error("no room");
  };
  EXPECT_THAT([&] { learn("run", "1,0,0\n0,1,1\n1,0,0\n"); },
              Refuses<Error>("no room", "run/model.safetensors"));
  EXPECT_EQ(steps_in("run/model.safetensors"), 2);
}

TEST_F(Streams, DivergenceSavesTheWeightsButNeverOverACheckpoint) {
  request_.sources.read_config(write("a.toml", R"(
    model.layers = [{type = "readout", size = 1}]
    loss.name = "squared_error")"));
  options_ = {.on_values = [](auto) {}};
  const auto diverging = [&] { learn("run", "1,0,0.5\n0,1,0.25\n1,1,1e30\n"); };
  EXPECT_THAT(diverging, Refuses<DivergenceError>("standard input:3", "run/model.safetensors"));
  EXPECT_THAT(diverging, Refuses<DivergenceError>("run/diverged.safetensors"));
  EXPECT_EQ(steps_in("run/model.safetensors"), 2);
  EXPECT_EQ(steps_in("run/diverged.safetensors"), 4);
}

TEST_F(Streams, AChangedModelIsNotResumed) {
  learn("run", "1,0,0\n");
  set("model.layers.1.size", "5");
  EXPECT_THAT([&] { learn("run", "1,0,0\n"); }, Refuses<ValueError>("size was 4 and is now 5"));
}

}  // namespace
}  // namespace spiketrace::recipe

#include "recipe/run/training.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "recipe/run/live.h"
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

}  // namespace
}  // namespace spiketrace::recipe

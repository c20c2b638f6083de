#include "spiketrace/learn/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "spiketrace/base/error.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "support/errors.h"

namespace spiketrace {
namespace {

using test::Refuses;

TEST(Schedule, FollowsItsFormula) {
  EXPECT_EQ(Schedule{}.scale(7, 10, 70), 1);
  const Schedule cosine{.name = "cosine", .final_scale = 0.2};
  EXPECT_EQ(cosine.scale(0, 9, 0), 1);
  EXPECT_DOUBLE_EQ(cosine.scale(3, 9, 0), 0.8);
  EXPECT_DOUBLE_EQ(cosine.scale(9, 9, 0), 0.2);
  EXPECT_DOUBLE_EQ((Schedule{.name = "linear"}).scale(2.5, 10, 0), 0.75);
  EXPECT_DOUBLE_EQ((Schedule{.name = "exponential", .factor = 0.25, .period = 2}).scale(3, 9, 0),
                   0.125);
  const Schedule step{.name = "step", .factor = 0.25, .period = 2, .warmup = 4};
  EXPECT_EQ(step.scale(0, 9, 0), 0.25);
  EXPECT_EQ(step.scale(1.9, 9, 3), 1);
  EXPECT_EQ(step.scale(2, 9, 9), 0.25);
}

TEST(Schedule, RefusesNonsense) {
  const auto using_it = [](const Schedule& schedule) { return [=] { schedule.scale(0, 1, 0); }; };
  EXPECT_THAT(using_it({.name = "cosin"}), Refuses<ValueError>("did you mean 'cosine'"));
  EXPECT_THAT(using_it({.final_scale = NAN}), Refuses<ValueError>("final_scale is nan"));
  EXPECT_THAT(using_it({.factor = 2}), Refuses<ValueError>("factor is 2"));
  EXPECT_THAT(using_it({.period = 0}), Refuses<ValueError>("period is 0"));
  EXPECT_THAT(using_it({.warmup = -1}), Refuses<ValueError>("warmup is -1"));
}

class List : public BatchSource {
 public:
  explicit List(std::vector<Batch> batches, bool sized = true)
      : batches_(std::move(batches)), sized_(sized) {}

  void start(std::int64_t /*epoch*/) override { next_ = 0; }
  std::optional<Batch> next() override {
    return next_ < batches_.size() ? std::optional(batches_[next_++]) : std::nullopt;
  }
  std::optional<std::int64_t> size() const override {
    return sized_ ? std::optional(std::ssize(batches_)) : std::nullopt;
  }

 private:
  std::vector<Batch> batches_;
  bool sized_;
  std::size_t next_ = 0;
};

constexpr std::int64_t kSteps = 11;
constexpr std::int64_t kSamples = 40;
constexpr std::int64_t kClasses = 3;

Tensor random_integers(const Dims& dims, std::int64_t bound, Random random) {
  Tensor result(DType::int64, dims);
  for (std::int64_t& value : result.values<std::int64_t>()) value = random.below(bound);
  return result;
}

class Fit : public testing::Test {
 protected:
  static Learner make_learner(const Loss& loss = losses::cross_entropy) {
    nn::LeakyReadout model(4, kClasses, Random(0), {.tau = {2}});
    Learner learner(model, {"batch", 4}, loss, {.dtype = DType::float64, .block = 4});
    learner.set_optimizer({.learning_rate = 0.05});
    return learner;
  }

  static std::vector<double> weights(const Learner& learner) {
    return learner.parameters().at("linear.weight").to_doubles();
  }

  Tensor x_ = Random(1).normal({kSteps, kSamples, 4}, 1);
  Tensor sample_labels_ = random_integers({kSamples}, kClasses, Random(2));
  Tensor step_labels_ = random_integers({kSteps, kSamples}, kClasses, Random(3));
  Tensor mask_ = random_integers({kSteps, kSamples}, 2, Random(4));
  std::vector<Batch> batches_{{x_.view(), sample_labels_.view()},
                              {x_.view(), step_labels_.view(), mask_.view()},
                              {x_.view(), sample_labels_.view(), mask_.view()}};
};

TEST_F(Fit, ScoresAcrossBlocksAsThePlainDefinitionDoes) {
  const auto mask = mask_.values<std::int64_t>();
  for (std::int64_t step = 0; step < kSteps; ++step) mask[step * kSamples] = 0;
  Learner learner = make_learner();
  const std::vector<double> outputs = learner.run(x_.view()).outputs.to_doubles();
  const auto best = [](const double* scores) {
    return std::max_element(scores, scores + kClasses) - scores;
  };
  Score by_step;
  Score by_sample;
  for (std::int64_t sample = 1; sample < kSamples; ++sample) {
    std::vector<double> sum(kClasses);
    for (std::int64_t row = sample; row < kSteps * kSamples; row += kSamples) {
      if (mask[row] == 0) continue;
      for (std::int64_t c = 0; c < kClasses; ++c) sum[c] += outputs[row * kClasses + c];
      by_step.correct += best(&outputs[row * kClasses]) == step_labels_.values<std::int64_t>()[row];
      ++by_step.predictions;
    }
    by_sample.correct += best(sum.data()) == sample_labels_.values<std::int64_t>()[sample];
    ++by_sample.predictions;
  }
  for (const auto& [batch, expected] :
       {std::pair(batches_[1], by_step), {batches_[2], by_sample}}) {
    List twice({batch, batch});
    const Score got = score(learner, twice);
    EXPECT_EQ(got.correct, 2 * expected.correct);
    EXPECT_EQ(got.predictions, 2 * expected.predictions);
    EXPECT_DOUBLE_EQ(got.loss(), learner.evaluate(batch).loss);
  }
}

TEST_F(Fit, ValuesHaveALossButNoAccuracy) {
  const Tensor targets = random_integers({kSamples, kClasses}, 2, Random(5));
  Learner learner = make_learner(losses::squared_error);
  List batches({{x_.view(), targets.view()}});
  const Score got = score(learner, batches);
  EXPECT_GT(got.loss(), 0);
  EXPECT_FALSE(got.accuracy());
}

TEST_F(Fit, TrainsAtTheScheduledRateWhetherOrNotTheLengthIsKnown) {
  const Schedule schedule{.name = "linear", .warmup = 2};
  for (const bool sized : {true, false}) {
    Learner by_hand = make_learner();
    for (int done = 0; done < 6; ++done) {
      const int whole_epochs = done / 3;
      by_hand.train(batches_[done % 3], {},
                    schedule.scale(sized ? done / 3.0 : whole_epochs, 2, done));
    }
    Learner learner = make_learner();
    List batches(batches_, sized);
    const std::vector<Score> history = fit(learner, batches, {.epochs = 2, .schedule = schedule});
    EXPECT_THAT(weights(learner), testing::Pointwise(testing::DoubleNear(1e-14), weights(by_hand)));
    ASSERT_EQ(history.size(), 2);
    EXPECT_LT(history[1].loss(), history[0].loss());
  }
}

TEST_F(Fit, ResumesFromAnyCallbackAsIfUnbroken) {
  FitOptions options{.epochs = 2, .schedule = {.name = "cosine", .warmup = 4}};
  Learner unbroken = make_learner();
  List batches(batches_);
  std::vector<std::pair<Snapshot, Progress>> stops;
  const auto keep = [&](const Progress& progress, const auto&...) {
    stops.emplace_back(unbroken.snapshot(), progress);
  };
  const std::vector<Score> history = fit(unbroken, batches, options, {keep, keep});
  ASSERT_EQ(stops.size(), 8);
  stops.pop_back();
  for (const auto& [snapshot, progress] : stops) {
    Learner resumed(snapshot);
    options.from = progress;
    EXPECT_EQ(fit(resumed, batches, options),
              std::vector(history.begin() + progress.epoch, history.end()));
    EXPECT_EQ(weights(resumed), weights(unbroken));
  }
}

TEST_F(Fit, ASelectionMayBeginWhereAFitResumes) {
  Learner learner = make_learner();
  List batches(batches_);
  List validation(batches_);
  FitOptions options{
      .epochs = 7, .from = {.epoch = 5}, .validation = &validation, .selection = {.patience = 2}};
  EXPECT_EQ(fit(learner, batches, options).size(), 2);
  options.from.best.number = 4;
  options.selection.keep_best = true;
  EXPECT_THAT([&] { fit(learner, batches, options); },
              Refuses<ValueError>("did not keep its best epoch, 4"));
}

TEST_F(Fit, SaysWhereItFailed) {
  Learner learner = make_learner();
  List none({});
  EXPECT_THAT([&] { fit(learner, none); }, Refuses<ValueError>("epoch 1 has no batches"));
  List three(batches_);
  EXPECT_THAT([&] { fit(learner, three, {.from = {.batch = 4}}); }, Refuses<ValueError>("only 3"));
  const Tensor broken = Tensor::full(x_.dims(), 1e300);
  List diverging({batches_[0], {broken.view(), sample_labels_.view()}});
  EXPECT_THAT([&] { fit(learner, diverging); }, Refuses<DivergenceError>("epoch 1, batch 2"));
}

TEST_F(Fit, PollCanStopIt) {
  Learner learner = make_learner();
  List batches(batches_);
  const auto stop = [] { throw std::logic_error("stop"); };
  EXPECT_THROW(fit(learner, batches, {}, {.poll = stop}), std::logic_error);
  EXPECT_THROW(score(learner, batches, stop), std::logic_error);
}

}  // namespace
}  // namespace spiketrace

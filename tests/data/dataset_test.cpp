#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/batches.h"
#include "data/cue_task.h"
#include "data/read_dataset.h"
#include "spiketrace/base/error.h"
#include "support/errors.h"
#include "support/files.h"

namespace spiketrace::data {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::IsEmpty;
using Numbers = std::vector<double>;

Numbers numbers(const TensorView& view) { return Tensor(view).to_doubles(); }

Samples first_samples(std::int64_t count) {
  Samples samples(count);
  std::iota(samples.begin(), samples.end(), 0);
  return samples;
}

std::vector<std::vector<Event>> events_of(const Sequences& inputs) {
  std::vector<std::vector<Event>> events;
  events.reserve(inputs.size());
  for (std::int64_t k = 0; k < inputs.size(); ++k) events.push_back(inputs.sample(k).events);
  return events;
}

Dataset read_binned(const std::filesystem::path& path,
                    const std::optional<std::filesystem::path>& labels, const Binning& binning) {
  DatasetOptions options{labels, binning};
  return read_dataset(path, options);
}

TEST(Binning, AgreesWithCountingWholeMilliseconds) {
  Random random(3);
  for (int trial = 0; trial < 50; ++trial) {
    const std::int64_t width = 1 + random.below(20);
    Binning binning{.dt = width / 1000.0, .binary = trial % 2 == 0};
    if (trial % 3 == 0) binning.steps = 1 + random.below(40);
    Numbers times;
    Numbers units;
    std::map<std::pair<int, int>, float> counts;
    std::int64_t cut = 0;
    Dims milliseconds(300);
    for (std::int64_t& millisecond : milliseconds) millisecond = random.below(400);
    if (trial % 5 < 3) std::ranges::sort(milliseconds);
    for (int spike = 0; spike < 300; ++spike) {
      const std::int64_t millisecond = milliseconds[spike];
      times.push_back(millisecond / 1000.0);
      units.push_back(random.below(5));
      if (millisecond / width >= binning.steps.value_or(kMaxSteps)) {
        ++cut;
      } else {
        ++counts[{millisecond / width, units.back()}];
      }
    }
    std::vector<Event> expected;
    expected.reserve(counts.size());
    for (const auto& [at, count] : counts) {
      expected.push_back({at.first, at.second, binning.binary ? 1 : count});
    }
    const Sample binned = bin(times, units, binning);
    ASSERT_EQ(binned.events, expected);
    EXPECT_EQ(binned.cut, cut);
    EXPECT_EQ(binned.steps, binning.steps ? *binning.steps : expected.back().step + 1);
  }
}

TEST(StepClock, AgreesWithIntegersWhereDtIsAFractionOfMicroseconds) {
  Random random(5);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::int64_t numerator = 1 + random.below(100'000);
    const std::int64_t denominator = 1 + random.below(999);
    // An edge, below 0 or as late as the microseconds since 1970.
    const std::int64_t edge =
        numerator * ((random.below(20'000) - 1000) * (trial % 2 == 0 ? 1 : 1'000'003));
    const std::int64_t first = random.below(1000);
    const Binning binning{.dt = 1e-6 * numerator / denominator, .start = "first"};
    const StepClock clock(binning, StoredTime::of_integer(edge + first), false);
    for (const std::int64_t later :
         {first, numerator * 1000 - 1, numerator * 1000, first + 77'777}) {
      const std::int64_t expected =
          later * denominator / numerator - first * denominator / numerator;
      ASSERT_EQ(clock.step_of(edge + later), expected) << numerator << "/" << denominator;
      ASSERT_EQ(clock.step_of(StoredTime::of_integer(edge + later)), expected);
    }
  }
}

TEST(Binning, RefusesImpossibleSpikes) {
  const auto binning = [](const Numbers& times, const Numbers& units) {
    return [=] { bin(times, units, {.dt = 0.01}); };
  };
  EXPECT_THAT(binning({0, 1}, {0}), Refuses<ValueError>("2 times but 1 units"));
  EXPECT_THAT(binning({0, -1}, {0, 0}), Refuses<ValueError>("spike 1", "time -1"));
  EXPECT_THAT(binning({NAN}, {0}), Refuses<ValueError>("time nan"));
  EXPECT_THAT(binning({0}, {-2}), Refuses<ValueError>("unit -2"));
  EXPECT_THAT(binning({0}, {0.5}), Refuses<ValueError>("unit 0.5"));
  EXPECT_THAT(binning({5e6}, {0}), Refuses<ValueError>("limit", "not in seconds"));
}

using Reading = InFolder;

TEST_F(Reading, ShdLayoutInAnyWidthAndStorage) {
  for (const char* name : {"half.h5", "compressed.h5", "lzf.h5", "user_block.h5"}) {
    SCOPED_TRACE(name);
    const Dataset data = read_binned(test::io_sample(name), {}, {.dt = 0.25});
    EXPECT_EQ(data.inputs.channels, 5);
    EXPECT_THAT(data.inputs.lengths(), ElementsAre(3, 1, 4));
    EXPECT_THAT(events_of(data.inputs),
                ElementsAre(ElementsAre(Event{0, 1, 2}, Event{0, 3, 1}, Event{2, 0, 1}), IsEmpty(),
                            ElementsAre(Event{1, 4, 1}, Event{3, 2, 1})));
    EXPECT_THAT(data.targets.array.values<std::int32_t>(), ElementsAre(1, 0, 2));
  }
}

TEST_F(Reading, LabelsFromAFileReplaceThoseOfHdf5) {
  const Dataset data =
      read_binned(test::io_sample("half.h5"), write_npy("y", Tensor::from<int>({3}, {0, 0, 1})),
                  {.dt = 0.25, .steps = 2});
  EXPECT_THAT(data.targets.array.values<std::int32_t>(), ElementsAre(0, 0, 1));
  EXPECT_EQ(data.inputs.cut, 2);
}

TEST_F(Reading, NamesWhatIsWrongWithAFile) {
  const auto reading = [](const fs::path& path, std::optional<double> dt = 1) {
    return [=] { read_binned(path, {}, {.dt = dt}); };
  };
  const std::string whole = read_bytes(test::io_sample("half.h5"));
  for (std::size_t size = 8; size < whole.size(); size += 499) {
    EXPECT_THAT(reading(write("cut.h5", whole.substr(0, size))),
                Refuses<FileError>("cut.h5", "truncated"));
  }
  std::string renamed = whole;
  renamed.replace(renamed.find("units"), 5, "unitz");
  EXPECT_THAT(reading(write("a.h5", renamed)), Refuses<FileError>("no 'spikes/units'"));
  EXPECT_THAT(reading(test::io_sample("padded.h5")),
              Refuses<FileError>("spikes/times", "variable-length"));
  EXPECT_THAT(reading(test::io_sample("half.h5"), {}), Refuses<ValueError>("--dt"));
  EXPECT_THAT(reading(write("empty", "")), Refuses<FileError>("empty"));
  EXPECT_THAT(reading(write("a.npz", "PK\3\4")), Refuses<FileError>("a.npz", "damaged archive"));
  EXPECT_THAT(reading(write("a.csv", "t,x\n")), Refuses<FileError>("a.csv", "no rows"));
  EXPECT_THAT(reading(write("a.csv", "a,b\n")), Refuses<FileError>("a.csv", "no row of numbers"));
  EXPECT_THAT(reading(write_npy("x", Tensor::full({2, 0, 3}, 0))),
              Refuses<ValueError>("[2, 0, 3]"));
  EXPECT_THAT(reading(write_npy("x", Tensor::full({1, 1, 1}, 0))), Refuses<ValueError>("--labels"));
  EXPECT_THAT(reading(write_npy("x", Tensor::from<float>({1, 2, 1}, {0, NAN}))),
              Refuses<ValueError>("sample 0, step 1, channel 0 is nan"));
}

TEST_F(Reading, OnlySparseArraysThatEventsHoldExactlyBecomeEvents) {
  const auto inputs_of = [](const Numbers& values) {
    return read_binned(write_npy("x", Tensor::from({2, 2, 2}, values)),
                       write_npy("y", Tensor::full({2}, 1)), {})
        .inputs;
  };
  const Sequences sparse = inputs_of({0, 0, 0, 0, 0, 0, 2.5, 0});
  EXPECT_THAT(events_of(sparse), ElementsAre(IsEmpty(), ElementsAre(Event{1, 0, 2.5})));
  EXPECT_FALSE(sparse.dense);
  EXPECT_EQ(sparse.mean_square(), 2.5 * 2.5 / 8);
  for (const Numbers& values :
       {Numbers{1, 2, 3, 4, 5, 6, 7, 8}, Numbers{0, 0, 0, 0, 0, 0, 0.1, 0}}) {
    const Sequences dense = inputs_of(values);
    EXPECT_THAT(events_of(dense), ElementsAre(IsEmpty(), IsEmpty()));
    EXPECT_EQ(dense.sample(0).values.to_doubles(), Numbers(values.begin(), values.begin() + 4));
    EXPECT_EQ(dense.sample(1).values.to_doubles(), Numbers(values.begin() + 4, values.end()));
  }
}

Targets targets_of(const Dims& dims, const Numbers& values, std::optional<TargetKind> kind = {}) {
  return Targets::from("y.npy", Tensor::from(dims, values), 2, 3, kind);
}

TEST(Targets, AreToldApartByShapeAndValue) {
  const auto reading = [](const Targets& t) { return std::tuple(t.kind, t.per_step, t.width); };
  using enum TargetKind;
  EXPECT_EQ(reading(targets_of({2}, {0, 1})), std::tuple(labels, false, 1));
  EXPECT_EQ(reading(targets_of({2, 1}, {0, 1})), std::tuple(labels, false, 1));
  EXPECT_EQ(reading(targets_of({2, 3}, Numbers(6, 1))), std::tuple(labels, true, 1));
  EXPECT_EQ(reading(targets_of({2}, {0, 1}, values)), std::tuple(values, false, 1));
  EXPECT_EQ(reading(targets_of({2, 2}, Numbers(4, 0.5))), std::tuple(values, false, 2));
  EXPECT_EQ(reading(targets_of({2, 1, 3}, Numbers(6, 0.5))), std::tuple(values, false, 3));
  EXPECT_EQ(reading(targets_of({2, 3, 2}, Numbers(12, 1))), std::tuple(values, true, 2));
}

TEST(Targets, MistakesAreNamed) {
  EXPECT_THAT([] { targets_of({3}, {0, 1, 2}); }, Refuses<ValueError>("y.npy", "[3]", "2 samples"));
  EXPECT_THAT([] { targets_of({2, 2}, {0, 1, 1, 0}); }, Refuses<ValueError>("one-hot"));
  EXPECT_THAT([] { targets_of({2}, {0, -2}); }, Refuses<ValueError>("sample 1", "label -2"));
  EXPECT_THAT([] { targets_of({2}, {-1, -1}); }, Refuses<ValueError>("every label is -1"));
  EXPECT_THAT([] { targets_of({2}, {0, 0.5}, TargetKind::labels); }, Refuses<ValueError>("0.5"));
  EXPECT_THAT([] { targets_of({2}, {0.5, NAN}); }, Refuses<ValueError>("sample 1", "nan"));
  EXPECT_THAT([] { targets_of({2, 3}, Numbers(6, 0.5)); }, Refuses<ValueError>("[2, 3, 1]"));
  EXPECT_THAT([] { targets_of({2, 4, 1}, Numbers(8, 0.5)); }, Refuses<ValueError>("4 steps"));
  EXPECT_THAT([] { targets_of({2}, {0, 255}).outputs_needed(); }, Refuses<ValueError>("label 255"));
  EXPECT_THAT([] { targets_of({2, 3}, {0, 0, 0, 0, 0, 4}).require_outputs({4}); },
              Refuses<ValueError>("sample 1, step 2", "label 4", "0 to 3"));
  EXPECT_THAT([] { targets_of({2}, {0.5, 1}).require_outputs({4}); },
              Refuses<ValueError>("1 values", "[4]"));
}

TEST(Split, IsSeededAndLeavesSomethingToTrainOn) {
  const Split split = split_samples(50, 0.2, Random(1));
  EXPECT_EQ(split.validation.size(), 10);
  Samples all = split.training;
  all.insert(all.end(), split.validation.begin(), split.validation.end());
  EXPECT_THAT(all, testing::UnorderedElementsAreArray(first_samples(50)));
  EXPECT_EQ(split_samples(50, 0.2, Random(1)).validation, split.validation);
  EXPECT_NE(split_samples(50, 0.2, Random(2)).validation, split.validation);
  EXPECT_EQ(split_samples(1, 0.9, Random(1)).training.size(), 1);
}

TEST(Batches, MaskPaddingAndStepsThatAreNotScored) {
  const Dataset data = read_binned(test::io_sample("half.h5"), {}, {.dt = 0.25});
  Batches batches(data, {0, 1, 2}, {5}, {3}, {.last = 2});
  batches.start(0);
  const Batch batch = batches.next().value();
  EXPECT_EQ(std::get<EventInput>(batch.inputs).steps, 4);
  EXPECT_THAT(numbers(*batch.targets), ElementsAre(0, 1, 2));  // Of lengths 1, 3 and 4.
  EXPECT_THAT(numbers(*batch.mask), ElementsAre(1, 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1));
  EXPECT_FALSE(batches.next());
}

TEST(Batches, PutTimeFirstAndMaskMissingLabels) {
  Dataset data{Sequences({.channels = 1, .dense = InputFacts::Dense{DType::int32, {3, 1}}}),
               targets_of({2, 3}, {0, -1, 1, 2, 2, -1})};
  data.inputs.add({.steps = 3, .values = Tensor::from<int>({3, 1}, {1, 2, 3})});
  data.inputs.add({.steps = 3, .values = Tensor::from<int>({3, 1}, {4, 5, 6})});
  Batches batches(data, {0, 1}, {1}, {3});
  batches.start(0);
  const Batch batch = batches.next().value();
  EXPECT_THAT(numbers(std::get<TensorView>(batch.inputs)), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(numbers(*batch.targets), ElementsAre(0, 2, -1, 2, 1, -1));
  EXPECT_THAT(numbers(*batch.mask), ElementsAre(1, 1, 0, 1, 1, 0));
  EXPECT_EQ(batch.per_step, true);
}

TEST(Batches, EachEpochHasItsOwnOrderOfEverySampleAndBucketsPadLess) {
  constexpr std::int64_t kCount = 103;
  const Samples all = first_samples(kCount);
  Dataset data{.targets = {.array = Tensor(Tensor::from({kCount}, all), DType::int32)}};
  for (const std::int64_t sample : all) data.inputs.add({.steps = 1 + sample});
  const auto pass = [&](std::int64_t bucket, std::int64_t epoch) {
    Batches batches(data, all, {1}, {kCount}, {.size = 8, .shuffle = Random(5), .bucket = bucket});
    EXPECT_EQ(batches.size(), 13);
    std::pair<Numbers, std::int64_t> order_and_steps;
    batches.start(epoch);
    while (const auto batch = batches.next()) {
      std::ranges::copy(numbers(*batch->targets), std::back_inserter(order_and_steps.first));
      order_and_steps.second += std::get<EventInput>(batch->inputs).steps;
    }
    return order_and_steps;
  };
  for (const std::int64_t bucket : {1, 4}) {
    EXPECT_THAT(pass(bucket, 0).first, testing::UnorderedElementsAreArray(all));
    EXPECT_EQ(pass(bucket, 3), pass(bucket, 3));
    EXPECT_NE(pass(bucket, 3).first, pass(bucket, 4).first);
  }
  EXPECT_LT(pass(4, 0).second, 0.8 * pass(1, 0).second);
}

TEST(CueTask, OnlyTheFirstStepsTellTheLabel) {
  const Dataset task = make_cue_task(200, Random(0));
  const auto labels = task.targets.array.values<std::int32_t>();
  double early = 0;
  double late = 0;
  for (std::int64_t sample = 0; sample < 200; ++sample) {
    EXPECT_EQ(labels[sample * 70 + 59], kNoLabel);
    for (const Event& event : task.inputs.sample(sample).events) {
      if (event.channel / 8 == labels[sample * 70 + 60]) ++(event.step < 10 ? early : late);
    }
  }
  EXPECT_NEAR(early / (200 * 8 * 10), 0.4, 0.02);
  EXPECT_NEAR(late / (200 * 8 * 60), 0.02, 0.003);
}

}  // namespace
}  // namespace spiketrace::data

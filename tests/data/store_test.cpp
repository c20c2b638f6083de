#include <algorithm>
#include <barrier>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include "base/fail.h"
#include "data/batches.h"
#include "data/binning.h"
#include "data/fingerprint.h"
#include "data/hash.h"
#include "data/store/packed_events.h"
#include "support/errors.h"

namespace spiketrace::data {
namespace {

using testing::ElementsAre;

/// In order, with gaps and values on both sides of what fits into a word.
std::vector<Event> random_events(Random& random) {
  const std::int64_t width = 1 + random.below(std::int64_t{1} << random.below(25));
  const std::vector<std::int64_t> gaps{0, 1, 2, 700, 4094, 4095, 4096, 100'000};
  const std::vector<float> values{1, 1, 2, 15, 16, 0.5F, -1, 1.5F, 3e38F, 1e-45F};
  std::vector<Event> events(random.below(200));
  std::int64_t place = 0;
  for (Event& event : events) {
    place += gaps[random.below(std::ssize(gaps))];
    event = {static_cast<std::int32_t>(place / width), static_cast<std::int32_t>(place % width),
             values[random.below(std::ssize(values))]};
  }
  return events;
}

TEST(PackedEvents, LoseNothingInAnyOrder) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Event> events = random_events(random);
    if (trial % 3 == 0) std::ranges::reverse(events);
    ASSERT_EQ(unpack_events(pack_events(events)), events) << trial;
  }
}

TEST(PackedEvents, TakeAWordForACountOfSpikes) {
  std::vector<Event> events(1000);
  for (int k = 0; k < 1000; ++k) events[k] = {k / 10, k % 10 * 70, 1.0F + k % 15};
  EXPECT_EQ(pack_events(events).size(), pack_events({}).size() + 1000);
}

TEST(CountSpikes, AgreesWithAMapWhereStepsAreCrowdedAndWhereTheyAreNot) {
  Random random(2);
  for (const std::int64_t channels : Dims{1, 63, 64, 65, 700, 100'001, kMaxChannels}) {
    std::vector<Place> places;
    std::map<Place, float> counts;
    for (std::int64_t step = 5; step < 20; ++step) {
      for (std::int64_t spikes = random.below(1 << random.below(10)); spikes > 0; --spikes) {
        places.push_back(step * kMaxChannels + channels - 1 - random.below(channels));
        places.resize(places.size() + random.below(2), places.back());
      }
    }
    for (const Place place : places) ++counts[place];
    std::vector<Event> expected;
    expected.reserve(counts.size());
    for (const auto& [place, count] : counts)
      expected.push_back({static_cast<std::int32_t>(place / kMaxChannels - 5),
                          static_cast<std::int32_t>(place % kMaxChannels), count});
    ASSERT_EQ(count_spikes(places, 5, false), expected) << channels;
  }
}

/// Parts of three samples each, which come last first.
class MadeSource final : public SampleSource {
 public:
  static constexpr std::int64_t kParts = 11;

  static Sample sample(std::int64_t index, std::uint64_t seed = 0) {
    Random random = Random(seed).fork(index);
    Sample made{.steps = 5 + random.below(9), .channels = 10 + index, .cut = 1};
    for (std::int32_t step = 0; step < made.steps; ++step)
      made.events.push_back({step, static_cast<std::int32_t>(random.below(10)), 2});
    return made;
  }

  std::int64_t parts() const override { return kParts; }
  std::int64_t samples_before(std::int64_t part) const override { return 3 * part; }
  std::vector<std::string> read(std::int64_t part, const Take& take) override {
    reads->push_back(part);
    if (damaged.contains(part)) fail<FileError>("part {} is damaged", part);
    for (std::int64_t index = 3 * part + 2; index >= 3 * part; --index)
      take(index, sample(index, seed));
    if (part != 9) return {};
    return {"part 9 is odd"};
  }

  std::shared_ptr<Samples> reads = std::make_shared<Samples>();
  std::set<std::int64_t> damaged;
  std::uint64_t seed = 0;
};

Sequences read_made(const MadeSource& source, Share share = {.threads = 1},
                    std::size_t memory = ByteStore::kMemory) {
  share.memory = memory;
  return {{{.file = "made"}, std::make_unique<MadeSource>(source)}, share};
}

/// Runs `work` on three threads, which stand for processes.
void in_three_processes(const std::function<void(const Share&)>& work) {
  std::barrier all(3);
  std::vector<std::vector<double>> parts(3);
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int rank = 0; rank < 3; ++rank) {
    const auto sum = [&, rank](std::span<double> numbers) {
      parts[rank].assign(numbers.begin(), numbers.end());
      all.arrive_and_wait();
      for (std::size_t k = 0; k < numbers.size(); ++k)
        numbers[k] = parts[0][k] + parts[1][k] + parts[2][k];
      all.arrive_and_wait();
    };
    threads.emplace_back(work, Share{rank, 3, sum, 1});
  }
}

TEST(Sequences, AreTheSameInMemoryAndOnDisk) {
  for (const std::size_t memory : {std::size_t{0}, std::size_t{333}, ByteStore::kMemory}) {
    const MadeSource source;
    const Sequences inputs = read_made(source, {.threads = 1}, memory);
    EXPECT_EQ(inputs.is_in_memory(), memory == ByteStore::kMemory);
    for (const std::int64_t index : Random(0).permutation(inputs.size()))
      ASSERT_EQ(inputs.sample(index).events, MadeSource::sample(index).events);
    EXPECT_EQ(source.reads->size(), MadeSource::kParts);
    EXPECT_EQ(fingerprint(inputs), fingerprint(read_made({})));
  }
  MadeSource other;
  other.seed = 1;
  EXPECT_NE(fingerprint(read_made(other)), fingerprint(read_made({})));
}

TEST(Sequences, EachProcessReadsItsShareAndLearnsOfTheRest) {
  const Sequences alone = read_made({});
  const std::vector<Samples> first_reads{{0, 1, 2, 9}, {3, 4, 5, 6}, {7, 8, 9, 10}};
  in_three_processes([&](const Share& share) {
    const MadeSource source;
    const Sequences inputs = read_made(source, share, 100);
    EXPECT_EQ(*source.reads, first_reads[share.rank]);
    EXPECT_EQ(inputs.lengths(), alone.lengths());
    EXPECT_EQ(fingerprint(inputs), fingerprint(alone));
    EXPECT_EQ(inputs.mean_square(), alone.mean_square());
    EXPECT_EQ(inputs.cut, 33);
    EXPECT_EQ(inputs.warnings.size(), share.rank == 0 ? 1 : 0);

    source.reads->clear();
    const std::int64_t part = first_reads[(share.rank + 1) % 3][0];
    for (std::int64_t index = 3 * part; index < 3 * part + 3; ++index)
      EXPECT_EQ(inputs.sample(index).events, MadeSource::sample(index).events);
    EXPECT_THAT(*source.reads, ElementsAre(part));
  });
}

TEST(Share, ThreadsVisitEachPartOnceAndTheFirstFailureComesOut) {
  std::vector<int> visits(1001);
  Share().divide(1001, [&](std::int64_t part) { ++visits[part]; });
  EXPECT_THAT(visits, testing::Each(1));
  const auto fail_from_500 = [](std::int64_t part) {
    if (part == 500) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (part >= 500) fail("part {}", part);
  };
  EXPECT_THAT([&] { Share().divide(1001, fail_from_500); }, test::Refuses<ValueError>("part 500"));
}

TEST(Sequences, EveryProcessNamesTheFirstDamagedPart) {
  in_three_processes([](const Share& share) {
    MadeSource source;
    source.damaged = {5, 8};
    EXPECT_THAT([&] { read_made(source, share); }, test::Refuses<FileError>("part 5 is damaged"));
  });
}

TEST(Sequences, ProcessesWithOtherDataAreFoundOut) {
  in_three_processes([](const Share& share) {
    MadeSource source;
    source.seed = share.rank;
    const Sequences inputs = read_made(source, share);
    EXPECT_THAT([&] { inputs.sample(share.rank == 0 ? 32 : 0); },
                test::Refuses<FileError>("of made", "differ in their data"));
    if (share.rank == 1) source.damaged = {4};
    EXPECT_THAT([&] { read_made(source, share); },
                test::Refuses<Error>(share.rank == 1 ? "damaged" : "differ in their data"));
  });
}

TEST(Fingerprint, OfTheFirstReleaseIsOverAllSamplesAsOneArray) {
  const Tensor all(Random(4).normal({5, 3, 7}, 20), DType::float32);
  Sequences inputs({.channels = 7, .dense = InputFacts::Dense{DType::float32, {3, 7}}});
  for (std::int64_t k = 0; k < 5; ++k) {
    const auto row = all.values<float>().subspan(21 * k, 21);
    inputs.add({.steps = 3, .values = Tensor::from({3, 7}, std::vector(row.begin(), row.end()))});
  }
  Hash hash;
  hash.add(7);
  hash.add_all(Dims(5, 3));
  hash.add_all(all.dims());
  hash.add_all(all.bytes());
  EXPECT_EQ(fingerprint_like("0123456789abcdef", inputs), fmt::format("{:016x}", hash.value()));
  EXPECT_EQ(fingerprint_like(fingerprint(read_made({})), inputs), fingerprint(inputs));
}

TEST(Batches, FromTheLoaderThreadAreThoseFromMemory) {
  const auto pass = [](std::size_t memory) {
    const Dataset data{read_made({}, {.threads = 1}, memory),
                       {.array = Tensor(DType::int32, {33})}};
    Samples all(33);
    std::iota(all.begin(), all.end(), 0);
    Batches batches(data, all, {42}, {1},
                    {.size = 4, .shuffle = Random(1), .augmentation = {.shift = 2, .blend = 0.5}});
    std::vector<std::vector<Event>> seen;
    // A pass that is given up leaves nothing behind for the next.
    batches.start(0);
    batches.next();
    batches.start(1);
    while (const std::optional<Batch> batch = batches.next()) {
      for (const std::span<const Event> sample : std::get<EventInput>(batch->inputs).samples)
        seen.emplace_back(sample.begin(), sample.end());
    }
    return seen;
  };
  EXPECT_EQ(pass(0).size(), 33);
  EXPECT_EQ(pass(0), pass(ByteStore::kMemory));
}

}  // namespace
}  // namespace spiketrace::data

// Events are checked by SIMD loops, and counts reach their products as lists. The oracles are a
// plain check, and the same input as an array.

#include <limits>

#include "graph/trace.h"
#include "learn/engine.h"
#include "learn/event_check.h"
#include "learn/small_network.h"
#include "support/engines.h"

namespace spiketrace::test {
namespace {

/// Three events a step, on rising channels below 10.
std::vector<Event> sound_events(int count) {
  std::vector<Event> events(count);
  for (int k = 0; k < count; ++k) events[k] = {k / 3 + 1, k % 3 * 4 + 1, 0.5F * (k + 1)};
  return events;
}

TEST(EventCheck, FindsAFaultWhereverItLies) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for_each_instruction_set([&] {
    for (const int count : {1, 2, 16, 17, 18, 33, 53}) {
      const std::vector<Event> sound = sound_events(count);
      const std::int32_t steps = sound.back().step + 1;
      const EventFindings clean = inspect_events(sound, steps, 10);
      ASSERT_EQ(clean.unsound, nullptr);
      ASSERT_TRUE(clean.is_list);
      for (int k = 0; k < count; ++k) {
        const auto [step, channel, value] = sound[k];
        const std::int32_t too_early = k > 0 ? sound[k - 1].step - 1 : -1;
        for (const Event& fault : {Event{too_early, channel},
                                   {steps, channel},
                                   {step, -1},
                                   {step, 10},
                                   {step, channel, NAN},
                                   {step, channel, -kInfinity}}) {
          std::vector<Event> events = sound;
          events[k] = fault;
          ASSERT_EQ(inspect_events(events, steps, 10).unsound, &events[k]) << count << " " << k;
        }
      }
    }
  });
}

TEST(EventCheck, TakesNoRepeatDisorderOrZeroForAList) {
  for_each_instruction_set([&] {
    const std::vector<Event> sound = sound_events(53);
    for (std::size_t k = 0; k < sound.size(); ++k) {
      const auto [step, channel, value] = sound[k];
      std::vector<Event> changes{{step, channel, 0}, {step, channel, -0.0F}};
      if (k % 3 > 0) changes.insert(changes.end(), {sound[k - 1], {step, 0}});
      for (const Event& change : changes) {
        std::vector<Event> events = sound;
        events[k] = change;
        const EventFindings found = inspect_events(events, std::int64_t{1} << 40, 10);
        ASSERT_EQ(found.unsound, nullptr) << k;
        ASSERT_FALSE(found.is_list) << k;
      }
    }
  });
}

class ListedInput : public SmallNetwork {
 protected:
  static constexpr std::int64_t kLength = 77, kBatch = 9;

  /// The second sample is so full that its products are dense, and every fifth step is empty.
  void draw(std::int32_t channels) {
    counts = Tensor::full({kLength, kBatch, channels}, 0, DType::float32);
    events.assign(kBatch, {});
    for (std::int32_t i = 0; i < counts.size(); ++i) {
      const std::int32_t step = i / channels / kBatch;
      const std::int32_t sample = i / channels % kBatch;
      if (step % 5 == 4 || random.uniform() > (sample == 1 ? 0.95 : 0.06)) continue;
      const float value = 1 + random.below(3);
      counts.values<float>()[i] = value;
      events[sample].push_back({step, i % channels, value});
    }
  }

  Input listed() const { return EventInput{kLength, {events.begin(), events.end()}}; }

  static bool takes_list(Sketch& model, const Rule& rule, BlockTask task = {}) {
    Engine engine(trace_step(model, {"batch", 130}), {rule});
    task.goal = BlockTask::Goal::given_gradient;
    task.reads_traces = task.writes_traces = task.prefers_listed_input = true;
    return engine.takes_listed_input(engine.model(), task);
  }

  Tensor counts;
  std::vector<std::vector<Event>> events;
  Tensor classes = Tensor::from<int>({kBatch}, {0, 1, 2, 3, 0, 1, 2, 3, 0});
};

TEST_F(ListedInput, IsTakenWhereOnlyDenseProductsReadIt) {
  Sketch model;
  const Param w = model.param("w", {130, 4});
  const Param half = model.param("half", {65, 2});
  const State v = model.state("v", {4});
  const auto with_current = [&](const std::function<Value(const Value&)>& current) -> Sketch& {
    model.body = [=](const Value& input) {
      v.set(0.9 * v.value() + current(input));
      return v.value();
    };
    return model;
  };
  const auto plain = [&](const Value& input) { return matmul(input, w); };
  EXPECT_TRUE(takes_list(with_current(plain), {"d_rtrl"}));
  EXPECT_TRUE(takes_list(with_current(plain), {"d_rtrl", 8}));
  EXPECT_FALSE(takes_list(with_current(plain), {"pp_prop"}));
  const auto with_sum = [&](const Value& input) { return plain(input) + sum(input, {1}, true); };
  EXPECT_FALSE(takes_list(with_current(with_sum), {"d_rtrl"}));
  const auto in_runs = [&](const Value& input) {
    const auto rows = input.shape()[0];
    return plain(input) + reshape(matmul(reshape(input, {rows, 2, 65}), half), {rows, 4});
  };
  EXPECT_FALSE(takes_list(with_current(in_runs), {"d_rtrl"}));
}

TEST_F(ListedInput, IsWorthItForManyWideSparseRowsThatAreLists) {
  Sketch model;
  Engine engine(trace_step(model, {"batch", 1}), {});
  const auto is_worth_it = [&](std::int64_t channels, std::int64_t steps) {
    const Input input = listed();
    return InputFeed(input, {channels}, engine.device()).is_worth_listing({0, steps});
  };
  draw(100);
  EXPECT_FALSE(is_worth_it(100, kLength));
  draw(130);
  EXPECT_TRUE(is_worth_it(130, 29));
  EXPECT_FALSE(is_worth_it(130, 28));
  events[3].push_back(events[3].back());
  EXPECT_FALSE(is_worth_it(130, kLength));
  events.assign(kBatch, events[1]);
  EXPECT_FALSE(is_worth_it(130, kLength));
}

TEST_F(ListedInput, GivesTheBitsOfTheArray) {
  // 1100 columns are more than a transpose takes at once, and blocks of 32 fewer than its squares.
  const std::vector<std::pair<std::int32_t, CompileOptions>> cases{
      {130, {.rule = {"bptt"}, .device = {.threads = 1}}},
      {1100, {.rule = {"d_rtrl"}, .device = {.threads = 3}}},
      {191, {.rule = {"d_rtrl", 4}, .dtype = DType::float64, .block = 32}},
      {257, {.rule = {"d_rtrl"}, .block = 70, .device = {.threads = 2}}},
      {128, {.rule = {"pp_prop"}}}};
  for (const auto& [channels, options] : cases) {
    draw(channels);
    const auto trained = [&, &width = channels, &given = options](const Input& input) {
      Learner learner = compile(given, width);
      learner.set_optimizer({});
      const CallOptions call{.carry = given.rule.name != "bptt"};
      learner.train({input, classes}, call);
      learner.train({input, classes}, call);
      NamedTensors results = learner.snapshot().tensors;
      results["outputs"] = learner.run(input).outputs;
      return results;
    };
    for_each_instruction_set([&, width = channels] {
      EXPECT_TRUE(same_bits(trained(listed()), trained(counts.view()))) << width;
    });
  }
}

TEST_F(ListedInput, ABlockThatIsRunAgainSeesTheSameInput) {
  Sketch model;
  const Param w = model.add("w", Param(Tensor::full({130, kClasses}, 1e10)));
  const State v = model.state("v", {kClasses});
  model.body = [&](const Value& input) {
    v.set(0.5 * v.value() + matmul(input, w));
    return v.value();
  };
  Learner learner(model, {"batch", 130}, losses::cross_entropy);
  draw(130);
  std::erase_if(events[2], [](const Event& event) { return event.step >= 40; });
  events[2].push_back({40, 7, 3e38F});
  Tensor mask = Tensor::full({kLength, kBatch}, 1);
  for (std::int64_t step = 60; step < kLength; ++step) mask.values<double>()[step * kBatch + 2] = 0;
  EXPECT_THAT([&] { learner.grad({listed(), classes, mask}); },
              Refuses<DivergenceError>("'v'", "step 40, sample 2"));
}

}  // namespace
}  // namespace spiketrace::test

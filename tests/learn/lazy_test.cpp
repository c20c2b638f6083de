// Updates that are made from a gradient's factors, against those that store the gradient.

#include <gtest/gtest.h>

#include "learn/agreement.h"
#include "learn/random_models.h"
#include "learn/small_network.h"
#include "spiketrace/graph/sparse.h"
#include "support/instruction_sets.h"
#include "support/sparse.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

/// A sum over one process changes no number, but it needs the whole gradient stored.
const CallOptions kEagerly{.carry = true, .sum_across = [](std::span<double>) {}};

bool has_entry(const Learner& learner, std::string_view part) {
  return std::ranges::any_of(learner.snapshot().tensors, [&](const auto& entry) {
    return entry.first.starts_with("stream.lazy.") && entry.first.find(part) != std::string::npos;
  });
}
bool is_factored(const Learner& learner) { return has_entry(learner, "/gram"); }
bool is_lazy(const Learner& learner) { return has_entry(learner, "/update_numbers"); }

/// Weights, moments, states and traces.
void expect_same_learner(const Learner& actual, const Learner& eager, double tolerance) {
  const NamedTensors tensors = actual.snapshot().tensors;
  for (const auto& [name, values] : eager.snapshot().tensors) {
    const std::vector<double> expected = values.to_doubles();
    const auto is_tiny = [](double value) { return std::abs(value) < 1e-20; };
    const bool are_both_tiny = std::ranges::all_of(expected, is_tiny) &&
                               std::ranges::all_of(tensors.at(name).to_doubles(), is_tiny);
    EXPECT_TRUE(are_both_tiny || relative_error(tensors.at(name), values) < tolerance)
        << name << " is off by " << relative_error(tensors.at(name), values);
  }
}

std::vector<Optimizer> assorted_optimizers() {
  return {{"sgd", 0.003},
          {.name = "neuron_rms", .learning_rate = 1e-4, .epsilon = 1e-4},
          {.name = "sgd", .learning_rate = 0.01, .clip_norm = 0.5},
          {.name = "neuron_rms", .learning_rate = 1e-4, .epsilon = 1e-4, .clip_norm = 0.5},
          {.name = "adam", .learning_rate = 1e-4, .epsilon = 1e-4, .weight_decay = 0.01},
          {.name = "adamw",
           .learning_rate = 1e-4,
           .epsilon = 1e-4,
           .weight_decay = 0.1,
           .clip_norm = 1},
          {.name = "sgd", .learning_rate = 1e-3, .momentum = 0.7, .gradient_leak = 0.5},
          {.name = "neuron_rms", .learning_rate = 1e-4, .epsilon = 1e-4, .weight_decay = 0.1}};
}

/// Inputs of every rate, down to some that stay silent for longer than the history reaches.
Tensor uneven_spikes(Random& random, std::int64_t steps, std::int64_t samples,
                     std::int64_t inputs) {
  Tensor spikes(DType::float64, {steps, samples, inputs});
  for (std::int64_t k = 0; k < spikes.size(); ++k)
    spikes.values<double>()[k] =
        random.uniform() < 0.3 * std::pow(0.002, 1.0 * (k % inputs) / inputs);
  return spikes;
}

class RandomStream : public testing::TestWithParam<int> {};

TEST_P(RandomStream, LazyAndEagerWeightsAgree) {
  ONE_IN_QUICK_TIER(8);
  constexpr std::int64_t kSteps = 156, kInputs = 83, kOutputs = 3;
  Random random(GetParam());
  const std::int64_t samples = 1 + random.below(2);
  const auto model = random_model(GetParam(), kInputs, kOutputs);
  Tensor x = uneven_spikes(random, kSteps, samples, kInputs);
  if (random.below(2) == 0) {
    for (double& value : x.values<double>()) value *= 1 + random.normal();
  }
  const Tensor targets = random.normal({kSteps, samples, kOutputs}, 1);
  const Tensor mask = random_mask(random, {kSteps, samples});
  const std::vector<Rule> rules = deterministic_rules(1 + random.below(3));
  const std::vector<Optimizer> optimizers = assorted_optimizers();

  for (const std::int64_t r :
       {std::int64_t{0}, std::int64_t{1}, std::int64_t{5}, 2 + random.below(19)}) {
    if (rules[r].name == "bptt") continue;
    Optimizer optimizer = optimizers[random.below(r <= 1 ? 4 : std::ssize(optimizers))];
    optimizer.update_every = rules[r].window.value_or(1) * (1 + random.below(3) / 2);
    SCOPED_TRACE(to_string(rules[r]) + ", " + optimizer.name);
    const auto compile = [&] {
      Learner learner(*model, {"batch", kInputs}, losses::squared_error,
                      {rules[r], DType::float64});
      learner.set_optimizer(optimizer);
      return learner;
    };
    Learner eager = compile(), trained = compile(), stepped = compile();
    const Batch batch{x.view(), targets, mask};
    const Result expected = eager.train(batch, kEagerly);
    EXPECT_FALSE(is_factored(eager));

    EXPECT_LT(relative_error(trained.train(batch, {.carry = true}).outputs, expected.outputs),
              1e-9);
    expect_same_learner(trained, eager, 1e-9);
    Result result;
    for (std::int64_t t = 0; t < kSteps; ++t) {
      const Tensor weights = at_step(mask, t);
      stepped.step(at_step(x, t), at_step(targets, t), {.mask = weights}, result);
    }
    EXPECT_LT(relative_error(result.outputs, at_step(expected.outputs, kSteps - 1)), 1e-9);
    expect_same_learner(stepped, eager, 1e-9);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomStream, testing::Range(0, 40));

/// Neurons with a chain of states, which all reset to zero, behind a dense or a sparse matrix. With
/// kOnlyLeaks for the number of states there is one, whose Jacobian is a plain number.
class Chain : public testing::Test {
 protected:
  static constexpr std::int64_t kSteps = 300, kInputs = 261, kNeurons = 21, kClasses = 3;
  static constexpr std::int64_t kOnlyLeaks = 0;
  enum class Wires : std::uint8_t { dense, by_source, by_target };

  static Connectivity make_wiring(Wires wires, Random& random) {
    if (wires == Wires::by_target) {
      return Connectivity::fixed_per_target(Tensor::full({kNeurons, 130}, 1),
                                            random_indices(random, {kNeurons, 130}, kInputs),
                                            {kInputs, kNeurons});
    }
    return Connectivity::fixed_per_source(Tensor::full({kInputs, 9}, 1),
                                          random_indices(random, {kInputs, 9}, kNeurons),
                                          {kInputs, kNeurons});
  }

  static Learner compile(const Rule& rule, const Optimizer& optimizer, std::int64_t states = 2,
                         Wires wires = Wires::dense, DType dtype = DType::float64) {
    Sketch model;
    const Connectivity stored = make_wiring(wires, model.random);
    const Param w = model.param(
        "w", wires == Wires::dense ? Dims{kInputs, kNeurons} : stored.weights().dims(), 0.4);
    const Param recurrent = model.param("r", {kNeurons, kNeurons}, 0.1);
    const Param bias = model.param("b", {kNeurons}, 0.1);
    const auto readout =
        model.add("readout", std::make_shared<nn::LeakyReadout>(kNeurons, kClasses, model.random));
    std::vector<State> chain;
    for (std::int64_t a = 0; a < std::max<std::int64_t>(states, 1); ++a)
      chain.push_back(model.state("v" + std::to_string(a), {kNeurons}));
    model.body = [=](const Value& x) {
      const Value fired = spike(chain[0].value() - 1);
      Value drive = (wires == Wires::dense ? matmul(x, w) : matmul(x, stored, w)) +
                    matmul(fired, recurrent) + bias;
      if (states == kOnlyLeaks) {
        chain[0].set(0.8 * chain[0].value() + 0.7 * drive - detach(fired));
        return (*readout)(spike(chain[0].value() - 1));
      }
      drive = drive - 0.2 * tanh(chain.back().value());
      for (const State& state : chain) {
        state.set(0.8 * state.value() * (1 - detach(fired)) + drive);
        drive = 0.3 * state.value();
      }
      return (*readout)(spike(chain[0].value() - 1));
    };
    Learner learner(model, {"batch", kInputs}, losses::cross_entropy,
                    {.rule = rule, .dtype = dtype});
    learner.set_optimizer(optimizer);
    return learner;
  }

  void take_steps(Learner& learner, std::int64_t first, std::int64_t end) const {
    for (std::int64_t t = first; t < end; ++t) learner.step(at_step(x, t), at_step(labels, t));
  }

  void expect_agreement(const Rule& rule, Optimizer optimizer, std::int64_t states, Wires wires,
                        bool should_be_lazy) const {
    SCOPED_TRACE(to_string(rule) + ", " + optimizer.name + ", states " + std::to_string(states));
    Learner stepped = compile(rule, optimizer, states, wires);
    take_steps(stepped, 0, kSteps);
    EXPECT_TRUE(is_factored(stepped));
    EXPECT_EQ(has_entry(stepped, "w/update_numbers"), should_be_lazy);
    optimizer.update_every = 1;
    Learner eager = compile(rule, optimizer, states, wires);
    const Tensor before = eager.parameters().at("w");
    eager.train({x.view(), labels}, kEagerly);
    EXPECT_GT(relative_error(eager.parameters().at("w"), before), 1e-4);
    expect_same_learner(stepped, eager, 1e-9);
  }

  Random random;
  Tensor x = uneven_spikes(random, kSteps, 1, kInputs);
  Tensor labels = random_indices(random, {kSteps, 1}, kClasses);
  std::vector<Rule> rules{{"d_rtrl"}, {"pp_prop"}, {"e_prop"}};
  std::vector<Optimizer> optimizers = assorted_optimizers();
};

TEST_F(Chain, IsLazyWithAnyNumberOfStates) {
  for (const std::int64_t states : {1, 2, 3, 4, 6}) {
    for (const Rule& rule : rules)
      expect_agreement(rule, optimizers[states % 4], states, Wires::dense, true);
  }
}

TEST_F(Chain, KeepsOneTraceForEachInputWhereAllItsSynapsesHaveTheSame) {
  for (const Wires wires : {Wires::dense, Wires::by_target}) {
    expect_agreement(rules[0], optimizers[1], kOnlyLeaks, wires, true);
    expect_agreement(rules[0], optimizers[5], kOnlyLeaks, wires, false);
  }
  Learner learner = compile(rules[0], optimizers[0], kOnlyLeaks);
  take_steps(learner, 0, 1);
  const NamedTensors saved = learner.snapshot().tensors;
  EXPECT_EQ(saved.lower_bound("stream.lazy.w/trace:")->second.size(), kInputs);
}

TEST_F(Chain, IsLazyBehindSparseWeights) {
  for (const Wires wires : {Wires::by_source, Wires::by_target}) {
    for (std::size_t k = 0; k < rules.size(); ++k)
      expect_agreement(rules[k], optimizers[k + 1], 2, wires, true);
  }
}

TEST_F(Chain, TakesMomentsAndDecayInOnePass) {
  for (std::size_t k = 4; k < optimizers.size(); ++k) {
    for (const Wires wires : {Wires::dense, Wires::by_source, Wires::by_target})
      expect_agreement(rules[(k + static_cast<int>(wires)) % 3], optimizers[k], 2, wires, false);
  }
}

TEST_F(Chain, AgreesInFloat32OnEveryInstructionSet) {
  for_each_instruction_set([&] {
    for (const std::size_t k : {1, 4}) {
      Optimizer optimizer = optimizers[k];
      optimizer.update_every = 1;
      Learner lazy = compile(rules[0], optimizer, 2, Wires::dense, DType::float32);
      Learner eager = compile(rules[0], optimizer, 2, Wires::dense, DType::float32);
      take_steps(lazy, 0, 60);
      eager.train({steps(x, 0, 60).view(), steps(labels, 0, 60)}, kEagerly);
      expect_same_learner(lazy, eager, 1e-4);
    }
  });
}

TEST_F(Chain, ReadingAndSavingChangeNoLaterBit) {
  for (std::size_t k = 0; k < 6; ++k) {
    Optimizer optimizer = optimizers[k];
    if (k % 2 == 1) optimizer.update_every = 5;
    const auto start = [&] {
      return compile(rules[k % 3], optimizer, k < 3 ? kOnlyLeaks : 2, Wires::dense, DType::float32);
    };
    Learner left_alone = start(), watched = start(), resumed = start();
    take_steps(left_alone, 0, kSteps);
    for (std::int64_t t = 0; t < kSteps; t += 75) {
      for (const std::int64_t offset : {0, 1, 38}) {
        const std::int64_t end = t + (offset == 0 ? 1 : offset == 1 ? 38 : 75);
        take_steps(watched, t + offset, end);
        watched.parameters();
        watched.snapshot();
        watched.grad({steps(x, 0, 9).view(), steps(labels, 0, 9)});
        take_steps(resumed, t + offset, end);
        resumed = Learner(resumed.snapshot(), {.threads = 1});
      }
    }
    EXPECT_TRUE(same_bits(watched.snapshot().tensors, left_alone.snapshot().tensors)) << k;
    EXPECT_TRUE(same_bits(resumed.snapshot().tensors, left_alone.snapshot().tensors)) << k;
  }
}

TEST_F(Chain, OtherCallsSeeThePresentWeightsAndMayChangeThem) {
  Optimizer optimizer = optimizers[1];
  optimizer.update_every = 1;
  Learner lazy = compile(rules[0], optimizer), eager = compile(rules[0], optimizer);
  const Tensor some_x = steps(x, 0, 20), some_labels = steps(labels, 0, 20);
  const Batch some{some_x.view(), some_labels};
  const std::vector<std::function<void(Learner&)>> interruptions{
      [&](Learner& l) { l.set_parameters({{"b", Tensor::full({kNeurons}, 0.1)}}); },
      [&](Learner& l) { l.apply(l.grad(some).grads); },
      [&](Learner& l) {
        l.train(some, {.sum_across = &l == &eager ? kEagerly.sum_across : nullptr});
      },
      [&](Learner& l) { l.grad(some, {.carry = true}); },
      [&](Learner& l) { l.run(some.inputs, {.carry = true}); },
      [&](Learner& l) { l.set_state({{"v0", Tensor::full({1, kNeurons}, 0.5)}}); },
      [&](Learner& l) { l.reset({0}); },
      [&](Learner& l) { l.reset(); },
      [&](Learner& l) { l.set_loss(losses::cross_entropy); },
      [&](Learner& l) {
        l.set_optimizer({.name = "sgd", .learning_rate = 0.01, .update_every = 1});
      },
      [&](Learner& l) {
        l.set_optimizer({.name = "sgd", .learning_rate = 0.02, .update_every = 1});
      },
      [](Learner&) {}};
  for (std::int64_t k = 0; k < std::ssize(interruptions); ++k) {
    SCOPED_TRACE(k);
    take_steps(lazy, 25 * k, 25 * k + 25);
    eager.train({steps(x, 25 * k, 25 * k + 25).view(), steps(labels, 25 * k, 25 * k + 25)},
                kEagerly);
    EXPECT_NEAR(lazy.evaluate(some).loss, eager.evaluate(some).loss, 1e-9);
    EXPECT_TRUE(is_lazy(lazy));
    expect_same_learner(lazy, eager, 1e-9);
    interruptions[k](lazy);
    interruptions[k](eager);
  }
}

TEST_F(Chain, WeightsThatWereEditedInASnapshotWin) {
  Learner learner = compile(rules[0], optimizers[0]);
  take_steps(learner, 0, 50);
  Snapshot edited = learner.snapshot();
  edited.tensors.at("parameters.w").values<double>()[7] = 3;
  Snapshot plain = edited;
  std::erase_if(plain.tensors, [](const auto& e) { return e.first.starts_with("stream.lazy."); });
  Snapshot damaged = learner.snapshot();
  damaged.tensors.at("stream.lazy.w/update_numbers").values<std::int16_t>()[0] = 30000;
  EXPECT_FALSE(is_lazy(Learner(damaged)));

  Learner from_edited(edited), from_plain(plain);
  take_steps(from_edited, 50, 60);
  take_steps(from_plain, 50, 60);
  EXPECT_TRUE(same_bits(from_edited.parameters(), from_plain.parameters()));
}

TEST(WideMatrix, HasTheSameBitsOnAnyThreadsUnderAdam) {
  const auto train = [](int threads, const CallOptions& options) {
    Random random;
    nn::Sequential model(
        {std::make_shared<nn::Linear>(333, 301, random, nn::LinearOptions{true, 3}),
         std::make_shared<nn::Lif>(301, random),
         std::make_shared<nn::LeakyReadout>(301, 3, random)});
    Learner learner(model, {"batch", 333}, losses::cross_entropy,
                    {.dtype = DType::float64, .device = {.threads = threads}});
    learner.set_optimizer({.epsilon = 1e-4, .clip_norm = 1, .update_every = 1});
    const Tensor x = random_spikes(random, {10, 2, 333}, 0.1);
    learner.train({x.view(), Tensor::from<int>({2}, {0, 2})}, options);
    return learner;
  };
  const Learner alone = train(1, {.carry = true});
  EXPECT_TRUE(is_factored(alone));
  EXPECT_TRUE(same_bits(train(3, {.carry = true}).snapshot().tensors, alone.snapshot().tensors));
  expect_same_learner(alone, train(1, kEagerly), 1e-9);
}

/// v = gain v + x w, where the first input sets the gain.
class Unstable : public testing::Test {
 protected:
  static constexpr std::int64_t kInputs = 40;

  static Learner compile(const Optimizer& optimizer) {
    Sketch model;
    const Param w = model.add("w", Param(Tensor::full({kInputs, 2}, 0)));
    const State v = model.state("v", {2});
    model.body = [=](const Value& x) {
      v.set((3 + slice(x, -1, 0, 1)) * v.value() + matmul(x, w));
      return v.value();
    };
    Learner learner(model, {"batch", kInputs}, losses::squared_error);
    learner.set_optimizer(optimizer);
    return learner;
  }

  Tensor silence{DType::float32, {1, kInputs}};
  Tensor target = Tensor::full({1, 2}, 1);
};

TEST_F(Unstable, SilenceAtAFixedPointSpoilsNoWeight) {
  Learner learner = compile({"sgd", 0.1});
  for (int t = 0; t < 400; ++t) learner.step(silence, target);
  EXPECT_TRUE(same_bits(learner.parameters().at("w"), Tensor(DType::float32, {kInputs, 2})));
}

TEST_F(Unstable, TracesThatOverflowAreRefusedAndSpoilNoWeight) {
  Learner learner = compile({"sgd", 0.1});
  Tensor spike(DType::float32, {1, kInputs});
  spike.values<float>()[5] = 1;
  learner.step(spike);
  for (int t = 0; t < 200; ++t) learner.step(silence);
  EXPECT_THAT([&] { learner.step(silence, target); },
              Refuses<DivergenceError>("the parameters were not updated"));
  EXPECT_TRUE(same_bits(learner.parameters().at("w"), Tensor(DType::float32, {kInputs, 2})));
  learner.reset();
  learner.step(spike, target);
  EXPECT_GT(learner.parameters().at("w").to_doubles()[10], 0);
}

TEST_F(Unstable, ClippingTamesAGradientWhoseSquareOverflows) {
  Learner learner = compile({.name = "sgd", .learning_rate = 1, .clip_norm = 1});
  Tensor huge(DType::float32, {1, kInputs});
  huge.values<float>()[5] = 1e25;
  learner.step(huge, target);
  EXPECT_NEAR(learner.parameters().at("w").to_doubles()[10], std::sqrt(0.5), 1e-6);
}

}  // namespace
}  // namespace spiketrace::test

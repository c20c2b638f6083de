// A spiking network learns which half of its inputs fires faster: first from batches, and then on
// a stream. docs/cpp.md walks through this program.

#include <spiketrace/spiketrace.h>

#include <cstdint>
#include <exception>
#include <filesystem>
#include <iostream>
#include <memory>
#include <vector>

namespace st = spiketrace;

namespace {

constexpr std::int64_t kInputs = 20;
constexpr std::int64_t kNeurons = 32;
constexpr std::int64_t kClasses = 2;

class Network : public st::Module {
  using Readout = st::nn::LeakyReadout;

 public:
  explicit Network(st::Random random)
      : w_(add("w", st::Param(random.normal({kInputs, kNeurons}, 0.3)))),
        v_(add("v", st::State({kNeurons}))),
        readout_(add("readout", std::make_shared<Readout>(kNeurons, kClasses, random.fork(0)))) {}

 private:
  st::Value step(const st::Value& x) override {
    const st::Value fired = st::spike(v_.value() - 1);
    v_.set(0.9 * v_.value() + st::matmul(x, w_) - st::detach(fired));
    return (*readout_)(st::spike(v_.value() - 1));
  }

  st::Param w_;
  st::State v_;
  std::shared_ptr<Readout> readout_;
};

st::Learner make_learner() {
  Network model(st::Random(0));
  st::Learner learner(model, {"batch", kInputs}, st::losses::cross_entropy,
                      {.rule = {.name = "d_rtrl", .window = 1}});
  learner.set_optimizer({.name = "adam", .learning_rate = 0.01});
  learner.report().show();
  return learner;
}

/// Spikes [steps, batch, inputs], in which each sample's label says which half fires faster.
st::Tensor make_spikes(std::int64_t steps, const std::vector<std::int64_t>& labels,
                       st::Random& random) {
  std::vector<std::uint8_t> spikes;
  for (std::int64_t t = 0; t < steps; ++t) {
    for (const std::int64_t label : labels) {
      for (std::int64_t input = 0; input < kInputs; ++input) {
        const bool is_fast = input / (kInputs / 2) == label;
        spikes.push_back(random.uniform() < (is_fast ? 0.3 : 0.05));
      }
    }
  }
  return st::Tensor::from({steps, std::ssize(labels), kInputs}, spikes);
}

/// Returns the loss of the last batch.
double train_on_batches(st::Learner& learner, st::Random& random) {
  const std::vector<std::int64_t> labels{0, 1, 0, 1, 0, 1, 0, 1};
  const st::Tensor targets = st::Tensor::from({8}, labels);
  double loss = 0;
  for (int batch = 0; batch < 100; ++batch) {
    const st::Tensor spikes = make_spikes(50, labels, random);
    loss = learner.train({.inputs = spikes.view(), .targets = targets.view()}).loss;
  }
  return loss;
}

/// The labels swap their meaning here. Returns the accuracy once the learner has had time to adapt.
double learn_on_a_stream(st::Learner& learner, st::Random& random) {
  st::Result result;
  int correct = 0;
  for (int t = 0; t < 4000; ++t) {
    const std::int64_t faster = t / 500 % 2;
    const std::int64_t label = 1 - faster;
    const st::Tensor x = make_spikes(1, {faster}, random).reshaped({1, kInputs});
    learner.step(x, st::Tensor::from({1}, std::vector{label}), {}, result);
    const auto scores = result.outputs.values<float>();
    if (t >= 3000 && scores[label] > scores[1 - label]) ++correct;
  }
  return correct / 1000.0;
}

/// Returns whether the loaded learner goes on as the saved one does.
bool save_and_load(st::Learner& learner) {
  st::save(learner, "network.safetensors");
  st::Learner loaded = st::load("network.safetensors");
  std::filesystem::remove("network.safetensors");
  const st::Tensor x = st::Tensor::full({1, kInputs}, 1);
  return loaded.step(x).outputs.to_doubles() == learner.step(x).outputs.to_doubles();
}

/// Returns whether input of the wrong width is refused.
bool make_a_mistake(st::Learner& learner) {
  try {
    learner.run(st::Tensor::full({50, 1, 7}, 0).view());
  } catch (const st::ValueError& error) {
    std::cout << error.what() << '\n';
    return true;
  }
  return false;
}

}  // namespace

int main() try {
  st::Random random(1);
  st::Learner learner = make_learner();
  const double loss = train_on_batches(learner, random);
  const double accuracy = learn_on_a_stream(learner, random);
  std::cout << "Loss on batches: " << loss << "\nAccuracy on the stream: " << accuracy << '\n';
  const bool goes_on = save_and_load(learner);
  const bool refuses = make_a_mistake(learner);
  return loss < 0.2 && accuracy > 0.85 && goes_on && refuses ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

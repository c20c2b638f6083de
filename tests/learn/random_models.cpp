#include "learn/random_models.h"

#include <array>

#include "spiketrace/graph/control_flow.h"
#include "spiketrace/graph/sparse.h"
#include "spiketrace/nn/cells.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/nn/synapses.h"
#include "support/sparse.h"

namespace spiketrace::test {
namespace {

using Layer = std::function<Value(const Value&)>;

/// Makes layers from `in` to `n` units, under one name.
struct Maker {
  Param matrix(const std::string& part, std::int64_t rows, std::int64_t columns) const {
    return model.param(name + part, {rows, columns}, 1.5 / std::sqrt(rows));
  }
  State state(const std::string& part, StateOptions options = {}) const {
    return model.state(name + part, {n}, std::move(options));
  }
  bool coin() const { return model.random.below(2) == 0; }

  Layer built_in() const {
    const Random random = model.random.fork(model.random.bits());
    const nn::LifOptions lif{{5, 2, coin()},
                             0.7,
                             coin() ? nn::Reset::zero : nn::Reset::subtract,
                             coin(),
                             surrogate(coin() ? "gaussian" : "arctan"),
                             coin()};
    const std::vector<std::shared_ptr<Module>> choices{
        std::make_shared<nn::Lif>(n, random, lif),
        std::make_shared<nn::AdaptiveLif>(n, random, nn::AdaptiveLifOptions{lif, {9, 1, coin()}}),
        std::make_shared<nn::CurrentLif>(n, random, nn::CurrentLifOptions{lif, {2, 1, coin()}}),
        std::make_shared<nn::Resonator>(n, random, nn::ResonatorOptions{lif, {9, 2, coin()}}),
        std::make_shared<nn::SecondOrderLif>(n, random, nn::SecondOrderLifOptions{lif}),
        std::make_shared<nn::Gru>(n, n, random),
        std::make_shared<nn::Mgu>(n, n, random),
        std::make_shared<nn::UrLstm>(n, n, random),
        std::make_shared<nn::MinLstm>(n, n, random),
        std::make_shared<nn::Lru>(n, n, random)};
    const auto cell = model.add(name + "cell", choices[model.random.below(std::ssize(choices))]);
    const auto linear = model.add(
        name + "in",
        std::make_shared<nn::Linear>(in, n, random.fork(9), nn::LinearOptions{coin(), 2}));
    return [=](const Value& x) { return (*cell)((*linear)(x)); };
  }

  /// Resets in the same step, with a trainable threshold, a masked matrix and a stored spike.
  Layer reset_at_once() const {
    const Param w = matrix("w", in, n), recurrent = matrix("r", n, n),
                threshold = model.param(name + "theta", {}, 0.3);
    const Tensor mask = random_spikes(model.random, {in, n}, 0.7);
    const State v = state("v"), z = state("z");
    return [=](const Value& x) {
      const Value charged =
          0.8 * v.value() + matmul(x, w * constant(mask)) + 0.3 * matmul(z.value(), recurrent);
      const Value fired = spike(charged - softplus(threshold));
      v.set(charged * (1 - fired));
      z.set(fired);
      return fired;
    };
  }

  /// Its four gates are slices of one product.
  Layer lstm() const {
    const Param w = matrix("w", in + n, 4 * n), b = model.param(name + "b", {4 * n});
    const State c = state("c"), h = state("h", {.initial = Tensor::full({}, 0.1)});
    return [=, size = n](const Value& x) {
      const Value gates = matmul(concatenate({x, h.value()}, -1), w) + b;
      const auto gate = [&](int k) { return slice(gates, -1, k * size, (k + 1) * size); };
      c.set(sigmoid(gate(0)) * c.value() + sigmoid(gate(1)) * tanh(gate(2)));
      h.set(sigmoid(gate(3)) * tanh(c.value()));
      return h.value();
    };
  }

  /// Operations across neurons, an untraced state, a counter and a skip connection.
  Layer tangled() const {
    const Param w = matrix("w", in, n), gain = model.param(name + "gain", {n});
    const State v = state("v"), slow = state("slow", {.trace = false}),
                count = state("count", {.dtype = DType::int32});
    return [=](const Value& x) {
      const Value u = matmul(x, w);
      count.set(count.value() + (u > 0));
      slow.set(0.5 * slow.value() + sin(v.value()));
      v.set(0.6 * v.value() + u - 0.2 * mean(v.value(), {-1}, true) +
            0.1 * roll(slow.value(), 1, -1) + 0.1 * max(u, {-1}, true));
      return tanh(gain * v.value() + u) / sqrt(1 + count.value());
    };
  }

  /// One matrix applied at several positions, after a low-rank one.
  Layer shared_over_positions() const {
    const Param down = matrix("down", in, 2), up = matrix("up", 2, 6), w = matrix("w", 2, n);
    const State v = model.state(name + "v", {3, n});
    return [=](const Value& x) {
      const Value patches = reshape(relu(matmul(x, matmul(down, up))), {x.shape()[0], 3, 2});
      v.set(0.7 * v.value() + matmul(patches, w) - 0.02 * power(abs(v.value()) + 1, 1.5));
      return sum(transpose(tanh(v.value()), {0, 2, 1}), {-1});
    };
  }

  /// Sub-steps and a branch, read one step late.
  Layer branching() const {
    const Param w = matrix("w", in, n), recurrent = matrix("r", n, n);
    const State v = state("v");
    return [=](const Value& x) {
      const Value before = v.value();
      const auto substep = [&](std::int64_t, const Values&) {
        v.set(0.8 * v.value() + 0.5 * matmul(x, w) + 0.2 * matmul(tanh(v.value()), recurrent));
        return Values{};
      };
      fori_loop(2, substep, {});
      const Value level = sum(v.value(), {-1}, true);
      const auto compress = [&] {
        v.set(v.value() / (1 + log(1 + level)));
        return Values{before * sqrt(level)};
      };
      return cond(level > 0, compress, [&] { return Values{clip(before, -0.5, 0.5)}; })[0];
    };
  }

  /// Sparse or generated input, and delayed sparse feedback to refractory neurons.
  Layer sparse() const {
    Random& random = model.random;
    const Connectivity input = random_connectivity(random, in, n),
                       feedback = random_stored(random, n, n);
    const Param weights = model.add(name + "w", Param(input.weights()));
    const Tensor delays = random_indices(random, coin() ? Dims{} : feedback.weights().dims(), 4);
    const auto delayed = model.add(
        name + "back", std::make_shared<nn::Projection>(
                           feedback, nn::ProjectionOptions{.delays = delays, .learn = true}));
    const auto cell = model.add(
        name + "cell",
        std::make_shared<nn::AdaptiveLif>(
            n, random, nn::AdaptiveLifOptions{{.threshold = 0.3, .refractory = random.below(3)}}));
    const State last = state("last", {.packed = true});
    return [=](const Value& x) {
      last.set((*cell)(matmul(x, input, weights) + (*delayed)(last.value())));
      return last.value();
    };
  }

  Sketch& model;
  std::string name;
  std::int64_t in, n;
};

}  // namespace

std::shared_ptr<Sketch> random_model(std::uint64_t seed, std::int64_t inputs,
                                     std::int64_t outputs) {
  constexpr std::array kKinds{&Maker::built_in,
                              &Maker::built_in,
                              &Maker::built_in,
                              &Maker::reset_at_once,
                              &Maker::lstm,
                              &Maker::tangled,
                              &Maker::shared_over_positions,
                              &Maker::branching,
                              &Maker::sparse,
                              &Maker::sparse};
  constexpr std::array kWidths{1, 3, 5, 9, 13, 19, 35};
  auto model = std::make_shared<Sketch>(seed);
  Random& random = model->random;
  std::vector<Layer> layers;
  for (std::int64_t left = 1 + random.below(3); left > 0; --left) {
    const Maker maker{*model, "layer" + std::to_string(left) + "_", inputs,
                      kWidths[random.below(kWidths.size())]};
    layers.push_back((maker.*kKinds[random.below(kKinds.size())])());
    inputs = maker.n;
  }
  std::shared_ptr<Module> readout = std::make_shared<nn::Linear>(inputs, outputs, random);
  if (random.below(2) == 0) {
    readout = std::make_shared<nn::LeakyReadout>(inputs, outputs, random,
                                                 nn::ReadoutOptions{.tau = {3, 1, true}});
  }
  model->add("readout", readout);
  model->body = [=](Value x) {
    for (const Layer& layer : layers) x = layer(x);
    return (*readout)(x);
  };
  return model;
}

}  // namespace spiketrace::test

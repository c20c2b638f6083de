#include "spiketrace/nn/layers.h"

#include "spiketrace/base/error.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/cells.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/neurons.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace spiketrace::test {
namespace {

using Parameters = std::map<std::string, std::vector<double>>;

/// Compares a layer of one unit with its documented equations, written as `step(x, parameters)`.
void expect_equations(Module&& layer, const std::function<double(double, Parameters&)>& step) {
  Random random;
  Learner learner(layer, {"batch", 1}, {}, {.dtype = DType::float64});
  Parameters parameters;
  for (const auto& [path, values] : learner.parameters()) {
    if (path.ends_with("bias")) learner.set_parameters({{path, random.normal(values.dims(), 1)}});
    parameters[path] = learner.parameters().at(path).to_doubles();
  }
  const Tensor x = plus(random.normal({200, 1, 1}, 0.5), Tensor::full({200, 1, 1}, 0.4));
  std::vector<double> expected;
  for (const double input : x.to_doubles()) expected.push_back(step(input, parameters));
  EXPECT_NE(std::ranges::min(expected), std::ranges::max(expected));
  EXPECT_LT(relative_error(learner.run(x.view()).outputs, reals(x.dims(), expected)), 1e-12);
}

double leak(double tau) { return std::exp(-1 / tau); }

TEST(Layers, Lif) {
  expect_equations(nn::Lif(1, Random(), {.tau = {7}, .threshold = 0.8, .recurrent = true}),
                   [v = 0.0, z = 0.0](double x, Parameters& p) mutable {
                     v = leak(7) * v + x + z * p["recurrent_weight"][0] - 0.8 * z;
                     return z = v > 0.8;
                   });
  expect_equations(nn::Lif(1, Random(), {.tau = {7, 3, true}, .reset = nn::Reset::zero}),
                   [v = 0.0, z = 0.0](double x, Parameters& p) mutable {
                     v = leak(std::exp(p["leak.log_tau"][0])) * v * (1 - z) + x;
                     return z = v > 1;
                   });
}

TEST(Layers, AdaptiveLif) {
  expect_equations(nn::AdaptiveLif(1, Random(), {{}, {30}, 0.2}),
                   [v = 0.0, a = 0.0, z = 0.0](double x, Parameters&) mutable {
                     v = leak(20) * v + x - z;
                     a = leak(30) * a + z;
                     return z = v > 1 + 0.2 * a;
                   });
}

TEST(Layers, CurrentLif) {
  expect_equations(nn::CurrentLif(1, Random()),
                   [v = 0.0, i = 0.0, z = 0.0](double x, Parameters&) mutable {
                     i = std::lerp(x, i, leak(5));
                     v = leak(20) * v + i - z;
                     return z = v > 1;
                   });
}

TEST(Layers, LeakyReadout) {
  expect_equations(nn::LeakyReadout(1, 1, Random()), [y = 0.0](double x, Parameters& p) mutable {
    return y = std::lerp(x * p["linear.weight"][0] + p["linear.bias"][0], y, leak(10));
  });
}

TEST(Layers, Gru) {
  expect_equations(nn::Gru(1, 1, Random()), [h = 0.0](double x, Parameters& p) mutable {
    const auto linear = [&](const std::string& gate, double second) {
      return x * p[gate + ".weight"][0] + second * p[gate + ".weight"][1] + p[gate + ".bias"][0];
    };
    const double g = 1 / (1 + std::exp(-linear("update", h)));
    const double r = 1 / (1 + std::exp(-linear("reset", h)));
    return h = std::lerp(h, std::tanh(linear("candidate", r * h)), g);
  });
}

TEST(Layers, TimeAverage) {
  expect_equations(nn::TimeAverage(1), [sum = 0.0, count = 0](double x, Parameters&) mutable {
    return (sum += x) / ++count;
  });
}

TEST(Layers, RefuseImpossibleSettings) {
  EXPECT_THAT([] { nn::Linear(0, 3, Random()); }, Refuses<ValueError>("inputs is 0"));
  EXPECT_THAT([] { nn::Lif(3, Random(), {.tau = {-1}}); },
              Refuses<ValueError>("time constant is -1"));
  nn::Lif neurons(3, Random());
  EXPECT_THAT([&] { Learner(neurons, {"batch", 1}, {}); },
              Refuses<ValueError>("layers_test.cpp", "3 units", "[batch, 1]"));
}

TEST(Losses, MatchTheirFormulas) {
  Sketch identity;
  const auto loss_of = [&](const Loss& loss, const std::vector<double>& output,
                           const Tensor& target) {
    return Learner(identity, {"batch", 2}, loss, {.dtype = DType::float64})
        .evaluate({reals({1, 1, 2}, output).view(), target})
        .loss;
  };
  EXPECT_NEAR(loss_of(losses::cross_entropy, {1, 3}, reals({1}, {0})), std::log(1 + std::exp(2)),
              1e-12);
  EXPECT_EQ(loss_of(losses::cross_entropy, {-1e4, 1e4}, reals({1}, {0})), 2e4);
  EXPECT_EQ(loss_of(losses::squared_error, {1, 3}, reals({1, 2}, {2, 0})), 5);
}

}  // namespace
}  // namespace spiketrace::test

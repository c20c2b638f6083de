#include "graph/broadcast.h"
#include "spiketrace/base/error.h"
#include "spiketrace/learn/learner.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace spiketrace::test {
namespace {

using Function = std::function<Value(const Value&)>;
using testing::ElementsAre;

/// Applies `function` to a batch of one sample, [[1, 2, 3], [4, 5, 6]].
std::vector<double> applied(Function function) {
  Sketch model;
  model.body = std::move(function);
  Learner learner(model, {"batch", 2, 3}, {}, {.dtype = DType::float64});
  return learner.run(reals({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6}).view()).outputs.to_doubles();
}

auto tracing(const Function& function) {
  return [function] { applied(function); };
}

TEST(Array, RearrangesAsNumPyDoes) {
  EXPECT_THAT(applied([](const auto& x) { return transpose(x, {0, 2, 1}); }),
              ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(applied([](const auto& x) { return slice(x, -1, {}, {}, -2); }),
              ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(applied([](const auto& x) { return slice(x, 1, -1, 99); }), ElementsAre(4, 5, 6));
  EXPECT_THAT(applied([](const auto& x) { return roll(x, 1, -1); }), ElementsAre(3, 1, 2, 6, 4, 5));
  EXPECT_THAT(applied([](const auto& x) { return concatenate({slice(x, 2, 2, 3), x}, 2); }),
              ElementsAre(3, 1, 2, 3, 6, 4, 5, 6));
  EXPECT_THAT(applied([](const auto& x) { return stack({sum(x, {2}), max(x, {2})}, -1); }),
              ElementsAre(6, 3, 15, 6));
  EXPECT_THAT(applied([](const auto& x) { return min(reshape(x, {-1, 3, 2}), {1}); }),
              ElementsAre(1, 2));
  EXPECT_THAT(applied([](const auto& x) { return x - mean(x, {-1}, true); }),
              ElementsAre(-1, 0, 1, -1, 0, 1));
}

TEST(Array, MultipliesByVectorsMatricesAndBatches) {
  const Tensor vector = reals({3}, {1, 0, 2});
  EXPECT_THAT(applied([&](const auto& x) { return matmul(x, constant(vector)); }),
              ElementsAre(7, 16));
  EXPECT_THAT(applied([](const auto& x) { return matmul(x, transpose(x, {0, 2, 1})); }),
              ElementsAre(14, 32, 32, 77));
}

/// Compares the gradient through `function` with finite differences.
void expect_true_gradient(const Function& function) {
  Sketch model;
  const Param w = model.param("w", {2, 3});
  model.body = [&](const Value& x) { return function(x * w); };
  const Loss loss = [](const Value& y, const Value& target) { return sum(y * target, {1, 2}); };
  Learner learner(model, {"batch", 2, 3}, loss, {.dtype = DType::float64});
  const Tensor x = model.random.normal({2, 3, 2, 3}, 1), targets = model.random.normal(x.dims(), 1);
  const Tensor gradient = learner.grad({x.view(), targets}).grads.at("w");
  const auto loss_at = [&](int entry, double change) {
    std::vector<double> values = w.initial().to_doubles();
    values[entry] += change;
    learner.set_parameters({{"w", reals({2, 3}, values)}});
    return learner.evaluate({x.view(), targets}).loss;
  };
  for (int i = 0; i < gradient.size(); ++i) {
    EXPECT_NEAR(gradient.to_doubles()[i], (loss_at(i, 1e-6) - loss_at(i, -1e-6)) / 2e-6, 1e-7);
  }
}

TEST(Array, ReverseDerivativesMatchFiniteDifferences) {
  const std::vector<Function> functions{
      [](const auto& u) { return exp(u) + expm1(u) * log(1 + u * u) - log1p(abs(u)); },
      [](const auto& u) { return tanh(u) * sigmoid(u) / (2 + sin(u) * cos(u)); },
      [](const auto& u) { return power(1 + square(u), u) + sqrt(softplus(u)) + power(u, 3); },
      [](const auto& u) { return where(u > 0, clip(u, 0.1, 0.4), minimum(u, -0.3) * relu(1 + u)); },
      [](const auto& u) { return softmax(u, 1) * log_softmax(u) + logsumexp(u, {1, 2}, true); },
      [](const auto& u) { return roll(u, 2, -1) * max(u, {1}, true) - min(u, {2}, true); },
      [](const auto& u) { return matmul(matmul(u, transpose(u, {0, 2, 1})), u); }};
  for (const Function& function : functions) {
    SCOPED_TRACE(&function - functions.data());
    expect_true_gradient(function);
  }
}

TEST(Array, EveryOpcodesDerivativeMatchesFiniteDifferences) {
  for (const OpcodeInfo& info : kOpcodes) {
    // These two exist to have another slope than the true one.
    if (info.opcode == Opcode::spike || info.opcode == Opcode::detach) continue;
    SCOPED_TRACE(info.name);
    expect_true_gradient([&](const Value& u) {
      // They differ, and lie between 0 and 1, where every function is defined.
      std::vector<Value> operands;
      for (int k = 0; k < info.arity; ++k) operands.push_back(sigmoid(roll(u, k, -1)));
      return apply(info.name, info.opcode, operands);
    });
  }
}

TEST(Spike, HasItsSurrogatesSlopeAndDetachHasNone) {
  const auto slope_at = [](double u, const Function& function) {
    Sketch model;
    const Param w = model.add("w", Param(reals({1}, {u})));
    model.body = [&](const Value& x) { return function(x * w); };
    Learner learner(model, {"batch", 1}, {}, {.dtype = DType::float64});
    const Tensor one = Tensor::full({1, 1, 1}, 1);
    return learner.backward(one.view(), one).grads.at("w").to_doubles()[0];
  };
  const std::map<std::string, double> at_a_quarter{{"fast_sigmoid", 4.0 / 9},
                                                   {"triangle", 0.5},
                                                   {"box", 1},
                                                   {"arctan", 0.8},
                                                   {"gaussian", std::exp(-0.125)},
                                                   {"sigmoid", std::pow(std::cosh(0.25), -2)}};
  for (const auto& [name, slope] : at_a_quarter) {
    const Surrogate chosen = surrogate(name, 2);
    EXPECT_NEAR(slope_at(-0.25, [&](const auto& u) { return spike(u, chosen); }), slope, 1e-12)
        << name;
  }
  EXPECT_EQ(
      slope_at(3, [](const auto& u) { return spike(u, [](const auto& v) { return 2 * v; }); }), 6);
  EXPECT_EQ(slope_at(3, [](const auto& u) { return u * detach(u); }), 3);
  EXPECT_THAT(applied([](const auto& x) { return spike(x - 3); }), ElementsAre(0, 0, 0, 1, 1, 1));
  EXPECT_THAT([] { surrogate("triangel"); }, Refuses<ValueError>("did you mean 'triangle'"));
}

TEST(Array, AShapeErrorShowsTheShapes) {
  const Tensor matrix = Tensor::full({4, 5}, 1);
  EXPECT_THAT(tracing([&](const auto& x) { return x + constant(matrix); }),
              Refuses<ValueError>("add", "[batch, 2, 3] and [4, 5]"));
  EXPECT_THAT(tracing([&](const auto& x) { return matmul(x, constant(matrix)); }),
              Refuses<ValueError>("[batch, 2, 3] @ [4, 5]"));
  EXPECT_THAT(tracing([](const auto& x) { return reshape(x, {"batch", 4}); }),
              Refuses<ValueError>("cannot become [batch, 4]"));
  EXPECT_THAT(tracing([](const auto& x) { return sum(x, {0}); }),
              Refuses<ValueError>("is the batch"));
  EXPECT_THAT(tracing([](const auto& x) { return sum(x, {3}); }), Refuses<ValueError>("no axis 3"));
  EXPECT_THAT(tracing([](const auto& x) { return slice(x, 1, 5, 9); }),
              Refuses<ValueError>("takes nothing"));
}

TEST(Array, BelongsToOneTrace) {
  std::optional<Value> kept;
  applied([&](const Value& x) { return *(kept = x); });
  EXPECT_THAT([&] { *kept + 1; }, Refuses<ValueError>("only inside a step"));
  EXPECT_THAT(tracing([&](const auto& x) { return x + *kept; }),
              Refuses<ValueError>("another trace"));
  const Param stray(Tensor::full({}, 1));
  EXPECT_THAT(tracing([&](const auto& x) { return x * stray; }),
              Refuses<ValueError>("array_test.cpp", "not part of the model"));
}

}  // namespace
}  // namespace spiketrace::test

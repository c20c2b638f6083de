// Each way into the decision diagrams, so that the sanitizers see it. The Python tests compare
// many more programs with ProbLog and clingo.

#include <gmock/gmock.h>

#include <cmath>

#include "spiketrace/base/error.h"
#include "spiketrace/base/random.h"
#include "spiketrace/logic/loss.h"
#include "sum_product/circuit.h"

namespace spiketrace::logic {
namespace {

constexpr int kLabels = 3;
const std::string kEar = "nn(ear, [X], D, [0, 1, 2]) :: digit(X, D).";

double probability_of(const std::string& atom, const std::string& text) {
  return Program({{"a.lp", text}}).solve().world_views.at(0).probability(atom);
}

void expect_finite_differences(const ProgramLoss& loss, Tensor logits, const Tensor& targets) {
  constexpr double kStep = 1e-5;
  const Tensor grads = loss.evaluate(logits, targets.view()).grads;
  for (std::size_t k = 0; double& logit : logits.values<double>()) {
    logit += kStep;
    const double above = loss.evaluate(logits, targets.view()).loss;
    logit -= 2 * kStep;
    const double below = loss.evaluate(logits, targets.view()).loss;
    logit += kStep;
    EXPECT_NEAR(grads.values<double>()[k++], (above - below) / (2 * kStep), 1e-6);
  }
}

TEST(Diagrams, CountAmongSixtyFacts) {
  EXPECT_NEAR(probability_of("most", "0.5::p(K) :- K = 1..61. most :- 31 { p(K) }."), 0.5, 1e-12);
}

TEST(Diagrams, FollowARingBothWays) {
  const std::string ring = R"(
      0.9::edge(K, (K + 1) \ 40) :- K = 0..39.
      at(0). at(Y) :- at(X), edge(X, Y). at(X) :- at(Y), edge(X, Y).)";
  const double near = std::pow(0.9, 15);
  const double far = std::pow(0.9, 25);
  EXPECT_NEAR(probability_of("at(15)", ring), near + far - near * far, 1e-12);
  EXPECT_NEAR(probability_of("at(15)", ring + "evidence(at(39), false)."),
              near * (1 - std::pow(0.9, 24)) / (1 - std::pow(0.9, 39)), 1e-12);
}

TEST(ProgramLoss, HasTheGradientOfItsLossForAnyNumberOfGroups) {
  const ProgramLoss loss =
      compile_loss({{"a.lp", kEar + "sum(A + B) :- digit(0, A), digit(1, B)."}},
                   {.group = 2, .observed = {"sum(_)"}});
  for (const std::int64_t groups : {1, 7, 17}) {
    Tensor sums(DType::int64, {groups});
    for (int k = 0; std::int64_t& sum : sums.values<std::int64_t>()) sum = k++ % 6 - 1;
    for (const double scale : {1.0, 500.0})
      expect_finite_differences(loss, Random(0).normal({2 * groups, kLabels}, scale), sums);
  }
}

TEST(ProgramLoss, RemembersTheStepBeforeAndIsSavedWhole) {
  const ProgramLoss loss =
      compile_loss({{"a.lp", kEar + "up :- digit(0, D), previous(digit(0, E)), D > E."}},
                   {.observed = {"up"}, .across = "steps"});
  const Tensor told = Tensor::from({5, 1}, std::vector<std::int64_t>{-1, 1, 0, 1, 1});
  expect_finite_differences(loss, Random(0).normal({5, 1, kLabels}, 1), told);

  Snapshot snapshot;
  sum_product::save(loss.circuit(), snapshot);
  EXPECT_TRUE(*sum_product::load(snapshot) == loss.circuit());
  for (const auto& [name, tensor] : snapshot.tensors) {
    if (tensor.dtype() == DType::float64 || element_count(tensor.dims()) == 0) continue;
    Snapshot damaged = snapshot;
    damaged.tensors[name] =
        Tensor::from(tensor.dims(), std::vector<std::int32_t>(element_count(tensor.dims()), 9999));
    EXPECT_THROW(sum_product::load(damaged), ValueError) << name;
  }
}

}  // namespace
}  // namespace spiketrace::logic

#include "spiketrace/graph/control_flow.h"

#include "spiketrace/base/error.h"
#include "spiketrace/learn/learner.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace spiketrace::test {
namespace {

using testing::ElementsAre;

class ControlFlow : public testing::Test {
 protected:
  Learner compile() { return {model, {"batch", 1}, {}, {.dtype = DType::float64}}; }
  static std::vector<double> outputs(Learner& learner, const std::vector<double>& samples) {
    return learner.step(reals({std::ssize(samples), 1}, samples)).outputs.to_doubles();
  }

  Sketch model;
};

TEST_F(ControlFlow, CondSetsOnlyTheStatesOfTheBranchTaken) {
  const State hits = model.state("hits", {1});
  model.body = [&](const Value& x) {
    const auto count = [&] {
      hits.set(hits.value() + 1);
      return Values{x * 2};
    };
    return cond(x > 0, count, [&] { return Values{-x}; })[0];
  };
  Learner learner = compile();
  EXPECT_THAT(outputs(learner, {3, -4}), ElementsAre(6, 4));
  EXPECT_THAT(learner.state().at("hits").to_doubles(), ElementsAre(1, 0));
}

TEST_F(ControlFlow, TheBranchNotTakenCannotSpoilTheGradient) {
  const Param w = model.add("w", Param(reals({1}, {1})));
  model.body = [&](const Value& x) {
    return cond(x > 0, [&] { return Values{sqrt(x * w)}; }, [&] { return Values{x * w}; })[0];
  };
  const Result result =
      compile().backward(reals({1, 2, 1}, {4, -9}).view(), Tensor::full({1, 2, 1}, 1));
  EXPECT_THAT(result.grads.at("w").to_doubles(), ElementsAre(1 - 9));
}

TEST_F(ControlFlow, WhileLoopStopsForEachSampleAndAtItsBound) {
  model.body = [](const Value& x) {
    return while_loop([](const Values& c) { return c[0] < 10; },
                      [](const Values& c) { return Values{c[0] * 2}; }, {x}, 3)[0];
  };
  Learner learner = compile();
  EXPECT_THAT(outputs(learner, {20, 6, 3, 1}), ElementsAre(20, 12, 12, 8));
}

TEST_F(ControlFlow, ShapesAreComparedAcrossBranchesAndCarries) {
  const auto widen = [](const Value& x) { return Values{concatenate({x, x}, 1)}; };
  model.body = [&](const Value& x) {
    return cond(x, [&] { return Values{x}; }, [&] { return widen(x); })[0];
  };
  EXPECT_THAT([&] { compile(); }, Refuses<ValueError>("branches", "[batch, 1] and [batch, 2]"));
  model.body = [&](const Value& x) {
    return fori_loop(2, [&](auto, const Values& c) { return widen(c[0]); }, {x})[0];
  };
  EXPECT_THAT([&] { compile(); }, Refuses<ValueError>("carry", "[batch, 1] and [batch, 2]"));
}

TEST_F(ControlFlow, ACheckDecidesWhileTracingAndIsVerifiedOnEachCall) {
  model.body = [](const Value& x) { return x.shape()[0] > 1 ? x : -x; };
  EXPECT_THAT([&] { compile(); }, Refuses<ValueError>("batch", "check("));
  model.body = [](const Value& x) {
    const TracingInt batch = x.shape()[0];
    check(batch >= 2);
    return batch > 1 ? x * batch : -x;
  };
  Learner learner = compile();
  EXPECT_THAT([&] { outputs(learner, {1}); }, Refuses<ValueError>("batch>=2", "batch = 1"));
  EXPECT_THAT(outputs(learner, {1, 2}), ElementsAre(2, 4));
  learner.reset();
  EXPECT_THAT(outputs(learner, {1, 2, 3}), ElementsAre(3, 6, 9));
}

}  // namespace
}  // namespace spiketrace::test

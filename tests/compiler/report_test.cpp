#include <sstream>

#include "spiketrace/base/error.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/neurons.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace spiketrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Report : public testing::Test {
 protected:
  CompilationReport compile(const Rule& rule = {}) {
    return Learner(model, {"batch", 4}, {}, {rule}).report();
  }
  Diagnostic diagnostic(const std::string& kind) {
    const CompilationReport report = compile();
    const auto found = std::ranges::find(report.diagnostics(), kind, &Diagnostic::kind);
    if (found == report.diagnostics().end()) throw std::out_of_range(report.to_str(2));
    return *found;
  }
  Value integrate(const Value& current) const {
    v.set(0.5 * v.value() + current);
    return v.value();
  }

  Sketch model;
  const Param w = model.param("w", {4, 4});
  const State v = model.state("v", {4});
};

TEST_F(Report, PointsAtTheLineThatMixesNeurons) {
  const int line = __LINE__ + 2;
  model.body = [&](const Value& x) {
    const Value inhibition = mean(v.value(), {-1}, true);
    return integrate(matmul(x, w) - inhibition);
  };
  const Diagnostic found = diagnostic("cross_neuron_path_cut");
  EXPECT_EQ(found.level, Level::warning);
  EXPECT_THAT(found.location.str(), testing::EndsWith("report_test.cpp:" + std::to_string(line)));
  EXPECT_THAT(found.message, HasSubstr("Set a window"));
  EXPECT_THAT(compile().to_str(2), HasSubstr(found.location.str()));
  EXPECT_THAT(compile().to_str(1), Not(HasSubstr("cross_neuron")));
  EXPECT_EQ(compile({"bptt"}).counts().at("warnings"), 0);
}

TEST_F(Report, SaysWhyAWeightHasNoTrace) {
  const Param other = model.param("other", {4, 4});
  const auto reason = [&](const std::function<Value(const Value&)>& body) {
    model.body = body;
    const std::vector<ExcludedWeight> excluded = compile().excluded_weights();
    return excluded.size() == 1 && excluded[0].path == Path{"other"} ? excluded[0].reason : "";
  };
  EXPECT_EQ(reason([&](const auto& x) { return matmul(integrate(matmul(x, w)), other); }),
            "relation_excluded_non_temporal");
  EXPECT_EQ(reason([&](const auto& x) { return integrate(matmul(matmul(x, other), w)); }),
            "relation_excluded_weight_to_weight");
  EXPECT_EQ(reason([&](const auto& x) {
              return integrate(matmul(x, w) + max(matmul(x, other), {1}, true));
            }),
            "relation_excluded_shape_mismatch");
  EXPECT_EQ(reason([&](const auto& x) { return integrate(matmul(x, w * detach(other))); }),
            "weight_unused");
}

TEST_F(Report, ListsUntracedAndIntegerStatesAsDynamic) {
  const State slow = model.state("slow", {4}, {.trace = false});
  model.state("count", {1}, {.dtype = DType::int32});
  model.body = [&](const Value& x) {
    slow.set(integrate(matmul(x, w)));
    return slow.value();
  };
  EXPECT_THAT(compile().dynamic_states(), ElementsAre(Path{"slow"}, Path{"count"}));
  EXPECT_THAT(diagnostic("state_mismatch").states, ElementsAre(Path{"count"}));
}

TEST_F(Report, GivesTheMemoryOfEachRule) {
  model.body = [&](const Value& x) { return integrate(matmul(x, w)); };
  EXPECT_EQ(compile({"d_rtrl"}).memory().traces_per_sample, sizeof(float) * 4 * 4);
  EXPECT_EQ(compile({"pp_prop"}).memory().traces_per_sample, (4 + 1 + 1) * sizeof(float));
  EXPECT_EQ(compile({"bptt"}).memory().traces_per_sample, 0);
  EXPECT_THAT(compile({"bptt"}).to_str(), HasSubstr("grows with the sequence"));
}

TEST_F(Report, IsOnlyAViewOfTheGraph) {
  model.body = [&](const Value& x) { return integrate(matmul(x, w)); };
  const CompilationReport report = compile();
  std::ostringstream shown;
  CompilationReport(report.graph()).show(2, shown);
  EXPECT_EQ(shown.str(), report.to_str(2));
  EXPECT_THAT(to_string(*report.graph()),
              testing::AllOf(HasSubstr("product("), HasSubstr("parameter:w")));
  EXPECT_THAT([&] { report.to_str(3); }, Refuses<ValueError>("level is 3"));
}

TEST(Groups, FollowTheNeuronsFromLayerToLayerAndEndAtAMatrix) {
  const Random random;
  nn::Sequential model(
      {std::make_shared<nn::Linear>(3, 5, random), std::make_shared<nn::AdaptiveLif>(5, random),
       std::make_shared<nn::Lif>(5, random), std::make_shared<nn::Linear>(5, 5, random),
       std::make_shared<nn::Lif>(5, random)});
  const std::vector<HiddenGroup> groups = Learner(model, {"batch", 3}, {}).report().hidden_groups();
  ASSERT_EQ(groups.size(), 2);
  EXPECT_THAT(groups[0].states, ElementsAre(Path{"1", "v"}, Path{"1", "a"}, Path{"2", "v"}));
  EXPECT_THAT(groups[1].states, ElementsAre(Path{"4", "v"}));
}

TEST_F(Report, ARulesSettingsAreChecked) {
  EXPECT_THAT([&] { compile({"drtrl"}); }, Refuses<ValueError>("did you mean 'd_rtrl'"));
  EXPECT_THAT([&] { compile({"d_rtrl", 0}); }, Refuses<ValueError>("window is 0"));
  EXPECT_THAT([&] { compile({"pp_prop", {}, 1}); }, Refuses<ValueError>("decay is 1"));
}

}  // namespace
}  // namespace spiketrace::test

#include "gpu/cases.h"
#include "gpu/on_gpus.h"
#include "learn/agreement.h"
#include "learn/golden_models.h"
#include "spiketrace/nn/losses.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

class Listed : public OnGpus, public testing::WithParamInterface<std::string> {};

TEST_P(Listed, AgreesWithTheOracleOnEveryDevice) {
  ONE_IN_QUICK_TIER(7);
  const DeviceCase tried = device_case(GetParam());
  Random random;
  if (tried.has_oracle) {
    expect_agreement(*tried.model, tried.rule, losses::squared_error, tried.problem, random, {},
                     {tried.block});
  }
  for (const std::string& gpu : gpus) {
    SCOPED_TRACE(gpu);
    if (tried.has_oracle) {
      expect_agreement(*tried.model, tried.rule, losses::squared_error, tried.problem, random,
                       {gpu, tried.group_size, true}, {tried.block});
      continue;
    }
    Learner on_cpu = tried.compile("cpu"), on_gpu = tried.compile(gpu);
    const Result expected = tried.grad(on_cpu), result = tried.grad(on_gpu);
    EXPECT_LT(relative_error(result.outputs, expected.outputs), 1e-11);
    for (const auto& [path, gradient] : expected.grads)
      EXPECT_LT(relative_error(result.grads.at(path), gradient), 1e-9) << path;
  }
}

INSTANTIATE_TEST_SUITE_P(, Listed, testing::ValuesIn(device_case_names()),
                         [](const auto& test) { return test.param; });

class Recorded : public OnGpus, public testing::WithParamInterface<std::string> {};

TEST_P(Recorded, GradientsMatchOnEveryGpu) {
  ONE_IN_QUICK_TIER(8);
  const Golden golden(GetParam());
  const std::vector<GoldenCase> cases = golden_cases(golden, GetParam());
  const auto expect_match = [&](const GoldenCase& recorded, const CompileOptions& options,
                                double tolerance) {
    Learner learner(*golden.model, {"batch", 6}, losses::squared_error, options);
    const Result result = learner.grad({golden.problem.inputs.view(), golden.problem.targets},
                                       {.reduction = Reduction::sum});
    EXPECT_LT(relative_error(result.outputs, golden.outputs), tolerance);
    for (const auto& [path, gradient] : recorded.grads)
      EXPECT_LT(relative_error(result.grads.at(path), gradient), tolerance)
          << path << ", " << to_string(options.rule) << ", " << options.device.name;
  };
  for (const std::string& gpu : gpus) {
    for (const GoldenCase& recorded : cases) {
      if (recorded.rule.window != kRecordedSteps)
        expect_match(recorded, {recorded.rule, DType::float64, {}, {gpu}}, 1e-9);
    }
    expect_match(cases[1], {cases[1].rule, DType::float32, 11, {gpu}}, 1e-4);
  }
}

INSTANTIATE_TEST_SUITE_P(, Recorded, testing::ValuesIn(kGoldenNames),
                         [](const auto& test) { return test.param; });

TEST_F(OnGpus, NeitherTheRunNorTheGroupSizeChangesABit) {
  DeviceCase tried = device_case("simulation");
  tried.block = 10;
  for (const std::string& gpu : gpus) {
    std::vector<Result> results;
    for (const int group_size : {256, 256, 5}) {
      tried.group_size = group_size;
      Learner learner = tried.compile(gpu, DType::float32);
      results.push_back(tried.grad(learner));
      EXPECT_TRUE(same_bits(results.back().grads, results[0].grads) &&
                  same_bits(results.back().outputs, results[0].outputs))
          << gpu << " " << group_size;
    }
  }
}

}  // namespace
}  // namespace spiketrace::test

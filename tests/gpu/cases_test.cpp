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
    } else {
      tried.expect_like_cpu(gpu);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Listed, testing::ValuesIn(device_case_names()),
                         [](const auto& test) { return test.param; });

class InFloat32 : public Listed {};

TEST_P(InFloat32, AgreesWithTheCpu) {
  ONE_IN_QUICK_TIER(3);
  for (const std::string& gpu : gpus) device_case(GetParam()).expect_like_cpu(gpu, DType::float32);
}

INSTANTIATE_TEST_SUITE_P(, InFloat32,
                         testing::Values("long", "many_inputs", "tiles", "step_tiles", "delays"),
                         [](const auto& test) { return test.param; });

class Recorded : public OnGpus, public testing::WithParamInterface<std::string> {
 protected:
  /// The last case of each of the two is its plain form, where that was recorded.
  bool is_main(const GoldenCase& recorded) const {
    const std::string& name = recorded.rule.name;
    const auto is_alike = [&](const GoldenCase& later) { return later.rule.name == name; };
    return (name == "d_rtrl" || name == "pp_prop") &&
           std::none_of(&recorded + 1, cases.data() + cases.size(), is_alike);
  }

  void expect_match(const GoldenCase& recorded, const CompileOptions& options, double tolerance) {
    Learner learner(*golden.model, {"batch", 6}, losses::squared_error, options);
    const Result result = learner.grad({golden.problem.inputs.view(), golden.problem.targets},
                                       {.reduction = Reduction::sum});
    EXPECT_LT(relative_error(result.outputs, golden.outputs), tolerance);
    for (const auto& [path, gradient] : recorded.grads)
      EXPECT_LT(relative_error(result.grads.at(path), gradient), tolerance)
          << path << ", " << to_string(options.rule) << ", " << options.device.name;
  }

  const Golden golden{GetParam()};
  const std::vector<GoldenCase> cases = golden_cases(golden, GetParam());
};

/// docs/gpu.md times these from cold caches.
TEST_P(Recorded, GradientsMatchUnderTheTwoMainRules) {
  ONE_IN_QUICK_TIER(8);
  for (const std::string& gpu : gpus) {
    for (const GoldenCase& recorded : cases) {
      if (is_main(recorded))
        expect_match(recorded, {recorded.rule, DType::float64, {}, {gpu, {}, true}}, 1e-9);
    }
  }
}

TEST_P(Recorded, GradientsMatchUnderTheOthersAndInFloat32) {
  ONE_IN_QUICK_TIER(8);
  for (const std::string& gpu : gpus) {
    for (const GoldenCase& recorded : cases) {
      if (recorded.rule.window != kRecordedSteps && !is_main(recorded))
        expect_match(recorded, {recorded.rule, DType::float64, {}, {gpu, {}, true}}, 1e-9);
    }
    expect_match(cases[1], {cases[1].rule, DType::float32, 11, {gpu, {}, true}}, 1e-4);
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

TEST_F(OnGpus, NorDoesTilingOrReplayingAProduct) {
  SLOW_TEST();
  DeviceCase tried = device_case("step_tiles");
  for (const std::string& gpu : gpus) {
    std::vector<Result> results;
    for (const char* tuning : {"step_tile_height=1", "step_tile_above=1000000,graphs=0"}) {
      tried.tuning = tuning;
      Learner learner = tried.compile(gpu, DType::float32);
      for (int call = 0; call < 3; ++call) {
        results.push_back(tried.grad(learner));
        EXPECT_TRUE(same_bits(results.back().grads, results[0].grads)) << gpu << " " << tuning;
      }
    }
  }
}

}  // namespace
}  // namespace spiketrace::test

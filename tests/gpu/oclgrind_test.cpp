// One small case of each kind of kernel under Oclgrind, which reports races and bad accesses on
// standard error. CMake puts it in the place of the OpenCL loader.

#include <gmock/gmock.h>

#include <regex>

#include "backends/gpu/library.h"
#include "backends/open_device.h"
#include "gpu/cases.h"
#include "gpu/circuits.h"
#include "gpu/on_gpus.h"
#include "spiketrace/logic/program.h"
#include "support/files.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

class Oclgrind : public InFolder {
 protected:
  void SetUp() override {
    SLOW_TEST();
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    // Two threads that store one value are in a race too.
    setenv("OCLGRIND_UNIFORM_WRITES", "1", 1);
    // It counts them for the whole process, and falls silent at the limit.
    setenv("OCLGRIND_MAX_ERRORS", "1000000000", 1);
    setenv("SPIKETRACE_TRUST_DRIVER", "1", 1);
    unsetenv("SPIKETRACE_GUARD");
    const bool is_there = list_devices().back().description.starts_with("Oclgrind");
    ASSERT_TRUE(is_there || std::getenv("CI") == nullptr) << "CI needs Oclgrind";
    if (!is_there) GTEST_SKIP() << "install oclgrind, configure again, and run this through ctest";
  }

  static std::string said_during(const std::function<void()>& work) {
    testing::internal::CaptureStderr();
    work();
    const std::regex from_compiler("\\d+ warnings? generated.\n");
    return std::regex_replace(testing::internal::GetCapturedStderr(), from_compiler, "");
  }

  /// With few steps and samples, since every instruction is interpreted.
  static DeviceCase small_case(const std::string& name) {
    DeviceCase made = device_case(name);
    const auto cut = [](Tensor& sequence) {
      TensorView view = sequence;
      view.dims[0] = std::min<std::int64_t>(view.dims[0], 5);
      view.dims[1] = 2;
      sequence = Tensor(view);
    };
    for (Tensor* sequence : {&made.problem.inputs, &made.problem.targets, &made.problem.mask})
      cut(*sequence);

    made.block = 2 * made.rule.window.value_or(1);
    made.group_size.reset();
    return made;
  }

  /// From here on, kernels have this file with one piece of it replaced.
  void spoil(const std::string& file, const std::string& right, const std::string& wrong) {
    std::string text = gpu::source_file(file);
    ASSERT_NE(text.find(right), std::string::npos);
    write(file, text.replace(text.find(right), right.size(), wrong));
    sources_.emplace("SPIKETRACE_GPU_SOURCES", fs::current_path().c_str());
  }

  static bool finds_race_in(const std::string& name) {
    const DeviceCase tried = small_case(name);
    Learner learner = tried.compile("opencl", DType::float32);
    const Tensor x = steps(tried.problem.inputs, 0, 2);
    return said_during([&] { learner.run(x.view()); }).find("data race") != std::string::npos;
  }

 private:
  std::optional<ScopedVariable> sources_;
};

class EachKind : public Oclgrind, public testing::WithParamInterface<std::string> {};

TEST_P(EachKind, HasNoRaceOrBadAccess) {
  EXPECT_EQ(said_during([] { small_case(GetParam()).expect_like_cpu("opencl"); }), "");
}

INSTANTIATE_TEST_SUITE_P(, EachKind,
                         testing::Values("long", "held", "off_chip", "pooled", "sparse",
                                         "tiled_conv", "small_step_tiles", "spread",
                                         "stored_simulation", "delays", "delays_in_a_loop",
                                         "delays_by_source"),
                         [](const auto& test) { return test.param; });

TEST_F(Oclgrind, TheFixedKernelsHaveNoneEither) {
  const auto run_all = [] {
    // This runs the trials, which use each of their tasks.
    const ScopedVariable tried("SPIKETRACE_TRUST_DRIVER", nullptr);
    const DeviceCase small = small_case("elementwise");
    small.compile("opencl").run(small.problem.inputs.view(), {.outputs_on_device = true});
    // Oclgrind lacks an instruction that the optimiser would use in the rest.
    const ScopedVariable plain("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
    logic::Program({{"a.lp", "0.5::a. b :- a. p :- not &k{q}. q :- not &k{p}."}},
                   {.device = {"opencl"}})
        .solve();
    const std::unique_ptr<Device> device = open_device({"opencl", 4});
    expect_like_host(sums_of_digits().circuit(), *device, sum_product::Chains::apart(2), 1);
    const ProgramLoss rising = rising_digits();
    expect_like_host(rising.circuit(), *device, chains_for(rising, {1, 4}, 2), 1);
  };
  EXPECT_EQ(said_during(run_all), "");
}

TEST_F(Oclgrind, FindsARaceWithoutTheBarriersOfASweep) {
  spoil("prelude.cl", "#define BARRIER ", "#define BARRIER //");
  EXPECT_TRUE(finds_race_in("long"));
}

TEST_F(Oclgrind, FindsARaceWithoutOneBarrierOfATile) {
  spoil("tiles.cl", "    BARRIER;\n    next += DEPTH;", "next += DEPTH;");
  EXPECT_TRUE(finds_race_in("tiled_conv"));
}

}  // namespace
}  // namespace spiketrace::test

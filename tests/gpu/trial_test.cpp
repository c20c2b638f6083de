// A driver that miscompiles must be caught, and one that only rounds otherwise must not.

#include "backends/gpu/device.h"
#include "backends/gpu/forwarding_driver.h"
#include "backends/maps.h"
#include "gpu/circuits.h"
#include "gpu/on_gpus.h"
#include "learn/port_set.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

/// The first GPU, whose optimiser compiles tanh(x) to `wrong`. If `is_stubborn`, it does so with
/// the optimiser off too.
class PlantedDriver final : public gpu::ForwardingDriver {
 public:
  PlantedDriver(const std::string& name, const std::string& wrong, bool is_stubborn = true)
      : real_(name.starts_with("cuda") ? gpu::open_cuda(0) : gpu::open_opencl(0)),
        is_stubborn_(is_stubborn) {
    info_ = real_->info();
    info_.identity = fmt::format("Planted 1.{}, over {}", is_stubborn ? 0 : 1, info_.identity);
    info_.prelude += "\nFUNCTION float true_tanh(float x) { return tanh(x); }\n#ifndef IS_MENDED\n";
    info_.prelude += "#undef tanh\n#define tanh(x) (" + wrong + ")\n#endif\n";
  }

  /// Spoils some text wherever it stands.
  void replace(const std::string& right, const std::string& wrong) {
    info_.identity += right + wrong;
    right_ = right;
    wrong_ = wrong;
  }
  void allow_groups_of(std::int64_t lanes) { largest_group_ = lanes; }

  std::string compile(const std::string& source, gpu::Optimization optimization) override {
    const bool is_mended = !is_stubborn_ && optimization == gpu::Optimization::none;
    std::string text = (is_mended ? "#define IS_MENDED\n" : "") + source;
    const std::size_t at = right_.empty() ? std::string::npos : text.find(right_);
    if (at != std::string::npos) text.replace(at, right_.size(), wrong_);
    return real_->compile(text, optimization);
  }
  gpu::LoadedKernel find(gpu::Handle module, const std::string& name) override {
    const gpu::LoadedKernel found = real_->find(module, name);
    return {found.handle, std::min(found.largest_group, largest_group_)};
  }

 private:
  gpu::Driver& inner() const override { return *real_; }

  std::shared_ptr<gpu::Driver> real_;
  bool is_stubborn_;
  std::string right_, wrong_;
  std::int64_t largest_group_ = 1024;
};

Term computed(Opcode opcode, std::int32_t a, std::int32_t b = 0, Ref destination = {}) {
  return {.kind = Term::Kind::compute,
          .opcode = opcode,
          .operands = {a, b},
          .destination = destination};
}

class Planted : public OnGpus {
 protected:
  struct Seen {
    double value = 0;
    ExecutionTrace trace;
    std::string said;
  };

  /// Runs terms that read port 0, which holds 0.5, and write port 1.
  Seen run(const std::vector<Term>& terms, const std::string& wrong, bool require_device) const {
    return run(terms, std::make_shared<PlantedDriver>(gpus[0], wrong), require_device);
  }

  static Seen run(const std::vector<Term>& terms, const std::shared_ptr<gpu::Driver>& driver,
                  bool require_device, std::optional<int> lanes = {}) {
    constexpr std::int64_t kWidth = 2000;
    const auto device = gpu::open_device(driver, lanes, require_device);
    LoadedProgram program(program_of({{kWidth, terms}}, 2, DType::float32), *device);
    PortSet ports(*device, DType::float32);
    for (const char* name : {"p0", "p1"}) ports.upload(name, Tensor::full({kWidth}, 0.5));
    device->take_counters();
    const auto launch = [&] {
      program.run({}, [&](const Buffer& port) -> Array& { return ports.at(port.port); });
    };
    Seen seen;
    if (require_device) {
      launch();
    } else {
      testing::internal::CaptureStderr();
      launch();
      seen.said = testing::internal::GetCapturedStderr();
    }
    seen.trace = device->take_counters();
    seen.value = ports.download("p1", {kWidth}).to_doubles()[0];
    return seen;
  }

  const std::vector<Term> plain{load(0), computed(Opcode::tanh, 0, 0, {1})};
};

TEST_F(Planted, WrongKernelsGiveWayToTheCpuWithAWord) {
  // The last is right for the caller's own numbers.
  for (const char* wrong : {"0", "NOT_A_NUMBER", "x < 0 ? 0 : true_tanh(x)"}) {
    SCOPED_TRACE(wrong);
    const Seen seen = run(plain, wrong, false);
    EXPECT_NEAR(seen.value, std::tanh(0.5), 1e-6);
    EXPECT_EQ(seen.trace.cpu_fallbacks, 1);
    EXPECT_THAT(seen.said, testing::HasSubstr("Planted 1.0"));
  }
}

TEST_F(Planted, WhatOnlyTheOptimizerSpoilsRunsWithoutIt) {
  const Seen seen = run(plain, std::make_shared<PlantedDriver>(gpus[0], "0", false), false);
  EXPECT_NEAR(seen.value, std::tanh(0.5), 1e-6);
  EXPECT_EQ(seen.trace.cpu_fallbacks, 0);
  EXPECT_THAT(seen.said, testing::HasSubstr("optimiser off"));
}

TEST_F(Planted, TheFixedKernelsAreTriedToo) {
  const auto spoilt = [&](const std::string& right, const std::string& wrong) {
    const auto driver = std::make_shared<PlantedDriver>(gpus[0], "true_tanh(x)");
    driver->replace(right, wrong);
    return gpu::open_device(driver, {}, false);
  };
  const auto refuses = Refuses<ValueError>("differ from the CPU's", "another device");
  EXPECT_THAT(
      [&] {
        const auto device = spoilt("isnan(x[i])", "0");
        const auto array = device->allocate({});
        device->are_sound(std::array{Watched{array.get()}}, 1);
      },
      refuses);
  EXPECT_THAT(
      [&] {
        const auto device = spoilt("<< i % 32", "<< i % 31");
        device->exchange()->import_steps(device->exchange()->allocate(DType::int8, {1, 1, 1}), 0, 1,
                                         *device->allocate({}));
      },
      refuses);
  EXPECT_THAT(
      [&] {
        expect_like_host(sums_of_digits().circuit(), *spoilt("largest + log(total)", "largest"),
                         sum_product::Chains::apart(2), 1);
      },
      refuses);
}

TEST_F(Planted, AKernelThatAllowsFewerThreadsIsPlannedAgain) {
  const auto driver = std::make_shared<PlantedDriver>(gpus[0], "true_tanh(x)");
  driver->allow_groups_of(40);
  EXPECT_NEAR(run(plain, driver, true).value, std::tanh(0.5), 1e-6);
  EXPECT_THAT([&] { run(plain, driver, true, 64); }, Refuses<ValueError>("40 threads", "not 64"));
}

TEST_F(Planted, RequireDeviceNamesTheDriverAndTheRemedy) {
  EXPECT_THAT([&] { run(plain, "0", true); }, Refuses<ValueError>("Planted 1.0", "newer driver"));
}

TEST_F(Planted, RoundingThatFlipsAThresholdIsNoFaultAndTheTrialIsNotCounted) {
  const std::vector<Term> staircase{load(0),
                                    computed(Opcode::tanh, 0),
                                    {.number = 1e4},
                                    computed(Opcode::multiply, 1, 2),
                                    computed(Opcode::floor, 3, 0, {1})};
  const ExecutionTrace trace = run(staircase, "true_tanh(x) * 1.000001f", true).trace;
  EXPECT_EQ(std::tuple(trace.launches, trace.uploads, trace.downloads), std::tuple(1, 0, 0));
}

TEST_F(Planted, NanInSomeEntriesHidesNoFaultAndIsNone) {
  const std::vector<Term> partial{load(0), computed(Opcode::log, 0),
                                  computed(Opcode::tanh, 1, 0, {1})};
  EXPECT_EQ(run(partial, "true_tanh(x)", false).trace.cpu_fallbacks, 0);
  EXPECT_EQ(run(partial, "0", false).trace.cpu_fallbacks, 1);
}

}  // namespace
}  // namespace spiketrace::test

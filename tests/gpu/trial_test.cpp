// A driver that miscompiles must be caught, and one that only rounds otherwise must not.

#include "backends/gpu/device.h"
#include "backends/maps.h"
#include "gpu/on_gpus.h"
#include "learn/port_set.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

/// The first GPU, whose tanh(x) compiles to `wrong`.
class PlantedDriver final : public gpu::Driver {
 public:
  PlantedDriver(const std::string& name, const std::string& wrong)
      : real_(name.starts_with("cuda") ? gpu::open_cuda(0) : gpu::open_opencl(0)) {
    info_ = real_->info();
    info_.identity = "Planted 1.0, over " + info_.identity;
    info_.prelude += "\nFUNCTION float true_tanh(float x) { return tanh(x); }\n#undef tanh\n";
    info_.prelude += "#define tanh(x) (" + wrong + ")\n";
  }

  std::optional<gpu::Handle> allocate(std::int64_t bytes) override {
    return real_->allocate(bytes);
  }
  void release(gpu::Handle memory) noexcept override { real_->release(memory); }
  void fill(gpu::Handle memory, std::int64_t bytes, std::uint8_t value) override {
    real_->fill(memory, bytes, value);
  }
  void upload(Stream stream, gpu::Handle memory, std::span<const std::byte> bytes) override {
    real_->upload(stream, memory, bytes);
  }
  void download(gpu::Handle memory, std::int64_t offset, std::span<std::byte> bytes) override {
    real_->download(memory, offset, bytes);
  }
  std::int64_t wait(Stream stream) override { return real_->wait(stream); }
  std::string compile(const std::string& source) override { return real_->compile(source); }
  std::unique_ptr<gpu::Kernels> load(const std::string& binary) override {
    return real_->load(binary);
  }

 private:
  std::shared_ptr<gpu::Driver> real_;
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
    constexpr std::int64_t kWidth = 2000;
    const auto device =
        gpu::open_device(std::make_shared<PlantedDriver>(gpus[0], wrong), {}, require_device);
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

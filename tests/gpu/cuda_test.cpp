// What can be checked of the CUDA path with the toolkit and no GPU. The compiler is the real one,
// and the driver is fake_driver.cpp.

#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <cstdlib>
#include <type_traits>

#include "backends/gpu/cuda_api.h"
#include "backends/open_device.h"
#include "gpu/cases.h"
#include "spiketrace/logic/program.h"
#include "support/errors.h"
#include "support/tier.h"

extern "C" int fake_driver_leaks();

namespace spiketrace::test {
namespace {

using gpu::cuda::Address;

// This driver runs no kernel, so every program would fail its trial against the CPU.
[[maybe_unused]] const int kTrust = setenv("SPIKETRACE_TRUST_DRIVER", "1", 1);

/// The toolkit's enumerations are passed as ints.
template <class T>
using Plain = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;
template <class Status, class... Parameters>
auto plain(Status (*)(Parameters...)) -> Plain<Status> (*)(Plain<Parameters>...);

#define EXPECT_DECLARED(symbol, ...) \
  static_assert(std::is_same_v<decltype(plain(symbol)), int (*)(__VA_ARGS__)>, #symbol);
SPIKETRACE_CUDA_CALLS(EXPECT_DECLARED)
SPIKETRACE_NVRTC_CALLS(EXPECT_DECLARED)
static_assert(gpu::cuda::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);

TEST(Cuda, EveryCallIsOneThatTheDriverExports) {
  void* stub = dlopen(CUDA_STUB, RTLD_LAZY | RTLD_LOCAL);
  ASSERT_NE(stub, nullptr);
#define EXPECT_EXPORTED(symbol, ...) EXPECT_NE(dlsym(stub, #symbol), nullptr) << #symbol;
  SPIKETRACE_CUDA_CALLS(EXPECT_EXPORTED)
}

class ForSm90 : public testing::TestWithParam<std::string> {};

TEST_P(ForSm90, CompilesAndIsLaunchedAsTheDriverAllows) {
  ONE_IN_QUICK_TIER(14);
  const DeviceCase tried = device_case(GetParam());
  {
    Learner learner =
        tried.compile("cuda", GetParam().size() % 2 == 0 ? DType::float32 : DType::float64);
    tried.grad(learner);
    EXPECT_GT(learner.execution_trace().kernel_nanoseconds, 0);
  }
  EXPECT_EQ(fake_driver_leaks(), 0);
}

INSTANTIATE_TEST_SUITE_P(, ForSm90, testing::ValuesIn(device_case_names()),
                         [](const auto& test) { return test.param; });

TEST(Cuda, TheOptimizerAndTensorExchangeCompileToo) {
  SLOW_TEST();
  const DeviceCase tried = device_case("conv1d");
  Learner learner = tried.compile("cuda", DType::float32);
  learner.set_optimizer({});
  for (const DType dtype : {DType::boolean, DType::int16, DType::float32}) {
    const std::unique_ptr<Device> device = open_device({"cuda"});
    const DeviceTensor x = device->exchange()->allocate(dtype, tried.problem.inputs.dims());
    EXPECT_EQ(learner.train({x, tried.problem.targets}).device_outputs->device, "cuda:0");
  }
}

TEST(Cuda, KernelsThatComputeNothingAreNotTrusted) {
  unsetenv("SPIKETRACE_TRUST_DRIVER");
  const DeviceCase tried = device_case("conv1d");
  Learner strict(*tried.model, {"batch", tried.problem.inputs.dims()[2]}, {},
                 {.device = {"cuda", {}, true}});
  EXPECT_THAT([&] { strict.run(tried.problem.inputs.view()); },
              Refuses<ValueError>("differ from the CPU's", "newer driver"));
  setenv("SPIKETRACE_TRUST_DRIVER", "1", 1);
}

TEST(Cuda, TheLogicKernelsCompileToo) {
  logic::Program program({{"a.lp", "0.5::a. b :- a."}}, {.device = {"cuda"}});
  EXPECT_EQ(program.solve().trace.aggregate_kernel_timing.cuda_event_pairs, 4);
}

TEST(Cuda, MemoryThatOthersHoldIsNamed) {
  const std::unique_ptr<Device> device = open_device({"cuda"});
  EXPECT_THAT([&] { device->allocate({.samples = 200 << 20}); },
              Refuses<ValueError>("800.0 MiB", "1.0 GiB", "smaller batch"));
}

}  // namespace
}  // namespace spiketrace::test

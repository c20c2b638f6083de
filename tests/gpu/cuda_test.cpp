// What can be checked of the CUDA path with the toolkit and no GPU. The compiler is the real one,
// and the driver is stand_in/driver.cpp.

#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <cstdlib>
#include <type_traits>

#include "backends/gpu/cuda/api.h"
#include "backends/gpu/cuda/nvrtc.h"
#include "backends/open_device.h"
#include "gpu/cases.h"
#include "gpu/circuits.h"
#include "gpu/on_gpus.h"
#include "gpu/stand_in/driver.h"
#include "spiketrace/logic/program.h"
#include "support/errors.h"
#include "support/tier.h"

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
SPIKETRACE_CUDA_GRAPH_CALLS(EXPECT_DECLARED)
SPIKETRACE_NVRTC_CALLS(EXPECT_DECLARED)
static_assert(gpu::cuda::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(gpu::cuda::kForeignImage == std::array<int, 3>{CUDA_ERROR_INVALID_IMAGE,
                                                             CUDA_ERROR_NO_BINARY_FOR_GPU,
                                                             CUDA_ERROR_UNSUPPORTED_PTX_VERSION});
static_assert(sizeof(gpu::cuda::KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS));

TEST(Cuda, EveryCallIsOneThatTheDriverExports) {
  void* stub = dlopen(CUDA_STUB, RTLD_LAZY | RTLD_LOCAL);
  ASSERT_NE(stub, nullptr);
#define EXPECT_EXPORTED(symbol, ...) EXPECT_NE(dlsym(stub, #symbol), nullptr) << #symbol;
  SPIKETRACE_CUDA_CALLS(EXPECT_EXPORTED)
  SPIKETRACE_CUDA_GRAPH_CALLS(EXPECT_EXPORTED)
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
  EXPECT_EQ(stand_in_leaks(), 0);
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

TEST(Cuda, LiteralsBeyondATypesRangeCompile) {
  Sketch model;
  model.body = [](const Value& x) { return minimum(x / (x + 1e-40) + 1e-50 * x + 1e-310, 1e300); };
  for (const DType dtype : {DType::float32, DType::float64}) {
    Learner learner(model, {"batch", 2}, {}, {.dtype = dtype, .device = {"cuda", {}, true}});
    learner.run(Tensor::full({1, 1, 2}, 0.5).view());
    EXPECT_GT(learner.execution_trace().launches, 0);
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
  const ProgramLoss loss = sums_of_digits();
  sum_product::Groups groups(loss.circuit(), 1);
  sum_product::Chains chains = sum_product::Chains::apart(1);
  const std::unique_ptr<Device> device = open_device({"cuda"});
  device->load_circuit(loss.circuit())(groups, chains);
  EXPECT_EQ(device->take_counters().launches, 3);
}

/// Gives the stand-in its usual settings back.
class Changed : public testing::Test {
 protected:
  Changed() { *stand_in() = {}; }
  ~Changed() override { *stand_in() = {}; }

  const DeviceCase tried = device_case("elementwise");
  const ScopedVariable unguarded{"SPIKETRACE_GUARD", nullptr};
};

TEST_F(Changed, ASteadyGradientAllocatesNothingAndCopiesOnlyPinnedMemory) {
  Learner learner = tried.compile("cuda", DType::float32);
  const auto grad = [&] {
    learner.grad({tried.problem.inputs.view(), tried.problem.targets},
                 {.outputs_on_device = true, .grads_on_device = true});
  };
  grad();
  grad();
  const int before = stand_in()->allocations;
  grad();
  EXPECT_EQ(stand_in()->allocations, before);
  EXPECT_EQ(stand_in()->unpinned_copies, 0);
  // The stand-in gives each pair of events a millisecond.
  EXPECT_EQ(learner.execution_trace().kernel_nanoseconds,
            1'000'000 * learner.execution_trace().launches);
}

TEST_F(Changed, StepsThatAreLaunchedAgainBecomeAGraph) {
  const DeviceCase stepped = device_case("small_step_tiles");
  Learner learner = stepped.compile("cuda", DType::float32);
  stepped.grad(learner);
  EXPECT_EQ(stand_in()->graph_launches, 0);
  const int directly = std::exchange(stand_in()->kernel_launches, 0);
  stepped.grad(learner);
  EXPECT_EQ(stand_in()->graph_launches, 2) << "one forward, and one backward";
  EXPECT_LT(2 * stand_in()->kernel_launches, directly);
}

TEST_F(Changed, AModuleThatFindsNoMemorySaysSo) {
  stand_in()->is_full = true;
  Learner learner = tried.compile("cuda");
  EXPECT_THAT([&] { tried.grad(learner); },
              Refuses<ValueError>("load its kernels", "out of memory"));
}

TEST_F(Changed, AGpuThatIsNewerThanTheCompilerGetsPtx) {
  *stand_in() = {.architecture = 990, .driver_version = 99000};
  EXPECT_THAT(list_devices()[1].description, testing::HasSubstr("compute_"));
  Learner learner = tried.compile("cuda", DType::float32);
  tried.grad(learner);
  EXPECT_GT(stand_in()->ptx_modules, 0);
}

TEST(Nvrtc, CudaHomeComesFirstAndThenTheNewestThatSuitsTheDriver) {
  const auto chosen = [](int driver_version) { return gpu::Nvrtc(90, driver_version).describe(); };
  const std::string stand_ins = "sm_90, NVRTC 12.0";
  {
    const ScopedVariable home("CUDA_HOME", STAND_IN_HOME);
    EXPECT_EQ(chosen(99000), stand_ins);
  }
  const ScopedVariable home("CUDA_HOME", nullptr);
  gpu::add_nvrtc_folders({STAND_IN_HOME "/lib64"});
  EXPECT_NE(chosen(99000), stand_ins);
  if (CUDA_VERSION < 13000) return;
  EXPECT_EQ(chosen(12040), stand_ins);
  EXPECT_THAT([] { gpu::Nvrtc(61, 13000); }, Refuses<ValueError>("sm_61", "spiketrace[cuda]"));
}

TEST(Cuda, MemoryThatOthersHoldIsNamed) {
  const std::unique_ptr<Device> device = open_device({"cuda"});
  EXPECT_THAT([&] { device->allocate({.samples = 200 << 20}); },
              Refuses<ValueError>("800.0 MiB", "1.0 GiB", "smaller batch"));
}

}  // namespace
}  // namespace spiketrace::test

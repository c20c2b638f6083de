// Tensors that come in and go out in a GPU's memory.

#include "backends/open_device.h"
#include "gpu/small_learner.h"
#include "learn/port_set.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

/// As float64.
DeviceTensor to_device(const Tensor& values, const std::string& gpu) {
  const std::unique_ptr<Device> device = open_device({gpu});
  PortSet ports(*device, DType::float64);
  ports.upload("row", values);
  DeviceTensor tensor = device->exchange()->allocate(DType::float64, {1, 1, values.size()});
  device->exchange()->export_steps(ports.at("row"), 0, 1, tensor);
  device->take_counters();
  tensor.dims = values.dims();
  tensor.strides = row_major_strides(values.dims());
  return tensor;
}

void expect_same(const DeviceTensors& found, const NamedTensors& expected) {
  EXPECT_EQ(found.size(), expected.size());
  for (const auto& [path, values] : expected)
    EXPECT_LT(relative_error(to_host(found.at(path)), values), 1e-12) << path;
}

std::int64_t bytes_copied(const Learner& learner) {
  return learner.execution_trace().upload_bytes + learner.execution_trace().download_bytes;
}

TEST_F(SmallLearner, TensorsComeInAndGoOutOnTheDevice) {
  for (const std::string& gpu : gpus) {
    const auto on_device = [&](const Tensor& values) { return to_device(values, gpu); };
    Learner learner = make({gpu}), on_cpu = make({});
    DeviceTensor reversed = on_device(x);
    reversed.byte_offset = reversed.strides[0] * 7 * 8;
    reversed.strides[0] *= -1;
    learner.run(reversed);
    const Result result = learner.run(reversed);
    EXPECT_EQ(learner.execution_trace().upload_bytes + learner.execution_trace().download_bytes, 0);
    EXPECT_LT(relative_error(to_host(*result.device_outputs),
                             on_cpu.run(to_host(reversed).view()).outputs),
              1e-12);
    EXPECT_EQ(steps(to_host(reversed), 0, 1).to_doubles(), steps(x, 7, 8).to_doubles());

    // The top byte of a float64 1 is not 0, so it reads as a boolean.
    DeviceTensor flags = on_device(x);
    flags.dtype = DType::boolean;
    flags.byte_offset = 7;
    for (std::int64_t& stride : flags.strides) stride *= 8;
    EXPECT_LT(
        relative_error(to_host(*learner.run(flags).device_outputs), on_cpu.run(x.view()).outputs),
        1e-12);
    EXPECT_THAT([&] { learner.run(on_device(Tensor::full(x.dims(), NAN))); },
                Refuses<ValueError>("NaN", "steps 0 to 3"));
    EXPECT_THAT([&] { on_cpu.run(flags); }, Refuses<ValueError>(gpu, "move one"));
  }
}

TEST_F(SmallLearner, RealsOnTheDeviceAreEventsIfAllAreZeroOrOne) {
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu}), on_cpu = make({});
    on_cpu.run(x.view());
    learner.run(to_device(x, gpu));
    EXPECT_EQ(learner.execution_trace().events, on_cpu.execution_trace().events);
    EXPECT_EQ(learner.execution_trace().dense_rows, 0);

    Tensor counts(x, DType::float64);
    counts.values<double>().back() = 2;
    EXPECT_LT(relative_error(to_host(*learner.run(to_device(counts, gpu)).device_outputs),
                             on_cpu.run(counts.view()).outputs),
              1e-12);
    EXPECT_EQ(learner.execution_trace().dense_rows, 4 * 2) << "only the block that has the 2";
  }
}

TEST_F(SmallLearner, GradientsStayOnTheDevice) {
  Learner on_cpu = make({});
  EXPECT_THAT([&] { on_cpu.grad(batch, {.grads_on_device = true}); },
              Refuses<ValueError>("grads_on_device", "cpu"));
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu});
    const Result result = learner.grad(batch, {.grads_on_device = true});
    EXPECT_TRUE(result.grads.empty());
    expect_same(result.device_grads, on_cpu.grad(batch).grads);

    const Tensor huge = Tensor::full(y.dims(), 1.7e308);
    EXPECT_THAT([&] { learner.backward(x.view(), huge, {.grads_on_device = true}); },
                Refuses<DivergenceError>("the gradient of 'linear."));
  }
}

TEST_F(SmallLearner, ATapeGoesBothWaysWithoutTheHost) {
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu}), on_cpu = make({});
    for (int call = 0; call < 2; ++call) {
      const Result plain = on_cpu.forward(x.view(), {.carry = true}, {.input_grads = true});
      const Result expected = on_cpu.backward(*plain.tape, y);
      const Result forward =
          learner.forward(to_device(x, gpu), {.carry = true}, {.input_grads = true});
      EXPECT_TRUE(call == 0 || bytes_copied(learner) == 0);

      const DeviceTensor bad = to_device(Tensor::full(y.dims(), NAN), gpu);
      EXPECT_THAT([&] { learner.backward_on_device(*forward.tape, bad); },
                  Refuses<ValueError>("not finite"));
      EXPECT_THAT([&] { on_cpu.backward_on_device(*on_cpu.forward(x.view()).tape, bad); },
                  Refuses<ValueError>(gpu, "move one"));
      const Result result = learner.backward_on_device(*forward.tape, to_device(y, gpu));
      EXPECT_TRUE(call == 0 || bytes_copied(learner) == 0);
      expect_same(result.device_grads, expected.grads);
      EXPECT_LT(relative_error(to_host(*result.device_input_grads), expected.input_grads), 1e-12);
    }
  }
}

TEST_F(SmallLearner, ParametersAreReadAndReplacedOnTheDevice) {
  const NamedTensors values{{"linear.bias", random.normal({3}, 1)},
                            {"linear.weight", random.normal({70, 3}, 1)}};
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu}), on_cpu = make({});
    learner.run(x.view());
    DeviceTensors given;
    for (const auto& [path, tensor] : values) given[path] = to_device(tensor, gpu);
    DeviceTensors spoilt = given;
    spoilt["linear.weight"] = to_device(Tensor::full({70, 3}, NAN), gpu);
    EXPECT_THAT([&] { learner.set_device_parameters(spoilt); },
                Refuses<ValueError>("'linear.weight'", "not finite"));
    spoilt["linear.weight"] = given["linear.bias"];
    EXPECT_THAT([&] { learner.set_device_parameters(spoilt); }, Refuses<ValueError>("[70, 3]"));
    expect_same(learner.device_parameters(), on_cpu.parameters());

    learner.set_device_parameters(given);
    on_cpu.set_parameters(values);
    expect_same(learner.device_parameters(), values);
    EXPECT_LT(relative_error(learner.run(x.view()).outputs, on_cpu.run(x.view()).outputs), 1e-12);
  }
}

}  // namespace
}  // namespace spiketrace::test

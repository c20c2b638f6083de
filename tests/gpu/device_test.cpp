#include <cstdlib>
#include <limits>

#include "backends/open_device.h"
#include "gpu/cases.h"
#include "gpu/small_learner.h"
#include "learn/port_set.h"
#include "spiketrace/learn/fit.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/runtime/devices.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

TEST_F(SmallLearner, TrainingMovesOnlyEventsAndNumbers) {
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu, {}, true}), on_cpu = make({});
    for (int call = 0; call < 2; ++call) learner.train(batch, {.keep_outputs = false});
    on_cpu.run(x.view());
    const ExecutionTrace trace = learner.execution_trace();
    EXPECT_EQ(std::tuple(trace.hot_path_copies, trace.hot_path_waits, trace.cpu_fallbacks),
              std::tuple(0, 0, 0));
    // For each row, two words of events, a target and a weight. Then the optimiser's four numbers.
    EXPECT_EQ(trace.upload_bytes, 16 * (16 + 24 + 8) + 4 * 8);
    // Each row's loss, and the gradient's norm.
    EXPECT_EQ(trace.download_bytes, 16 * 8 + 8);
    EXPECT_EQ(std::tuple(trace.uploads, trace.downloads, trace.overlapped_uploads),
              std::tuple(10, 3, 1));
    EXPECT_EQ(std::tie(trace.events, trace.event_rows),
              std::tuple(on_cpu.execution_trace().events, 16));
    EXPECT_EQ(trace.metadata_uploads, trace.launches);
    for (const std::int64_t count : {trace.launches, trace.kernel_nanoseconds, trace.peak_bytes,
                                     trace.host_waits, trace.metadata_download_bytes})
      EXPECT_GT(count, 0);
    EXPECT_GE(learner.total_execution_trace().launches, 2 * trace.launches);
  }
}

TEST_F(SmallLearner, APlantedCopyIsCountedAndRefused) {
  for (const std::string& gpu : gpus) {
    Learner lenient = make({gpu}), strict = make({gpu, {}, true});
    lenient.grad(batch, {.poll = [&] { lenient.parameters(); }});
    EXPECT_GT(lenient.execution_trace().hot_path_copies, 0);
    EXPECT_GT(lenient.execution_trace().hot_path_waits, 0);
    EXPECT_THAT([&] { strict.grad(batch, {.poll = [&] { strict.parameters(); }}); },
                Refuses<ValueError>("a copy to the host", "require_device"));
    EXPECT_EQ(strict.execution_trace().hot_path_copies, 1);
    EXPECT_TRUE(same_bits(strict.grad(batch).grads, lenient.grad(batch).grads));
  }
}

TEST_F(SmallLearner, AGradientOfOneBlockWaitsOnce) {
  const Tensor short_x = steps(x, 0, 4), short_y = steps(y, 0, 4);
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu});
    for (const bool on_device : {false, true}) {
      const CallOptions options{.outputs_on_device = on_device, .grads_on_device = on_device};
      for (int call = 0; call < 2; ++call) learner.grad({short_x.view(), short_y}, options);
      EXPECT_EQ(learner.execution_trace().host_waits, 1) << gpu << " " << on_device;
      // Each row's loss; and the outputs, the weights' gradient and the biases'.
      EXPECT_EQ(learner.execution_trace().download_bytes,
                8 * (8 + (on_device ? 0 : 8 * 3 + 70 * 3 + 3)));
    }
  }
}

TEST_F(SmallLearner, EveryOptimizerFeatureRunsOnTheDevice) {
  const std::vector<Optimizer> optimizers{
      {.name = "neuron_rms", .learning_rate = 0.01, .weight_decay = 0.1, .clip_norm = 0.1},
      {.name = "adamw", .weight_decay = 0.1, .update_every = 4, .gradient_leak = 0.5},
      {.name = "sgd",
       .learning_rate = 0.1,
       .momentum = 0.5,
       .parameters = {{.match = "*.weight", .learning_rate = 0.3, .low = -0.05, .high = 0.05},
                      {.match = "*.bias", .frozen = true}}}};
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu, {}, true}), on_cpu = make({});
    for (const Optimizer& optimizer : optimizers) {
      for (Learner* one : {&learner, &on_cpu}) {
        one->set_optimizer(optimizer);
        for (const double rate_scale : {1.0, 0.5}) one->train(batch, {}, rate_scale);
      }
      for (const auto& [path, values] : on_cpu.parameters())
        EXPECT_LT(relative_error(learner.parameters().at(path), values), 1e-9) << optimizer.name;
    }
  }
}

/// Each batch is written over the one before, as a source may do.
class Reused : public BatchSource {
 public:
  void start(std::int64_t epoch) override { random_ = Random(epoch), left_ = 4; }
  std::optional<Batch> next() override {
    if (left_-- == 0) return std::nullopt;
    std::ranges::copy(random_spikes(random_, x_.dims(), 0.2).bytes(), x_.bytes().begin());
    std::ranges::copy(random_.normal(y_.dims(), 1).bytes(), y_.bytes().begin());
    return Batch{x_.view(), y_};
  }

 private:
  Random random_;
  int left_ = 0;
  Tensor x_{DType::boolean, {8, 2, 70}}, y_{DType::float64, {8, 2, 3}};
};

TEST_F(SmallLearner, FitUploadsEachBatchDuringTheOneBefore) {
  Reused batches;
  Learner on_cpu = make({});
  fit(on_cpu, batches, {.epochs = 2});
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu});
    fit(learner, batches, {.epochs = 2});
    EXPECT_LT(relative_error(learner.parameters().at("linear.weight"),
                             on_cpu.parameters().at("linear.weight")),
              1e-9);
    EXPECT_GE(learner.total_execution_trace().overlapped_uploads, 12);
  }
}

TEST_F(SmallLearner, ACheckpointMovesBetweenDevicesInMidStream) {
  Learner unbroken = make({}), moving = make({});
  for (const std::string& device : {gpus.front(), std::string("cpu"), gpus.back()}) {
    moving = Learner(moving.snapshot(), {device});
    for (Learner* learner : {&unbroken, &moving}) {
      learner->train(batch, {.carry = true});
      learner->reset({1});
    }
    EXPECT_LT(relative_error(moving.parameters().at("linear.weight"),
                             unbroken.parameters().at("linear.weight")),
              1e-9)
        << device;
  }
}

TEST_F(SmallLearner, TooMuchMemoryNamesTheNeedAndARemedy) {
  for (const std::string& gpu : gpus) {
    Learner learner = make({gpu});
    const TensorView vast{
        x.bytes().data(), DType::boolean, {1, std::int64_t{1} << 33, 70}, {0, 0, 1}};
    EXPECT_THAT([&] { learner.run(vast); }, Refuses<ValueError>("192.0 GiB", gpu, "smaller batch"));
    EXPECT_GT(learner.grad(batch).loss, 0);
  }
}

TEST_F(OnGpus, AProgramThatTheDeviceCannotTakeFallsBackInPlainSight) {
  Sketch model;
  std::vector<Param> terms;
  for (int k = 0; k < 600; ++k) terms.push_back(model.param("p" + std::to_string(k), {2}));
  model.body = [&](Value x) {
    for (const Param& term : terms) x = 0.9 * x + term;
    return x;
  };
  const Tensor x = model.random.normal({3, 2, 2}, 1);
  const Tensor expected = Learner(model, {"batch", 2}, {}).run(x.view()).outputs;
  for (const std::string& gpu : gpus) {
    Learner lenient(model, {"batch", 2}, {}, {.device = {gpu}}),
        strict(model, {"batch", 2}, {}, {.device = {gpu, {}, true}});
    EXPECT_TRUE(same_bits(lenient.run(x.view()).outputs, expected));
    EXPECT_EQ(lenient.execution_trace().cpu_fallbacks, 1);
    EXPECT_GT(lenient.execution_trace().hot_path_uploads, 600);
    EXPECT_THAT([&] { strict.run(x.view()); }, Refuses<ValueError>("on the CPU", "arguments"));
  }
}

TEST_F(OnGpus, TheGuardsCatchAWritePastTheEnd) {
  using Term = kernel::Map::Term;
  const kernel::Map too_wide{5, {{.number = 1}, {.kind = Term::Kind::compute, .destination = {0}}}};
  for (const std::string& gpu : gpus) {
    const std::unique_ptr<Device> device = open_device({gpu});
    for (const std::string port : {"", "out"}) {
      // What no later kernel reads would stay in registers.
      LoadedProgram program({.buffers = {{{.width = 4}, Storage::sample, port},
                                         {{.width = 4}, Storage::shared, "sum"}},
                             .sweeps = {{Sweep::Order::once, {}, {too_wide}}},
                             .finish = {kernel::Total{{0}, {1}}}},
                            *device);
      const std::unique_ptr<Array> array = device->allocate({.format = {.width = 4}});
      EXPECT_THAT([&] { program.run({}, [&](const Buffer&) -> Array& { return *array; }); },
                  Refuses<InternalError>("only within its buffers"));
    }
  }
}

TEST_F(OnGpus, WrongTuningIsNamed) {
  for (const auto& [setting, remedy] : {std::pair{"grahps=0", "did you mean 'graphs'"},
                                        {"in_flight=0", "from 1 to 32"},
                                        {"in_flight=8x", "'8x'"},
                                        {"lanes=96", "a power of two"},
                                        {"lanes", "from 32"}}) {
    const ScopedVariable tuning("SPIKETRACE_GPU_TUNING", setting);
    EXPECT_THAT([&] { open_device({gpus[0]}); },
                Refuses<ValueError>("SPIKETRACE_GPU_TUNING", remedy));
  }
}

TEST(Devices, OneThatIsMissingIsAnErrorThatSaysWhatToDo) {
  for (const DeviceInfo& device : list_devices()) {
    if (!device.available) {
      EXPECT_THAT([&] { open_device({device.name}); },
                  Refuses<ValueError>("is missing", device.description));
    } else if (device.name != "cpu") {
      EXPECT_THAT([&] { open_device({device.name + "99"}); },
                  Refuses<ValueError>("no device", device.name));
      EXPECT_THAT([&] { open_device({device.name, 5000}); }, Refuses<ValueError>("work-group"));
    }
  }
  EXPECT_THAT([] { open_device({"cude"}); }, Refuses<ValueError>("did you mean 'cuda'"));
}

TEST(ExecutionTraces, AddUpEveryFieldAndRefuseOverflow) {
  std::size_t fields = 0;
  for_each_trace_field([&](const char* name, auto field) {
    const bool is_peak = field == &ExecutionTrace::peak_bytes;
    ExecutionTrace a, b;
    a.*field = 2, b.*field = 3;
    EXPECT_EQ((a + b).*field, is_peak ? 3 : 5) << name;
    a.*field = std::numeric_limits<std::int64_t>::max();
    EXPECT_EQ(try_add(a, b).has_value(), is_peak) << name;

    ++fields;
  });
  EXPECT_THROW(ExecutionTrace{.launches = 1} + ExecutionTrace{.launches = INT64_MAX}, ValueError);
  EXPECT_EQ(fields * sizeof(std::int64_t), sizeof(ExecutionTrace));
}

}  // namespace
}  // namespace spiketrace::test

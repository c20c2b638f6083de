#include "spiketrace/io/dataset_reader.h"

#include <nanobind/stl/unique_ptr.h>

#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "bindings/data.h"
#include "bindings/event_batch.h"

namespace spiketrace::python {
namespace {

/// (inputs, targets, mask), or None at the end of the pass. A step has the shape `dims`.
std::optional<nb::tuple> next_batch(BatchSource& source, const Dims& dims) {
  std::optional<Batch> batch;
  std::optional<EventBatch> events;
  {
    const nb::gil_scoped_release release;
    batch = source.next();
    if (const auto* viewed = batch ? std::get_if<EventInput>(&batch->inputs) : nullptr) {
      events = {viewed->steps, dims};
      for (const auto& sample : viewed->samples)
        events->samples.emplace_back(sample.begin(), sample.end());
    }
  }
  if (!batch) return std::nullopt;
  const nb::object inputs =
      events ? nb::cast(std::move(*events)) : copied_or_none(std::get<TensorView>(batch->inputs));
  return nb::make_tuple(inputs, copied_or_none(batch->targets), copied_or_none(batch->mask));
}

/// The steps, samples, channels and values of all events, sample after sample.
nb::tuple columns_of(const EventBatch& batch) {
  std::vector<std::int32_t> steps, samples, channels;
  std::vector<float> values;
  for (std::size_t sample = 0; sample < batch.samples.size(); ++sample) {
    for (const auto [step, channel, value] : batch.samples[sample]) {
      steps.push_back(step);
      samples.push_back(static_cast<std::int32_t>(sample));
      channels.push_back(channel);
      values.push_back(value);
    }
  }
  return nb::make_tuple(to_numpy(steps), to_numpy(samples), to_numpy(channels), to_numpy(values));
}

}  // namespace

void bind_dataset_reader(nb::module_& module) {
  using Size = std::int64_t;
  const auto arg = nb::arg();
  nb::class_<EventBatch>(module, "EventBatch")
      .def("columns", columns_of)
      .def("shape", [](const EventBatch& self) {
        Dims shape{self.steps, std::ssize(self.samples)};
        shape.insert(shape.end(), self.dims.begin(), self.dims.end());
        return shape;
      });
  nb::class_<BatchOptions>(module, "BatchOptions")
      .def(
          "__init__",
          [](BatchOptions* self, Size size, bool shuffle, std::uint64_t seed,
             const std::optional<Dims>& samples, Size shift, double stretch, double jitter,
             double blend) {
            new (self) BatchOptions{size, shuffle, seed, samples, {shift, stretch, jitter, blend}};
          },
          arg, arg, arg, nb::arg().none(), arg, arg, arg, arg);
  nb::class_<BatchSource>(module, "BatchSource")
      .def("start", &BatchSource::start)
      .def("next", next_batch)
      .def("size", [](const BatchSource& self) { return self.size().value(); });
  nb::class_<DatasetReader>(module, "DatasetReader")
      .def(nb::init<const std::filesystem::path&, const DatasetOptions&>(),
           nb::call_guard<nb::gil_scoped_release>())
      .def("batches", &DatasetReader::batches)
      .def("lengths", [](const DatasetReader& self) { return to_numpy(self.lengths()); })
      .def("targets",
           [](const DatasetReader& self) {
             const std::optional<Tensor> targets = self.targets();
             return targets ? std::optional(to_numpy(*targets)) : std::nullopt;
           })
      .def("options", [](const DatasetReader& self) { return self.options(); })
      .def("roles", [](const DatasetReader& self) { return as_pairs(self.roles()); })
      .def("warnings", [](const DatasetReader& self) { return as_text(self.warnings()); });
}

}  // namespace spiketrace::python

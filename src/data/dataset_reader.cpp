// The public ways to a data set: as batches, and as one array.
#include "spiketrace/io/dataset_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/platform.h"
#include "base/text.h"
#include "data/batches.h"
#include "data/encoder.h"
#include "data/read_dataset.h"
#include "learn/port_set.h"

namespace spiketrace {
namespace {

/// It completes `options`, so that they read a test set alike.
data::Dataset read_for_user(const std::filesystem::path& path, DatasetOptions& options,
                            const data::Share& share) {
  if (!(options.binning.dt.value_or(1) > 0) || options.binning.steps.value_or(1) < 1)
    fail("dt is {} and steps {}; give positive numbers", options.binning.dt.value_or(1),
         options.binning.steps.value_or(1));
  const std::string labels_file = options.labels.value_or(path).string();
  auto [inputs, labels] = data::read_labelled(path, options, std::nullopt, share);
  options.labels.reset();
  if (!options.inputs) options.inputs = inputs.dims();
  inputs.require_model(*options.inputs);
  data::Targets targets{.file = labels_file, .are_given = false};
  if (labels)
    targets = data::Targets::from(labels_file, *labels, inputs.size(), inputs.longest(), {});
  return {std::move(inputs), std::move(targets)};
}

/// [samples, ...] or [samples, time, ...].
std::optional<Tensor> targets_by_sample(const data::Dataset& data) {
  const data::Targets& targets = data.targets;
  if (!targets.are_given) return std::nullopt;
  if (targets.kind == data::TargetKind::values) return targets.array;
  const std::int64_t samples = data.inputs.size();
  return targets.array.reshaped(targets.per_step ? Dims{samples, data.inputs.longest()}
                                                 : Dims{samples});
}

/// Of the values that one sample or step has for its target.
Dims dims_of_target(const data::Targets& targets) {
  const Dims& stored = targets.array.dims();
  return stored.size() > 2 ? Dims(stored.begin() + 2, stored.end()) : Dims{targets.width};
}

Tensor with_time_first(const Tensor& array) {
  TensorView view = array.view();
  std::swap(view.dims[0], view.dims[1]);
  std::swap(view.strides[0], view.strides[1]);
  return Tensor(view);
}

/// [time, samples, ...].
Tensor all_inputs(const data::Sequences& inputs, const Dims& step) {
  const DType dtype = inputs.dense ? inputs.dense->dtype : DType::float32;
  const std::int64_t channels = element_count(step);
  const double bytes = 1.0 * inputs.longest() * inputs.size() * channels * size_of(dtype);
  if (bytes > static_cast<double>(machine_bytes()))
    fail(
        "{} is {} samples of {} steps and {} channels, which as one array take {:.3g} GB, more "
        "than this machine's {}; read it in batches with DatasetReader",
        inputs.file, inputs.size(), inputs.longest(), channels, bytes / 1e9,
        format_bytes(machine_bytes()));
  Tensor array(dtype, prepend({inputs.longest(), inputs.size()}, step));
  for (std::int64_t index = 0; index < inputs.size(); ++index)
    data::copy_sample(inputs.sample(index), index, array);
  return array;
}

/// Batches that keep their data open.
class OwningBatches final : public BatchSource {
 public:
  OwningBatches(std::shared_ptr<const data::Dataset> data, data::Batches batches)
      : data_(std::move(data)), batches_(std::move(batches)) {}

  void start(std::int64_t epoch) override { batches_.start(epoch); }
  std::optional<Batch> next() override { return batches_.next(); }
  std::optional<std::int64_t> size() const override { return batches_.size(); }

 private:
  std::shared_ptr<const data::Dataset> data_;
  data::Batches batches_;
};

}  // namespace

struct DatasetReader::Impl {
  DatasetOptions options;
  data::Dataset data;
};

DatasetReader::DatasetReader(const std::filesystem::path& path, const DatasetOptions& options) {
  DatasetOptions found = options;
  data::Dataset data = read_for_user(path, found, {});
  impl_ = std::make_shared<Impl>(Impl{std::move(found), std::move(data)});
}

std::unique_ptr<BatchSource> DatasetReader::batches(const BatchOptions& options) const {
  const data::Dataset& data = impl_->data;
  const std::int64_t count = data.inputs.size();
  if (options.size < 1) fail("the batch size is {}; give 1 or more", options.size);
  if (!options.shuffle && options.augmentation != Augmentation{})
    fail("shift, stretch, jitter and blend are drawn with each epoch's order; turn shuffle on");
  data::Samples all(count);
  std::iota(all.begin(), all.end(), 0);
  data::Samples samples = options.samples.value_or(all);
  for (const std::int64_t sample : samples) {
    if (sample < 0 || sample >= count)
      fail("{} has no sample {}; give indices from 0 to {}", data.inputs.file, sample, count - 1);
  }
  data::BatchPlan plan{
      .size = std::min(options.size, std::max<std::int64_t>(std::ssize(samples), 1)),
      .keeps_order = true,
      .augmentation = options.augmentation};
  if (options.shuffle) plan.shuffle = Random(options.seed);
  return std::make_unique<OwningBatches>(
      std::shared_ptr<const data::Dataset>(impl_, &data),
      data::Batches(data, std::move(samples), *impl_->options.inputs, dims_of_target(data.targets),
                    plan));
}

const std::vector<std::int64_t>& DatasetReader::lengths() const {
  return impl_->data.inputs.lengths();
}

std::optional<Tensor> DatasetReader::targets() const {
  const std::optional<Tensor> shared = targets_by_sample(impl_->data);
  return shared ? std::optional(Tensor(shared->view())) : std::nullopt;
}

const DatasetOptions& DatasetReader::options() const { return impl_->options; }

std::vector<std::string> DatasetReader::warnings() const {
  return impl_->data.inputs.all_warnings();
}

const std::vector<ColumnRole>& DatasetReader::roles() const { return impl_->data.inputs.roles; }

Dataset load_dataset(const std::filesystem::path& path, const DatasetOptions& options) {
  Dataset arrays{.options = options};
  // A set that fits into memory as an array has no need of a temporary file on the way.
  const data::Share share{.memory = static_cast<std::size_t>(machine_bytes() / 2)};
  const data::Dataset data = read_for_user(path, arrays.options, share);
  arrays.inputs = all_inputs(data.inputs, *arrays.options.inputs);
  arrays.targets = targets_by_sample(data);
  if (data.targets.per_step) arrays.targets = with_time_first(*arrays.targets);
  arrays.lengths = data.inputs.lengths();
  arrays.warnings = data.inputs.all_warnings();
  arrays.roles = data.inputs.roles;
  return arrays;
}

Tensor encode(const TensorView& series, const Encoding& encoding) {
  if (series.dims.size() != 2 || element_count(series.dims) == 0)
    fail("the series has shape {}; give [time, channels]", to_string(series.dims));
  const std::vector<double> rows = Tensor(series).to_doubles();
  Encoding complete = encoding;
  data::ValueRange range(series.dims[1]);
  range.add(rows);
  range.complete(complete);
  const data::Sample sample = data::encode_rows(rows, series.dims[1], complete);
  Tensor spikes(DType::float32, {sample.steps, 1, sample.channels});
  data::copy_sample(sample, 0, spikes);
  return spikes.reshaped({sample.steps, sample.channels});
}

}  // namespace spiketrace

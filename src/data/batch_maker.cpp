#include "data/batch_maker.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.h"
#include "learn/port_set.h"

namespace spiketrace::data {
namespace {

/// Copies the rows of one sample, [steps, ...], to its place in a batch [steps, members, ...].
void copy_into_batch(const std::byte* rows, std::int64_t steps, std::int64_t member,
                     std::int64_t members, Tensor& batch) {
  const std::size_t row_bytes = batch.bytes().size() / steps / members;
  if (row_bytes == 0) return;
  for (std::int64_t step = 0; step < steps; ++step)
    std::memcpy(&batch.bytes()[(step * members + member) * row_bytes], rows + step * row_bytes,
                row_bytes);
}

}  // namespace

void copy_sample(const Sample& sample, std::int64_t member, Tensor& batch) {
  const std::int64_t members = batch.dims()[1];
  if (sample.values.size() > 0)
    return copy_into_batch(sample.values.bytes().data(), sample.steps, member, members, batch);
  const std::span<float> values = batch.values<float>();
  const std::int64_t channels = batch.size() / batch.dims()[0] / members;
  for (const auto& [step, channel, value] : sample.events)
    values[(step * members + member) * channels + channel] += value;
}

BatchMaker::BatchMaker(const Dataset& data, const Samples& units, Dims input_dims, Dims output_dims,
                       const BatchPlan& options)
    : data_(data),
      input_dims_(std::move(input_dims)),
      output_dims_(std::move(output_dims)),
      options_(options),
      augmenter_(options.augmentation, element_count(input_dims_)) {
  if (options.augmentation == Augmentation{}) return;
  if (data.inputs.dense)
    fail("{} is a dense array, and [augmentation] moves events; leave that table out",
         data.inputs.file);
  if (options.augmentation.moves_in_time() && data.targets.per_step)
    fail(
        "{} has a target for each step, which shift, stretch and blend would leave behind; set "
        "them to 0",
        data.targets.file);
  const auto long_axes = std::ranges::count_if(input_dims_, [](auto size) { return size > 1; });
  if (options.augmentation.jitter > 0 && long_axes > 1)
    fail("jitter moves events along one axis of channels, but model.inputs is {}; set it to 0",
         to_string(input_dims_));
  if (options.augmentation.blend == 0) return;
  if (!data.targets.are_given || data.targets.kind != TargetKind::labels ||
      data.targets.program_outputs)
    fail("blend joins samples of one class, and {} has {}; set it to 0", data.targets.file,
         data.targets.are_given ? "values" : "no labels");
  for (const std::int64_t sample : units)
    augmenter_.add_partner(sample, data.targets.array.values<std::int32_t>()[sample]);
}

HeldBatch BatchMaker::make(Members units, const Random& moves) const {
  std::int64_t steps = 0;
  for (const std::int64_t unit : units) steps = std::max(steps, length_of(unit));
  const auto edge = [&](std::int64_t share) { return std::ssize(units) * share / options_.shares; };
  const std::int64_t count = edge(options_.share + 1) - edge(options_.share);
  // With too few samples to go round, a process takes one and scores none of its steps.
  const Members own = units.subspan(edge(options_.share), std::max<std::int64_t>(count, 1));
  const Samples samples = samples_in(own);

  HeldBatch held;
  for (const std::int64_t sample : samples) held.lengths.push_back(data_.inputs.lengths()[sample]);
  if (data_.inputs.dense) {
    held.inputs = gather_arrays(samples, steps);
    held.batch.inputs = held.inputs.view();
  } else {
    for (const std::int64_t sample : samples) held.events.push_back(events_of(sample, moves));
    held.batch.inputs = EventInput{steps, {held.events.begin(), held.events.end()}};
  }
  if (data_.targets.are_given) {
    held.targets = gather_targets(own, steps);
    held.batch.targets = held.targets.view();
    held.batch.per_step = data_.targets.per_step;
  }
  held.mask = count > 0 ? make_mask(samples, steps, held.targets)
                        : Tensor(DType::boolean, {steps, std::ssize(samples)});
  if (std::ranges::count(held.mask.values<bool>(), false) > 0) held.batch.mask = held.mask.view();
  return held;
}

Samples BatchMaker::samples_in(Members units) const {
  const std::int64_t group = data_.targets.group.value_or(1);
  Samples samples;
  for (const std::int64_t unit : units) {
    for (std::int64_t member = 0; member < group; ++member)
      samples.push_back(unit * group + member);
  }
  return samples;
}

std::int64_t BatchMaker::length_of(std::int64_t unit) const {
  const std::int64_t group = data_.targets.group.value_or(1);
  return std::ranges::max(std::span(data_.inputs.lengths()).subspan(unit * group, group));
}

Tensor BatchMaker::gather_arrays(Members samples, std::int64_t steps) const {
  const std::int64_t count = std::ssize(samples);
  Tensor inputs(data_.inputs.dense->dtype, prepend({steps, count}, input_dims_));
  for (std::int64_t k = 0; k < count; ++k) copy_sample(data_.inputs.sample(samples[k]), k, inputs);
  return inputs;
}

std::vector<Event> BatchMaker::events_of(std::int64_t sample, const Random& moves) const {
  const auto as_stored = [&](std::int64_t index) { return data_.inputs.sample(index).events; };
  if (options_.augmentation == Augmentation{}) return as_stored(sample);
  return augmenter_.apply(as_stored, sample, data_.inputs.lengths()[sample], moves.fork(sample));
}

Tensor BatchMaker::gather_targets(Members units, std::int64_t steps) const {
  const Targets& all = data_.targets;
  const std::int64_t count = std::ssize(units);
  Dims one = all.kind == TargetKind::values ? output_dims_ : Dims{};
  if (all.group) one = {all.array.dims()[1]};
  Tensor targets(all.array.dtype(), prepend(all.per_step ? Dims{steps, count} : Dims{count}, one));
  const std::span<const std::byte> stored = all.array.bytes();
  for (std::int64_t k = 0; k < count; ++k) {
    const std::byte* rows = stored.data() + stored.size() / all.array.dims()[0] * units[k];
    copy_into_batch(rows, all.per_step ? steps : 1, k, count, targets);
  }
  return targets;
}

Tensor BatchMaker::make_mask(Members samples, std::int64_t steps, const Tensor& targets) const {
  const std::int64_t count = std::ssize(samples);
  Tensor array(DType::boolean, {steps, count});
  const std::span<bool> mask = array.values<bool>();
  const Targets& all = data_.targets;
  const bool has_labels = all.are_given && all.kind == TargetKind::labels && !all.group;
  const auto labels = has_labels ? targets.values<std::int32_t>() : std::span<const std::int32_t>();
  const std::int64_t label_stride = all.per_step ? count : 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t length = data_.inputs.lengths()[samples[i]];
    const std::int64_t first = length - std::min(options_.last.value_or(length), length);
    for (std::int64_t step = first; step < length; ++step) {
      mask[step * count + i] = !has_labels || labels[step * label_stride + i] != kNoLabel;
    }
  }
  return array;
}

}  // namespace spiketrace::data

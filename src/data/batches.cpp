#include "data/batches.h"
#include "base/fail.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace spiketrace::data {
namespace {

Dims prepend(Dims leading, const Dims& rest) {
  leading.insert(leading.end(), rest.begin(), rest.end());
  return leading;
}

/// Fills `to` [steps, members, ...] from the first steps of `from` [samples, stored_steps, ...].
void gather(const Tensor& from, std::int64_t stored_steps, std::span<const std::int64_t> members,
            std::int64_t steps, Tensor& to) {
  const std::size_t row_bytes = from.bytes().size() / from.dims()[0] / stored_steps;
  if (row_bytes == 0) return;
  std::byte* row = to.bytes().data();
  for (std::int64_t step = 0; step < steps; ++step) {
    for (const std::int64_t sample : members) {
      std::memcpy(row, &from.bytes()[(sample * stored_steps + step) * row_bytes], row_bytes);
      row += row_bytes;
    }
  }
}

}  // namespace

Split split_samples(std::int64_t count, double fraction, Random random) {
  const Samples order = random.permutation(count);
  const auto cut =
      order.begin() + std::min<std::int64_t>(std::llround(fraction * count), count - 1);
  return {.training = {cut, order.end()}, .validation = {order.begin(), cut}};
}

Batches::Batches(const Dataset& data, Samples samples, Dims input_dims, Dims output_dims,
                 const BatchOptions& options)
    : data_(data),
      samples_(std::move(samples)),
      input_dims_(std::move(input_dims)),
      output_dims_(std::move(output_dims)),
      options_(options),
      augmenter_(options.augmentation, element_count(input_dims_)) {
  options_.size = std::max<std::int64_t>(options.size / data.targets.group.value_or(1), 1);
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
  if (data.targets.kind != TargetKind::labels || data.targets.program_outputs)
    fail("blend joins samples of one class, and {} has values; set it to 0", data.targets.file);
  for (const std::int64_t sample : samples_)
    augmenter_.add_partner(sample, data.targets.array.values<std::int32_t>()[sample]);
}

std::optional<std::int64_t> Batches::size() const {
  return (std::ssize(samples_) + options_.size - 1) / options_.size;
}

void Batches::start(std::int64_t epoch) {
  const std::int64_t count = std::ssize(samples_);
  const auto sort_runs = [&](std::int64_t run) {
    for (std::int64_t first = 0; first < count; first += run) {
      std::ranges::stable_sort(std::span(order_).subspan(first, std::min(run, count - first)), {},
                               [&](std::int64_t unit) { return length_of(unit); });
    }
  };
  if (!options_.shuffle) {
    order_ = samples_;
    sort_runs(count);
    pending_.resize(*size());
    std::iota(pending_.rbegin(), pending_.rend(), 0);
    return;
  }
  Random random = options_.shuffle->fork(epoch);
  moves_ = random.fork(0);
  order_ = random.permutation(count);
  for (std::int64_t& index : order_) index = samples_[index];
  if (options_.bucket > 1) sort_runs(options_.bucket * options_.size);
  pending_ = random.permutation(*size());
}

std::optional<Batch> Batches::next() {
  if (pending_.empty()) return std::nullopt;
  const std::int64_t first = pending_.back() * options_.size;
  pending_.pop_back();
  const Members members =
      Members(order_).subspan(first, std::min(options_.size, std::ssize(order_) - first));
  std::int64_t steps = 0;
  for (const std::int64_t unit : members) steps = std::max(steps, length_of(unit));
  const auto edge = [&](std::int64_t share) {
    return std::ssize(members) * share / options_.shares;
  };
  const std::int64_t count = edge(options_.share + 1) - edge(options_.share);
  // With too few samples to go round, a process takes one and scores none of its steps.
  const Members own = members.subspan(edge(options_.share), std::max<std::int64_t>(count, 1));
  const Samples samples = samples_in(own);
  lengths_.clear();
  for (const std::int64_t sample : samples) lengths_.push_back(data_.inputs.lengths[sample]);
  Batch batch{.inputs = gather_inputs(samples, steps),
              .targets = gather_targets(own, steps),
              .mask = make_mask(samples, steps),
              .per_step = data_.targets.per_step};
  if (count == 0) batch.mask = mask_ = Tensor(DType::boolean, {steps, std::ssize(samples)});
  return batch;
}

Samples Batches::samples_in(Members units) const {
  const std::int64_t group = data_.targets.group.value_or(1);
  Samples samples;
  for (const std::int64_t unit : units) {
    for (std::int64_t member = 0; member < group; ++member)
      samples.push_back(unit * group + member);
  }
  return samples;
}

std::int64_t Batches::length_of(std::int64_t unit) const {
  const std::int64_t group = data_.targets.group.value_or(1);
  return std::ranges::max(std::span(data_.inputs.lengths).subspan(unit * group, group));
}

Input Batches::gather_inputs(Members members, std::int64_t steps) {
  if (const std::optional<Tensor>& dense = data_.inputs.dense) {
    inputs_ = Tensor(dense->dtype(), prepend({steps, std::ssize(members)}, input_dims_));
    gather(*dense, dense->dims()[1], members, steps, inputs_);
    return inputs_.view();
  }
  EventInput events{.steps = steps};
  augmented_.clear();
  for (const std::int64_t sample : members) {
    std::span<const Event> own = data_.inputs.events[sample];
    if (options_.augmentation != Augmentation{}) {
      own = augmented_.emplace_back(augmenter_.apply(
          data_.inputs.events, sample, data_.inputs.lengths[sample], moves_.fork(sample)));
    }
    events.samples.push_back(own);
  }
  return events;
}

TensorView Batches::gather_targets(Members members, std::int64_t steps) {
  const Targets& all = data_.targets;
  Dims one = all.kind == TargetKind::values ? output_dims_ : Dims{};
  if (all.group) one = {all.array.dims()[1]};
  const Dims per_sample = prepend({std::ssize(members)}, one);
  if (all.per_step) {
    targets_ = Tensor(all.array.dtype(), prepend({steps}, per_sample));
    gather(all.array, all.array.dims()[1], members, steps, targets_);
  } else {
    targets_ = Tensor(all.array.dtype(), per_sample);
    gather(all.array, 1, members, 1, targets_);
  }
  return targets_;
}

std::optional<TensorView> Batches::make_mask(Members members, std::int64_t steps) {
  const std::int64_t count = std::ssize(members);
  mask_ = Tensor(DType::boolean, {steps, count});
  const std::span<bool> mask = mask_.values<bool>();
  const bool has_labels = data_.targets.kind == TargetKind::labels && !data_.targets.group;
  const auto labels = has_labels ? targets_.values<std::int32_t>() : std::span<std::int32_t>();
  const std::int64_t label_stride = data_.targets.per_step ? count : 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t length = data_.inputs.lengths[members[i]];
    const std::int64_t first = length - std::min(options_.last.value_or(length), length);
    for (std::int64_t step = first; step < length; ++step) {
      mask[step * count + i] = !has_labels || labels[step * label_stride + i] != kNoLabel;
    }
  }
  if (std::ranges::find(mask, false) == mask.end()) return std::nullopt;
  return mask_.view();
}

}  // namespace spiketrace::data

#include "learn/backlog.h"

#include <algorithm>
#include <cstring>

#include "base/copy_bytes.h"
#include "learn/sequence_view.h"

namespace spiketrace {
namespace {

const std::string kSavedBacklog = "stream.pending.";

/// The columns of the saved "flags".
enum Flag : std::uint8_t { kIsReady, kHasTarget, kIsTraining, kIsBinary, kEndsBlock, kFlags };

/// One step of an array whose axis 0 is time.
TensorView step_of(const Tensor& steps, std::int64_t k) {
  TensorView view = steps_of(steps.view(), {k, 1});
  view.dims.erase(view.dims.begin());
  view.strides.erase(view.strides.begin());
  return view;
}

}  // namespace

StepData& Backlog::prepare() {
  if (size_ == std::ssize(ring_)) {
    std::ranges::rotate(ring_, ring_.begin() + first_);
    first_ = 0;
    ring_.emplace_back();
  }
  StepData& step = (*this)[size_];
  step.target.clear();
  step.ends_block = false;
  step.restarted.clear();
  return step;
}

void Backlog::drop(std::int64_t count) {
  size_ -= count;
  ready_ -= count;
  // An empty ring starts again at the place that is still in the cache.
  first_ = size_ == 0 ? 0 : (first_ + count) % std::ssize(ring_);
}

const Step* Backlog::step_of_targets() const {
  for (std::int64_t k = ready_ - 1; k >= 0; --k) {
    if (const Step* const step = (*this)[k].target.step()) return step;
  }
  return nullptr;
}

void Backlog::save(NamedTensors& arrays, const Step& model, DType dtype) const {
  if (empty()) return;
  const auto add = [&](const char* name, DType type, const Dims& dims) {
    return (arrays[kSavedBacklog + name] = Tensor(type, prepend({size_}, dims)));
  };
  const std::int64_t samples = (*this)[0].input.samples();
  const std::int64_t state_bytes = std::ssize((*this)[0].states.values);
  const std::int64_t input_bytes = element_count(model.input.dims) * size_of(dtype);
  const Step* const scored = step_of_targets();
  const Dims target_dims = scored == nullptr ? Dims{0} : scored->loss->target_dims;
  const std::int64_t target_width = element_count(target_dims);

  Tensor inputs = add("inputs", dtype, prepend({samples}, model.input.dims));
  Tensor targets = add("targets", DType::float64, prepend({samples}, target_dims));
  Tensor weights = add("weights", DType::float64, {samples});
  Tensor states = add("states", dtype, {state_bytes / static_cast<std::int64_t>(size_of(dtype))});
  Tensor restarted = add("restarted", DType::uint8, {samples});
  Tensor noise = add("noise", DType::uint64, {2});
  Tensor flags = add("flags", DType::uint8, {kFlags});
  for (std::int64_t k = 0; k < size_; ++k) {
    const StepData& step = (*this)[k];
    step.input.write_reals({inputs.bytes().data(), input_bytes, samples * input_bytes}, k);
    for (std::int64_t b = 0; b < samples; ++b) {
      const std::int64_t row = k * samples + b;
      weights.values<double>()[row] = step.target.weight_of(b);
      if (step.target.weight_of(b) == 0) continue;
      std::copy_n(step.target.values_of(b), target_width,
                  &targets.values<double>()[row * target_width]);
    }
    copy_bytes(step.states.values, states.bytes().data() + k * state_bytes);
    for (const std::int64_t b : step.restarted)
      restarted.values<std::uint8_t>()[k * samples + b] = 1;
    noise.values<std::uint64_t>()[2 * k] = step.noise.seed();
    noise.values<std::uint64_t>()[2 * k + 1] = step.noise.steps();
    const std::array<bool, kFlags> own{k < ready_, step.target.step() != nullptr, step.is_training,
                                       step.states.is_binary, step.ends_block};
    std::ranges::copy(own, &flags.values<std::uint8_t>()[k * kFlags]);
  }
}

void Backlog::restore(const NamedTensors& arrays, const Step& model, Stream& stream, DType dtype) {
  const auto first = arrays.lower_bound(kSavedBacklog);
  if (first == arrays.end() || !first->first.starts_with(kSavedBacklog)) return;
  const std::int64_t count = first->second.dims().empty() ? 0 : first->second.dims()[0];
  // A model with no states has nothing else to show its batch size.
  const auto mask = arrays.find(kSavedBacklog + "weights");
  if (model.states.empty() && mask != arrays.end() && mask->second.dims().size() == 2 &&
      count > 0 && mask->second.size() > 0)
    stream.go_on(mask->second.dims()[1]);
  const std::int64_t samples = stream.samples();
  const auto saved = [&](const char* name, DType type, const Dims& dims) {
    const auto found = arrays.find(kSavedBacklog + name);
    const Dims wanted = prepend({count}, dims);
    if (samples == 0 || found == arrays.end() || found->second.dims() != wanted) {
      fail("the saved stream lacks '{}' in the shape {}; use another copy", kSavedBacklog + name,
           to_string(wanted));
    }
    return Tensor(found->second, type);
  };
  const Tensor inputs = saved("inputs", dtype, prepend({samples}, model.input.dims));
  const Tensor weights = saved("weights", DType::float64, {samples});
  const Tensor states = saved("states", dtype, {stream.record_size()});
  const Tensor restarted = saved("restarted", DType::uint8, {samples});
  const Tensor noise = saved("noise", DType::uint64, {2});
  const Tensor flags = saved("flags", DType::uint8, {kFlags});
  std::optional<Tensor> targets;

  for (std::int64_t k = 0; k < count; ++k) {
    const auto has = [&](Flag flag) {
      return flags.values<std::uint8_t>()[k * kFlags + flag] != 0;
    };
    StepData& step = prepare();
    step.input.read(step_of(inputs, k), dtype);
    if (has(kHasTarget)) {
      if (!model.loss) fail("the saved stream has targets, and no loss; use another copy");
      if (!targets)
        targets = saved("targets", DType::float64, prepend({samples}, model.loss->target_dims));
      step.target.read(model, step_of(*targets, k), step_of(weights, k));
    }
    const std::size_t state_bytes = stream.record_size() * size_of(dtype);
    const std::span<const std::byte> own = states.bytes().subspan(k * state_bytes, state_bytes);
    step.states = {{own.begin(), own.end()}, has(kIsBinary)};
    step.noise =
        NoiseFeed(noise.values<std::uint64_t>()[2 * k], noise.values<std::uint64_t>()[2 * k + 1]);
    step.is_training = has(kIsTraining);
    for (std::int64_t b = 0; b < samples; ++b) {
      if (restarted.values<std::uint8_t>()[k * samples + b] != 0) step.restarted.push_back(b);
    }
    step.ends_block = has(kEndsBlock);
    push();
    if (has(kIsReady) || has(kHasTarget)) make_ready(size_);
  }
}

}  // namespace spiketrace

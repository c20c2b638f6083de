#include "data/targets.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "base/fail.h"

namespace spiketrace::data {
namespace {

bool is_whole(double number) { return number == std::floor(number); }

/// Such as "sample 3, step 70".
std::string place_of(const Targets& targets, std::int64_t index) {
  const std::int64_t target = index / targets.width;
  if (!targets.per_step) return fmt::format("sample {}", target);
  const std::int64_t steps = targets.array.dims()[1];
  return fmt::format("sample {}, step {}", target / steps, target % steps);
}

void read_labels(Targets& targets, std::span<const double> numbers, std::int64_t steps) {
  const Dims dims = targets.array.dims();
  const std::int64_t per_sample = targets.array.size() / dims[0];
  targets.per_step = per_sample > 1;
  if (targets.per_step && (dims[1] != steps || per_sample != steps)) {
    fail(
        "{} has the shape {}, but class labels are [{}], or [{}, {}] with one for each step. Turn "
        "one-hot labels into indices with argmax; for other targets, use the loss squared_error",
        targets.file, to_string(dims), dims[0], dims[0], steps);
  }
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (!is_whole(numbers[i]) || numbers[i] < kNoLabel ||
        numbers[i] >= std::numeric_limits<std::int32_t>::max()) {
      fail("{}: {} has the label {}, which is out of range; classes count from 0, and -1 is none",
           targets.file, place_of(targets, i), numbers[i]);
    }
  }
  if (std::ranges::max(numbers) == kNoLabel) {
    fail("{}: every label is -1, which means none; label some samples", targets.file);
  }
  targets.array = Tensor(targets.array, DType::int32);
}

void read_values(Targets& targets, std::span<const double> numbers, std::int64_t steps) {
  const Dims dims = targets.array.dims();
  if (dims.size() == 2 && dims[1] == steps && steps > 1) {
    fail(
        "{0} has the shape {1}, which could hold a value for each step or {3} for each sample; "
        "save it as [{2}, {3}, 1] or as [{2}, 1, {3}]",
        targets.file, to_string(dims), dims[0], steps);
  }
  targets.per_step = dims.size() > 2 && dims[1] > 1;
  if (targets.per_step && dims[1] != steps) {
    fail("{} has the shape {}, with targets for {} steps, but the inputs have {}; make them equal",
         targets.file, to_string(dims), dims[1], steps);
  }
  targets.width = targets.array.size() / dims[0] / (targets.per_step ? steps : 1);
  const auto bad = std::ranges::find_if(numbers, [](double x) { return !std::isfinite(x); });
  if (bad != numbers.end()) {
    fail("{}: {} has the target {}; replace it with a finite number", targets.file,
         place_of(targets, bad - numbers.begin()), *bad);
  }
  if (!is_float(targets.array.dtype())) targets.array = Tensor(targets.array, DType::float64);
}

}  // namespace

Targets Targets::from(std::string file, const Tensor& stored, std::int64_t samples,
                      std::int64_t steps, std::optional<TargetKind> wanted) {
  if (stored.dims().empty() || stored.dims()[0] != samples || stored.size() == 0) {
    fail("{} has the shape {}, but the inputs have {} samples; give one row for each", file,
         to_string(stored.dims()), samples);
  }
  const std::vector<double> numbers = stored.to_doubles();
  const bool like_labels = (stored.dims().size() <= 2 || !is_float(stored.dtype())) &&
                           std::ranges::all_of(numbers, is_whole);
  Targets targets{.file = std::move(file),
                  .kind = wanted.value_or(like_labels ? TargetKind::labels : TargetKind::values),
                  .array = stored};
  (targets.kind == TargetKind::labels ? read_labels : read_values)(targets, numbers, steps);
  return targets;
}

std::int64_t Targets::outputs_needed() const {
  if (program_outputs) return *program_outputs;
  if (kind == TargetKind::values) return width;
  const auto labels = array.values<std::int32_t>();
  const auto highest = std::ranges::max_element(labels);
  std::set<std::int32_t> used(labels.begin(), labels.end());
  used.erase(kNoLabel);
  if (*highest >= 2 * std::ssize(used)) {
    fail(
        "{}: {} has the label {}, which looks out of range, as only {} classes occur; number them "
        "from 0, or give the last layer's size in a config",
        file, place_of(*this, highest - labels.begin()), *highest, used.size());
  }
  return std::max(*highest + 1, 2);
}

void Targets::require_outputs(const Dims& output_dims) const {
  if (program_outputs) return;  // The learner has checked.
  if (kind == TargetKind::values) {
    if (element_count(output_dims) == width) return;
    fail(
        "{} has the shape {}, so each target has {} values, but the model's output has the shape "
        "{}; make them equal, or for class labels use the loss cross_entropy",
        file, to_string(array.dims()), width, to_string(output_dims));
  }
  if (output_dims.size() != 1) {
    fail("{} holds class labels, but the model's output has the shape {}; it needs one axis", file,
         to_string(output_dims));
  }
  const auto labels = array.values<std::int32_t>();
  const auto bad = std::ranges::find_if(labels, [&](auto y) { return y >= output_dims[0]; });
  if (bad != labels.end()) {
    fail(
        "{}: {} has the label {}, which is out of range for a model with {} outputs; use labels "
        "from 0 to {}, or a larger last layer",
        file, place_of(*this, bad - labels.begin()), *bad, output_dims[0], output_dims[0] - 1);
  }
}

}  // namespace spiketrace::data

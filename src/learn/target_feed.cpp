#include "learn/target_feed.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/dispatch.h"
#include "compiler/block_task.h"

namespace spiketrace {
namespace {

/// Fills a port with `value(row, entry)`, where rows count through samples and then steps.
template <class Function>
void fill(PortSet& ports, const std::string& name, const Dims& dims, Function&& value) {
  const std::int64_t steps = dims[0], samples = dims[1], width = dims[2];
  ports.obtain_reals(name, width, samples, steps).write([&](const HostRows& rows) {
    with_real_type(ports.dtype(), [&]<class T>(T) {
      share_samples(ports.device(), samples, steps, [&](std::int64_t b) {
        for (std::int64_t t = 0; t < steps; ++t) {
          T* row = rows.row<T>(b, t);
          for (std::int64_t i = 0; i < width; ++i)
            row[i] = static_cast<T>(value(t * samples + b, i));
        }
      });
    });
  });
}

}  // namespace

void check_target(std::span<const double> target, double weight, std::int64_t classes,
                  std::int64_t step, std::int64_t sample) {
  const auto place = [&] { return fmt::format("at step {}, sample {}", step, sample); };
  if (!(std::isfinite(weight) && weight >= 0))
    fail("the mask is {} {}; give finite weights of 0 or more", weight, place());
  if (weight == 0) return;
  for (const double value : target) {
    if (classes > 0 &&
        !(value >= 0 && value < classes && value == static_cast<std::int64_t>(value))) {
      fail(
          "the label {} {} is out of range; the output has {} classes, so give whole numbers from "
          "0 to {}, or mask that step",
          value, place(), classes, classes - 1);
    }
    if (!std::isfinite(value))
      fail("the target is {} {}; give a finite number, or mask that step", value, place());
  }
}

void require_finite_loss(double loss, std::int64_t step, std::int64_t sample) {
  if (std::isfinite(loss)) return;
  fail<DivergenceError>(
      "the loss is {} at step {}, sample {}. Lower the learning rate, clip the gradient, or scale "
      "the inputs down",
      std::isnan(loss) ? "NaN" : "infinite", step, sample);
}

TargetFeed::TargetFeed(const StepLoss& loss, TensorView targets, std::optional<TensorView> mask,
                       const std::function<void()>& poll)
    : targets_(std::move(targets)),
      mask_(std::move(mask)),
      samples_(targets_.dims[1]),
      width_(element_count(loss.target_dims)) {
  const std::int64_t steps = targets_.dims[0];
  if (mask_) require_strides(*mask_, "the mask");
  if (mask_ && mask_->dims != Dims{steps, samples_}) {
    fail("the mask has shape {}; give one weight for each step and sample, [{}, {}]",
         to_string(mask_->dims), steps, samples_);
  }
  if (!mask_ && targets_.strides[0] == 0 && steps > 0) {
    total_weight_ = static_cast<double>(steps) * load({0, 1});
    check_loaded(loss.classes);
    return;
  }
  constexpr std::int64_t kStepsAtOnce = 256;
  for (std::int64_t first = 0; first < steps; first += kStepsAtOnce) {
    if (poll && first > 0) poll();
    total_weight_ += load({first, std::min(kStepsAtOnce, steps - first)});
    check_loaded(loss.classes);
  }
}

double TargetFeed::load(StepRange range) {
  if (loaded_ != range) {
    loaded_ = range;
    values_.resize(range.count * samples_ * width_);
    convert(steps_of(targets_, range), DType::float64, values_.data());
    weights_.assign(range.count * samples_, 1);
    if (mask_) convert(steps_of(*mask_, range), DType::float64, weights_.data());
  }
  return std::reduce(weights_.begin(), weights_.end());
}

void TargetFeed::check_loaded(std::int64_t classes) const {
  for (std::int64_t row = 0; row < std::ssize(weights_); ++row) {
    check_target(std::span(values_).subspan(row * width_, width_), weights_[row], classes,
                 loaded_->first + row / samples_, row % samples_);
  }
}

double TargetFeed::stage(StepRange range, double scale, PortSet& ports) {
  const double weight = load(range);
  fill(ports, ports::kWeight, {range.count, samples_, 1},
       [&](auto row, auto) { return scale * weights_[row]; });
  fill(ports, ports::kTarget, {range.count, samples_, width_},
       [&](auto row, auto i) { return weights_[row] == 0 ? 0 : values_[row * width_ + i]; });
  return weight;
}

double TargetFeed::collect(const PortSet& ports) const {
  double sum = 0;
  ports.at(ports::kLoss).read([&](const HostRows& rows) {
    with_real_type(ports.dtype(), [&]<class T>(T) {
      const auto weighted_loss = [&](std::int64_t b, std::int64_t t) {
        const double weight = weights_[t * samples_ + b];
        return weight == 0 ? 0 : weight * *rows.row<T>(b, t);
      };
      std::vector<double> of_sample(samples_);
      share_samples(ports.device(), samples_, loaded_->count, [&](std::int64_t b) {
        double own = 0;
        for (std::int64_t t = 0; t < loaded_->count; ++t) own += weighted_loss(b, t);
        of_sample[b] = own;
      });
      sum = std::accumulate(of_sample.begin(), of_sample.end(), 0.0);

      for (std::int64_t row = 0; !std::isfinite(sum) && row < std::ssize(weights_); ++row) {
        require_finite_loss(weighted_loss(row % samples_, row / samples_),
                            loaded_->first + row / samples_, row % samples_);
      }
    });
  });
  return sum;
}

void require_output_gradient(const TensorView& gradient, const Dims& wanted) {
  require_strides(gradient, "the output's gradient");
  if (gradient.dims == wanted) return;
  fail("the output's gradient has shape {}; give the output's shape, {}", to_string(gradient.dims),
       to_string(wanted));
}

void refuse_output_gradient() {
  fail("the gradient given for the output is not finite; replace its NaN and infinite entries");
}

void require_finite_output_gradient(const Tensor& gradient) {
  if (!is_finite(gradient)) refuse_output_gradient();
}

void stage_output_gradient(const TensorView& gradient, StepRange range, PortSet& ports) {
  const Tensor block(steps_of(gradient, range), DType::float64);
  const std::span<const double> values = block.values<double>();
  const std::int64_t samples = gradient.dims[1];
  const std::int64_t width = block.size() / (range.count * samples);
  require_finite_output_gradient(block);
  fill(ports, ports::kOutputGradient, {range.count, samples, width},
       [&](auto row, auto i) { return values[row * width + i]; });
}

void PenaltyWeights::stage(const Step& model, StepRange range, std::int64_t samples,
                           PortSet& ports) const {
  if (model.penalty < 0) return;
  std::vector<double> weights(range.count * samples, 1);
  if (mask) convert(steps_of(*mask, range), DType::float64, weights.data());
  fill(ports, ports::kWeight, {range.count, samples, 1},
       [&](auto row, auto) { return scale * weights[row]; });
}

}  // namespace spiketrace

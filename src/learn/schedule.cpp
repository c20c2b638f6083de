#include "spiketrace/learn/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/text.h"
#include "learn/schedule_names.h"

namespace spiketrace {
namespace {

void validate(const Schedule& schedule) {
  if (std::isnan(schedule.final_scale) || schedule.final_scale < 0 || schedule.final_scale > 1) {
    fail("a schedule's final_scale is {}; it must be from 0 to 1", schedule.final_scale);
  }
  if (std::isnan(schedule.factor) || schedule.factor <= 0 || schedule.factor > 1) {
    fail("a schedule's factor is {}; it must be above 0 and at most 1", schedule.factor);
  }
  if (!(schedule.period > 0)) {
    fail("a schedule's period is {}; it must be a positive number of epochs", schedule.period);
  }
  if (schedule.warmup < 0) {
    fail("a schedule's warmup is {}; it must be a number of batches, or 0", schedule.warmup);
  }
  if (!(schedule.peak > 0 && schedule.peak < 1)) {
    fail("a schedule's peak is {}; it must be above 0 and below 1", schedule.peak);
  }
  if (schedule.name == "piecewise" ? schedule.scales.size() < 2 : !schedule.scales.empty()) {
    fail("the schedule {} has {} scales; piecewise takes two or more, and the others none",
         schedule.name, schedule.scales.size());
  }
  for (const double scale : schedule.scales) {
    if (!(std::isfinite(scale) && scale >= 0))
      fail("a schedule has the scale {}; each must be 0 or more", scale);
  }
  if (schedule.function && schedule.name != "constant")
    fail("a schedule has a function and the name {}; give one of them", schedule.name);
}

/// From `first` to `last`, as `share` goes from 0 to 1.
double by_cosine(double first, double last, double share) {
  return std::lerp(last, first, (1 + std::cos(std::numbers::pi * share)) / 2);
}

double one_cycle(const Schedule& schedule, double done) {
  constexpr double kStart = 1.0 / 25;
  if (done < schedule.peak) return by_cosine(kStart, 1, done / schedule.peak);
  return by_cosine(1, schedule.final_scale, (done - schedule.peak) / (1 - schedule.peak));
}

double piecewise(const std::vector<double>& scales, double done) {
  const double position = std::max(done, 0.0) * (std::ssize(scales) - 1);
  const auto piece = std::min(static_cast<std::size_t>(position), scales.size() - 2);
  return std::lerp(scales[piece], scales[piece + 1], position - piece);
}

double from_function(const Schedule& schedule, double done) {
  const double scale = schedule.function(done);
  if (!(std::isfinite(scale) && scale >= 0))
    fail("the schedule's function gives {} at {}; it must give 0 or more", scale, done);
  return scale;
}

double decay(const Schedule& schedule, double epoch, std::int64_t epochs) {
  const double done = std::min(epoch / std::max<double>(epochs, 1), 1.0);
  const std::string& name = schedule.name;
  if (schedule.function) return from_function(schedule, done);
  if (name == "constant") return 1;
  if (name == "cosine") return by_cosine(1, schedule.final_scale, done);
  if (name == "one_cycle") return one_cycle(schedule, done);
  if (name == "piecewise") return piecewise(schedule.scales, done);
  if (name == "linear") return std::lerp(1, schedule.final_scale, done);
  if (name == "exponential") return std::pow(schedule.factor, epoch / schedule.period);
  if (name == "step") return std::pow(schedule.factor, std::floor(epoch / schedule.period));
  fail("unknown schedule '{}'; {}", name, suggest(name, schedule_names()));
}

}  // namespace

std::vector<std::string> schedule_names() {
  return {"constant", "cosine", "linear", "exponential", "step", "one_cycle", "piecewise"};
}

double Schedule::scale(double epoch, std::int64_t epochs, std::int64_t batches) const {
  validate(*this);
  const double ramp = batches < warmup ? static_cast<double>(batches + 1) / warmup : 1;
  return ramp * decay(*this, epoch, epochs);
}

}  // namespace spiketrace

#include "spiketrace/learn/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/text.h"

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
}

double decay(const Schedule& schedule, double epoch, std::int64_t epochs) {
  const double done = std::min(epoch / std::max<double>(epochs, 1), 1.0);
  const std::string& name = schedule.name;
  if (name == "constant") return 1;
  if (name == "cosine") {
    return std::lerp(schedule.final_scale, 1, (1 + std::cos(std::numbers::pi * done)) / 2);
  }
  if (name == "linear") return std::lerp(1, schedule.final_scale, done);
  if (name == "exponential") return std::pow(schedule.factor, epoch / schedule.period);
  if (name == "step") return std::pow(schedule.factor, std::floor(epoch / schedule.period));
  fail("unknown schedule '{}'; {}", name,
       suggest(name, {"constant", "cosine", "linear", "exponential", "step"}));
}

}  // namespace

double Schedule::scale(double epoch, std::int64_t epochs, std::int64_t batches) const {
  validate(*this);
  const double ramp = batches < warmup ? static_cast<double>(batches + 1) / warmup : 1;
  return ramp * decay(*this, epoch, epochs);
}

}  // namespace spiketrace

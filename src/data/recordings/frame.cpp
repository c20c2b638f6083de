#include "data/recordings/frame.h"

#include <algorithm>
#include <string>

#include "base/fail.h"
#include "data/binning.h"

namespace spiketrace::data {
namespace {

std::string layout_taken(const Dims& inputs) {
  if (inputs.size() == 2 || (inputs.size() == 3 && (inputs[0] == 1 || inputs[2] == 1))) return "yx";
  return inputs.size() == 3 && inputs[0] == 2 && inputs[2] != 2 ? "pyx" : "yxp";
}

}  // namespace

Frame::Frame(const Binning& binning, Sensor found, bool has_one_axis,
             const std::optional<Dims>& inputs)
    : binning_(binning), sensor_(found) {
  const std::int64_t factor = binning.downsample;
  const Dims taken = inputs.value_or(Dims{});
  const std::string layout = binning.layout.value_or(layout_taken(taken));
  if (factor < 1 || factor > kMaxChannels || (layout != "yxp" && layout != "pyx" && layout != "yx"))
    fail(
        "the binning has the downsample {} and the layout '{}'; give 1 or more, and yxp, pyx or yx",
        factor, layout);
  if (binning.sensor && (binning.sensor->size() != 2 || std::ranges::min(*binning.sensor) < 1))
    fail("the sensor is {}; give its width and height", to_string(*binning.sensor));
  if (binning.sensor) {
    sensor_ = {(*binning.sensor)[0], (*binning.sensor)[1]};
  } else if (!binning.crop && has_one_axis && inputs) {
    sensor_.width = element_count(taken) * factor;
  } else if (!binning.crop && (taken.size() == 2 || taken.size() == 3)) {
    const std::size_t rows =
        layout == "pyx" || (taken.size() == 3 && taken[0] == 1) ? taken.size() - 2 : 0;
    sensor_ = {taken[rows + 1] * factor, taken[rows] * factor};
  }
  crop_ = binning.crop.value_or(Dims{0, 0, sensor_.width, sensor_.height});
  if (crop_.size() != 4 || std::ranges::min(crop_) < 0 || std::ranges::max(crop_) > kMaxElements ||
      std::min(crop_[2], crop_[3]) < 1)
    fail("the crop is {}; give its left, top, width and height", to_string(crop_));
  const std::int64_t width = (crop_[2] + factor - 1) / factor,
                     height = (crop_[3] + factor - 1) / factor;
  if (has_one_axis) {
    dims_ = {width};
  } else {
    dims_ = layout == "pyx" ? Dims{2, height, width} : Dims{height, width, layout == "yx" ? 1 : 2};
    x_stride_ = layout == "yxp" ? 2 : 1;
    y_stride_ = x_stride_ * width;
    p_stride_ = layout == "pyx" ? element_count({height, width}) : x_stride_ - 1;
    binning_.sensor = Dims{sensor_.width, sensor_.height};
    binning_.layout = layout;
  }
  if (element_count(dims_) > kMaxChannels)
    fail(
        "a step would have the shape {}, past the limit of {} channels; use --crop or --downsample",
        to_string(dims_), kMaxChannels);
}

std::optional<std::int64_t> Frame::channel_of(const SensorEvent& event) const {
  const std::int64_t x = event.x - crop_[0], y = event.y - crop_[1];
  if (x >= 0 && x < crop_[2] && y >= 0 && y < crop_[3]) {
    const auto shrunk = [factor = binning_.downsample](std::int64_t at) {
      return factor == 1 ? at : at / factor;
    };
    return shrunk(x) * x_stride_ + shrunk(y) * y_stride_ + event.p * p_stride_;
  }
  if (binning_.crop) return std::nullopt;
  fail(
      "the event at x = {}, y = {} lies outside the {} x {} that the model sees; use --crop, "
      "--downsample or --sensor",
      event.x, event.y, sensor_.width, sensor_.height);
}

}  // namespace spiketrace::data

#include "data/dataset.h"

#include <algorithm>
#include <numeric>

#include "base/dispatch.h"
#include "base/fail.h"

namespace spiketrace::data {

std::int64_t Sequences::longest() const { return std::ranges::max(lengths); }

double Sequences::mean_square() const {
  double sum = 0;
  for (const std::vector<Event>& sample : events) {
    for (const Event& event : sample) sum += static_cast<double>(event.value) * event.value;
  }
  if (dense) {
    with_element_type(dense->dtype(), [&]<class T>(T) {
      const std::span elements(reinterpret_cast<const T*>(dense->bytes().data()), dense->size());
      for (const double value : elements) sum += value * value;
    });
  }
  return sum / std::accumulate(lengths.begin(), lengths.end(), 0.0) / channels;
}

void Sequences::require_model(const Dims& input_dims) const {
  const std::int64_t accepted = element_count(input_dims);
  if (frame && (channels != accepted ||
                (input_dims.size() == 3 && input_dims[0] > 1 && input_dims != *frame)))
    fail(
        "{} gives steps of shape {}, but the model's input has the shape {}; use --sensor, --crop "
        "or --downsample",
        file, to_string(*frame), to_string(input_dims));
  if (channels > accepted || (channels < accepted && !binned))
    fail("{} has {} channels, but the model's input has the shape {}; make them equal", file,
         channels, to_string(input_dims));
}

std::vector<std::string> Sequences::all_warnings() const {
  std::vector<std::string> all = warnings;
  if (cut > 0)
    all.push_back(fmt::format(
        "{}: {} spikes after the last step are cut off; raise binning.steps to keep them", file,
        cut));
  if (cropped > 0) all.push_back(fmt::format("{}: {} events lie outside the crop", file, cropped));
  return all;
}

void Dataset::require_model(const Dims& input_dims, const Dims& output_dims) const {
  inputs.require_model(input_dims);
  targets.require_outputs(output_dims);
}

}  // namespace spiketrace::data

#include "io/dataset.h"

#include <algorithm>
#include <numeric>

#include "base/dispatch.h"
#include "base/fail.h"

namespace spiketrace::io {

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

void Dataset::require_model(const Dims& input_dims, const Dims& output_dims) const {
  const std::int64_t accepted = element_count(input_dims);
  if (inputs.channels > accepted || (inputs.channels < accepted && !inputs.binned)) {
    fail("{} has {} channels, but the model's input has the shape {}; make them equal", inputs.file,
         inputs.channels, to_string(input_dims));
  }
  targets.require_outputs(output_dims);
}

}  // namespace spiketrace::io

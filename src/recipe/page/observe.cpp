#include "recipe/page/observe.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>

#include "exchange/spike_probe.h"
#include "learn/accuracy.h"

namespace spiketrace::recipe {

Confusion count_confusion(Learner& learner, BatchSource& batches) {
  Confusion confusion;
  batches.start(0);
  while (const std::optional<Batch> batch = batches.next()) {
    AccuracyCounter counter(*batch, learner);
    if (!counter.has_labels()) break;
    counter.on_prediction = [&](std::int64_t label, std::int64_t predicted) {
      ++confusion[{label, predicted}];
    };
    learner.run(batch->inputs, {.keep_outputs = false,
                                .on_outputs = std::bind_front(&AccuracyCounter::see, &counter)});
    Score unused;
    counter.add_to(unused);
  }
  return confusion;
}

std::vector<Activity> watch_spikes(const Learner& learner, const Input& input,
                                   const std::vector<std::int64_t>& lengths) {
  constexpr std::int64_t kRasterSteps = 500;
  exchange::SpikeProbe probe(learner, {.threads = learner.options().device.threads});
  CallOptions call{.keep_outputs = false};
  for (const exchange::SpikeProbe::Layer& layer : probe.layers)
    call.record_spikes.push_back(layer.name);
  if (probe.layers.empty()) return {};
  const Result result = probe.learner.run(input, call);
  const double steps = std::accumulate(lengths.begin(), lengths.end(), 0.0);

  std::vector<Activity> layers;
  for (const auto& [name, neurons] : probe.layers) {
    Activity activity{.layer = name,
                      .rates = std::vector<double>(neurons),
                      .raster_steps = std::min(lengths[0], kRasterSteps)};
    const SpikeRecord& spikes = result.spikes.at(name);
    for (std::size_t k = 0; k < spikes.steps.size(); ++k) {
      if (spikes.steps[k] < lengths[spikes.samples[k]])
        activity.rates[spikes.neurons[k]] += 1 / steps;
      if (spikes.samples[k] == 0 && spikes.steps[k] < activity.raster_steps)
        activity.raster.emplace_back(spikes.steps[k], spikes.neurons[k]);
    }
    layers.push_back(std::move(activity));
  }
  return layers;
}

}  // namespace spiketrace::recipe

// Each sample is a stream of readings. They wait until there are enough groups to smooth over, and
// are forgotten once their steps have been taken, so memory does not grow with the stream.

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "base/fail.h"
#include "sum_product/scorer.h"

namespace spiketrace::sum_product {
namespace {

class StreamScorer : public Scorer {
 public:
  StreamScorer(const Circuit& circuit, Call call)
      : Scorer(circuit, std::move(call)),
        joins_steps_(circuit.options.across == "utterances"),
        window_(circuit.options.group * circuit.options.smoothing.value_or(1)),
        streams_(call_.samples) {
    require_targets({call_.steps, call_.samples}, "each group's at its last step");
    if (call_.log_beliefs.empty()) {
      call_.log_beliefs.assign(call_.samples * circuit.states, -HUGE_VAL);
      for (std::int64_t sample = 0; sample < call_.samples; ++sample)
        call_.log_beliefs[sample * circuit.states] = 0;
    }
    for (std::int64_t sample = 0; sample < call_.samples; ++sample) check_stream(sample);
  }

  std::int64_t settled() const override {
    std::int64_t steps = seen_;
    for (const Stream& stream : streams_) {
      if (!stream.waiting.empty()) steps = std::min(steps, stream.waiting.front().first);
    }
    return steps;
  }

  void take(double scale, std::span<double> grads, std::span<double> posteriors) override {
    for (std::size_t row = 0; row < grads.size(); ++taken_) {
      for (std::int64_t sample = 0; sample < call_.samples; ++sample, row += outputs_) {
        const double weight = weight_at(taken_, sample);
        if (weight == 0) continue;
        std::deque<Reading>& scored = streams_[sample].scored;
        const Reading& reading = scored.front();
        for (std::int64_t k = 0; k < outputs_; ++k)
          grads[row + k] =
              scale * weight / reading.total * (reading.values[k] - reading.posteriors[k]);
        if (!posteriors.empty()) std::ranges::copy(reading.posteriors, &posteriors[row]);
        if (reading.last == taken_) scored.pop_front();
      }
    }
  }

  void forget_settled() override {
    for (Stream& stream : streams_) stream.scored.clear();
  }

 private:
  struct Reading {
    /// Its steps. The last is unknown, -1, while it goes on.
    std::int64_t first = 0, last = -1;
    /// The sum of its mask.
    double total = 0;
    /// The weighted sum of its outputs, and once it is scored their softmax.
    std::vector<double> values;
    std::vector<double> posteriors;
  };
  struct Place {
    std::int64_t step, sample;
  };
  struct Stream {
    std::deque<Reading> waiting, scored;
    /// Of this call, those that have not ended.
    std::int64_t readings_left = 0;
    /// Those that wait and make whole windows.
    std::int64_t due = 0;
  };

  /// For a step that is scored.
  bool ends_reading(std::int64_t step, std::int64_t sample) const {
    return !joins_steps_ || step + 1 == call_.steps || weight_at(step + 1, sample) == 0;
  }

  void check_stream(std::int64_t sample) {
    const std::int64_t size = circuit_.options.group;
    std::vector<std::int32_t> cases(circuit_.observations.size());
    std::int64_t& readings = streams_[sample].readings_left;
    // By observation: whether any step of this group has a target.
    std::vector<bool> is_told(cases.size());
    for (std::int64_t step = 0; step < call_.steps; ++step) {
      if (weight_at(step, sample) == 0) continue;
      const bool ends_group = ends_reading(step, sample) && ++readings % size == 0;
      if (ends_group) read_cases({step, sample}, cases.data());
      for (std::size_t k = 0; k < cases.size(); ++k) {
        const bool has_target = target_at({step, sample}, k) != -1;
        if (ends_group && is_told[k] && !has_target)
          fail(
              "the group that ends at step {} of sample {} has -1 there, and a target at an "
              "earlier step; give it at the last",
              step, sample);
        is_told[k] = !ends_group && (is_told[k] || has_target);
      }
    }
    if (readings % size != 0)
      fail(
          "sample {} has {} {} that are scored, and the loss takes groups of {}; give each call "
          "whole groups",
          sample, readings, circuit_.options.across, size);
    groups_ += readings / size;
  }

  void see_step(std::int64_t step, const double* outputs) override {
    for (std::int64_t sample = 0; sample < call_.samples; ++sample, outputs += outputs_) {
      const double weight = weight_at(step, sample);
      if (weight == 0) continue;
      auto& [waiting, scored, readings_left, due] = streams_[sample];
      if (waiting.empty() || waiting.back().last >= 0)
        waiting.push_back({.first = step, .values = std::vector<double>(outputs_)});
      Reading& reading = waiting.back();
      reading.total += weight;
      for (std::int64_t k = 0; k < outputs_; ++k) reading.values[k] += weight * outputs[k];
      if (!ends_reading(step, sample)) continue;
      reading.last = step;
      if (--readings_left == 0 || std::ssize(waiting) - due == window_) due = std::ssize(waiting);
    }
  }

  std::span<double> belief_of(std::int64_t sample) {
    return std::span(call_.log_beliefs).subspan(sample * circuit_.states, circuit_.states);
  }

  /// Each sample with readings that are due is a chain.
  void score_seen() override {
    const std::int64_t size = circuit_.options.group;
    Chains chains{.window = window_ / size};
    std::vector<Place> ends;
    std::vector<double> logits;
    for (std::int64_t sample = 0; sample < call_.samples; ++sample) {
      const Stream& stream = streams_[sample];
      for (std::int64_t k = 0; k < stream.due; ++k) {
        const Reading& reading = stream.waiting[k];
        for (const double sum : reading.values) logits.push_back(sum / reading.total);
        if ((k + 1) % size == 0) ends.push_back({reading.last, sample});
      }
      if (stream.due == 0) continue;
      chains.ends.push_back(std::ssize(ends));
      std::ranges::copy(belief_of(sample), std::back_inserter(chains.log_beliefs));
    }
    if (ends.empty()) return;
    Groups groups(circuit_, std::ssize(ends));
    groups.logits = std::move(logits);
    for (std::int32_t* cases = groups.cases.data(); const auto [step, sample] : ends)
      read_cases({step, sample}, std::exchange(cases, cases + circuit_.observations.size()));
    score(groups, chains, [&](std::int64_t group) {
      return fmt::format("the group that ends at step {} of sample {}", ends[group].step,
                         ends[group].sample);
    });
    keep_scored(groups, chains);
  }

  void keep_scored(const Groups& groups, const Chains& chains) {
    const double* belief = chains.log_beliefs.data();
    std::int64_t first = 0;
    for (std::int64_t sample = 0; sample < call_.samples; ++sample) {
      auto& [waiting, scored, readings_left, due] = streams_[sample];
      if (due == 0) continue;
      std::copy_n(belief, circuit_.states, belief_of(sample).begin());
      belief += circuit_.states;
      for (; due > 0; --due, first += outputs_) {
        Reading& reading = scored.emplace_back(std::move(waiting.front()));
        waiting.pop_front();
        std::copy_n(&groups.probabilities[first], outputs_, reading.values.begin());
        std::copy_n(&groups.posteriors[first], outputs_, std::back_inserter(reading.posteriors));
      }
    }
  }

  bool joins_steps_;
  /// The readings that are scored together.
  std::int64_t window_;
  std::vector<Stream> streams_;
};

}  // namespace

std::unique_ptr<Scorer> make_stream_scorer(const Circuit& circuit, Call call) {
  return std::make_unique<StreamScorer>(circuit, std::move(call));
}

}  // namespace spiketrace::sum_product

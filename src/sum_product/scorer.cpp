#include "sum_product/scorer.h"

#include <algorithm>
#include <cmath>

#include "base/dispatch.h"
#include "base/text.h"

namespace spiketrace::sum_product {
namespace {

double element_at(const TensorView& array, std::int64_t offset) {
  const double value = with_element_type(array.dtype, [&]<class T>(T) {
    return static_cast<double>(static_cast<const T*>(array.data)[offset]);
  });
  return array.dtype == DType::boolean && value != 0 ? 1 : value;
}

std::string range_of(const Circuit::Observation& observation) {
  constexpr std::size_t kMostListed = 12;
  const auto& [targets, outcomes] = observation;
  if (targets.size() > kMostListed)
    return fmt::format("one of its {} outcomes, from {} to {}", targets.size(), targets.front(),
                       targets.back());
  std::vector<std::string> choices;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    const std::string target = std::to_string(targets[k]);
    choices.push_back(target == outcomes[k] ? target : target + " for " + outcomes[k]);
  }
  return join(choices);
}

}  // namespace

std::unique_ptr<Scorer> Scorer::make(const Circuit& circuit, Call call) {
  return circuit.options.across == "samples" ? make_sample_scorer(circuit, std::move(call))
                                             : make_stream_scorer(circuit, std::move(call));
}

Scorer::Scorer(const Circuit& circuit, Call call)
    : circuit_(circuit),
      call_(std::move(call)),
      outputs_(circuit.outputs()),
      label_sums_(call_.label_means.size()) {
  if (!call_.infer) call_.infer = on_host(circuit);
  const Dims wanted{call_.steps, call_.samples};
  if (call_.mask && (call_.mask->dims != wanted || call_.mask->strides.size() != 2))
    fail("the mask has shape {}; give {}, which is [time, batch]", to_string(call_.mask->dims),
         to_string(wanted));
}

double Scorer::weight_at(std::int64_t step, std::int64_t sample) const {
  if (!call_.mask) return 1;
  const Dims& strides = call_.mask->strides;
  const double weight = element_at(*call_.mask, step * strides[0] + sample * strides[1]);
  if (!(weight >= 0 && std::isfinite(weight)))
    fail("the mask is {} at step {}, sample {}; give finite weights of 0 or more", weight, step,
         sample);
  return weight;
}

void Scorer::require_targets(const Dims& leading, const char* meaning) {
  const std::int64_t observed = std::ssize(circuit_.observations);
  std::optional<TensorView>& targets = call_.targets;
  if (observed == 0 && (!targets || element_count(targets->dims) == 0)) return;
  if (observed == 0)
    fail(
        "there are targets, and the loss observes no atom; name it in observed, or give no "
        "targets");
  if (targets && observed == 1 && targets->dims == leading) {
    targets->dims.push_back(1);
    targets->strides.push_back(0);
  }
  Dims wanted = leading;
  wanted.push_back(observed);
  if (targets && targets->dims == wanted && targets->strides.size() == wanted.size()) return;
  fail("{}; give {}, with {}",
       targets ? "the targets have shape " + to_string(targets->dims) : "there are no targets",
       to_string(observed == 1 ? leading : wanted), meaning);
}

double Scorer::target_at(std::initializer_list<std::int64_t> place, std::size_t observation) const {
  const Dims& strides = call_.targets->strides;
  std::int64_t offset = static_cast<std::int64_t>(observation) * strides.back();
  for (std::size_t axis = 0; const std::int64_t index : place) offset += index * strides[axis++];
  return element_at(*call_.targets, offset);
}

void Scorer::read_cases(std::initializer_list<std::int64_t> place, std::int32_t* cases) const {
  for (std::size_t k = 0; k < circuit_.observations.size(); ++k) {
    const double target = target_at(place, k);
    const std::vector<std::int64_t>& known = circuit_.observations[k].targets;
    const auto as_real = [](std::int64_t one) { return static_cast<double>(one); };
    const auto found =
        target == -1 ? known.end() : std::ranges::lower_bound(known, target, {}, as_real);
    if (target != -1 && (found == known.end() || as_real(*found) != target))
      fail("the target at {} is {}, which the rules cannot derive for {}; give -1 for none, or {}",
           to_string(Dims(place)), target, circuit_.options.observed[k],
           range_of(circuit_.observations[k]));
    cases[k] = static_cast<std::int32_t>(found - known.begin());
  }
}

void Scorer::see(const TensorView& outputs) {
  const Tensor block(outputs, DType::float64);
  for (std::int64_t t = 0; t < outputs.dims[0]; ++t)
    see_step(seen_++, block.values<double>().data() + t * call_.samples * outputs_);
  score_seen();
}

void Scorer::score(Groups& groups, Chains& chains,
                   const std::function<std::string(std::int64_t)>& name_group) {
  constexpr double kLargestLogit = 1e300;
  const auto bad =
      std::ranges::find_if(groups.logits, [](double x) { return !(std::abs(x) < kLargestLogit); });
  if (bad != groups.logits.end())
    fail<DivergenceError>(
        "an output is {} in {}; scale the inputs or weights down, or lower the learning rate", *bad,
        name_group((bad - groups.logits.begin()) / circuit_.logits()));
  const std::vector<double>& means = call_.label_means;
  std::vector<double> plain;
  if (!means.empty()) {
    plain = groups.logits;
    for (std::size_t k = 0; k < plain.size(); ++k)
      groups.logits[k] -= std::log(means[k % outputs_]);
  }
  call_.infer(groups, chains);
  for (std::int64_t group = 0; const double log_likelihood : groups.log_likelihoods) {
    if (std::isinf(log_likelihood))
      fail(
          "the rules cannot hold for {}, whatever its labels are; correct its targets, or give -1 "
          "for those that are not known",
          name_group(group));
    loss_ -= log_likelihood;
    ++group;
  }
  apply_log_softmax(circuit_, plain);
  for (std::size_t k = 0; k < plain.size(); ++k)
    label_sums_[k % outputs_] += groups.probabilities[k] = std::exp(plain[k]);
}

}  // namespace spiketrace::sum_product

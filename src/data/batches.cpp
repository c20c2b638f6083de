#include "data/batches.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "base/fork.h"

namespace spiketrace::data {

Split split_samples(std::int64_t count, double fraction, Random random) {
  const Samples order = random.permutation(count);
  const auto cut =
      order.begin() + std::min<std::int64_t>(std::llround(fraction * count), count - 1);
  return {.training = {cut, order.end()}, .validation = {order.begin(), cut}};
}

Batches::Batches(const Dataset& data, Samples samples, Dims input_dims, Dims output_dims,
                 const BatchPlan& options)
    : maker_(std::make_shared<BatchMaker>(data, samples, std::move(input_dims),
                                          std::move(output_dims), options)),
      samples_(std::move(samples)),
      options_(options),
      is_on_disk_(!data.inputs.is_in_memory()) {
  options_.size = std::max<std::int64_t>(options.size / data.targets.group.value_or(1), 1);
}

std::optional<std::int64_t> Batches::size() const {
  return (std::ssize(samples_) + options_.size - 1) / options_.size;
}

void Batches::start(std::int64_t epoch) {
  stop_loading();
  const std::int64_t count = std::ssize(samples_);
  const auto sort_runs = [&](std::int64_t run) {
    for (std::int64_t first = 0; first < count; first += run) {
      std::ranges::stable_sort(std::span(order_).subspan(first, std::min(run, count - first)), {},
                               [&](std::int64_t unit) { return maker_->length_of(unit); });
    }
  };
  if (!options_.shuffle) {
    order_ = samples_;
    if (!options_.keeps_order) sort_runs(count);
    pending_.resize(*size());
    std::iota(pending_.rbegin(), pending_.rend(), 0);
    return;
  }
  Random random = options_.shuffle->fork(epoch);
  moves_ = random.fork(0);
  order_ = random.permutation(count);
  for (std::int64_t& index : order_) index = samples_[index];
  if (options_.bucket > 1) sort_runs(options_.bucket * options_.size);
  pending_ = random.permutation(*size());
}

std::optional<Batch> Batches::next() {
  if (pending_.empty()) return std::nullopt;
  current_ = {};
  if (generation_ != fork_generation()) stop_loading();
  const auto loading = std::move(loading_);
  current_ = loading ? loading->get() : maker_->make(next_units(), moves_);
  pending_.pop_back();
  if (is_on_disk_ && !pending_.empty()) start_loading();
  return current_.batch;
}

Samples Batches::next_units() const {
  const auto first = order_.begin() + pending_.back() * options_.size;
  return {first, first + std::min(options_.size, order_.end() - first)};
}

void Batches::start_loading() {
  generation_ = fork_generation();
  loading_ = std::make_unique<std::future<HeldBatch>>(
      std::async(std::launch::async, &BatchMaker::make, maker_, next_units(), moves_));
}

void Batches::stop_loading() {
  // A forked child has no loader thread, and would wait for it for ever.
  if (generation_ != fork_generation()) std::ignore = loading_.release();
  loading_.reset();
}

}  // namespace spiketrace::data

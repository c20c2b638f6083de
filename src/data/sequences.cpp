#include "data/sequences.h"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <map>
#include <mutex>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/dispatch.h"
#include "base/fail.h"
#include "base/fork.h"
#include "data/hash.h"
#include "data/store/packed_events.h"

namespace spiketrace::data {
namespace {

/// Its checksum, which is short enough for the double in which processes exchange it, and the sum
/// of its squares.
std::pair<std::uint64_t, double> digest_of(const Sample& sample) {
  Hash hash;
  double sum = 0;
  for (const auto& [step, channel, value] : sample.events) {
    const std::uint64_t place = static_cast<std::uint64_t>(step) << 32 | channel;
    hash.add(place * 0xd1342543de82ef95 + std::bit_cast<std::uint32_t>(value));
    sum += static_cast<double>(value) * value;
  }
  const Tensor& values = sample.values;
  hash.add_all(values.bytes());
  hash.add(sample.steps);
  with_element_type(values.dtype(), [&]<class T>(T) {
    const std::span elements(reinterpret_cast<const T*>(values.bytes().data()), values.size());
    for (const double value : elements) sum += value * value;
  });
  return {hash.value() >> 12, sum};
}

using PartWarnings = std::map<std::int64_t, std::vector<std::string>>;

/// Only the first process speaks, so it reads again each part that another had to warn of.
std::vector<std::string> pool_warnings(const PartWarnings& own, SampleSource& source,
                                       const Share& share) {
  std::vector<double> has_warnings(source.parts());
  for (const auto& [part, said] : own) has_warnings[part] = 1;
  share.add_up(has_warnings);
  std::vector<std::string> all;
  for (std::int64_t part = 0; part < source.parts() && share.rank == 0; ++part) {
    if (has_warnings[part] == 0) continue;
    std::ranges::copy(own.contains(part) ? own.at(part) : source.read(part, [](auto, auto&) {}),
                      std::back_inserter(all));
  }
  source.drop_repeats(all);
  return all;
}

}  // namespace

void InputFacts::require_model(const Dims& input_dims) const {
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

std::vector<std::string> InputFacts::all_warnings() const {
  std::vector<std::string> all = warnings;
  if (cut > 0)
    all.push_back(fmt::format(
        "{}: {} spikes after the last step are cut off; raise binning.steps to keep them", file,
        cut));
  if (cropped > 0) all.push_back(fmt::format("{}: {} events lie outside the crop", file, cropped));
  return all;
}

void InputFacts::count(const Sample& sample) {
  channels = std::max(channels, sample.channels);
  cut += sample.cut;
  cropped += sample.cropped;
}

Sequences::Sequences(InputFacts facts, std::size_t memory)
    : InputFacts(std::move(facts)), store_(std::make_shared<ByteStore>(memory)) {}

Sequences::Sequences(OpenSamples samples, const Share& share)
    : Sequences(std::move(samples.facts), share.memory) {
  using enum SampleSource::Access;
  source_ = std::move(samples.source);
  const std::int64_t total = source_->samples_before(source_->parts());
  if (total > kMaxSamples)
    fail("{} has {} samples, past the limit of {}; split it", file, total, kMaxSamples);
  resize(total);
  Share own = source_->access() == in_order ? share.alone() : share;
  if (source_->access() == in_order || source_->access() == one_at_a_time)
    own = own.on_one_thread();

  std::mutex mutex;
  std::int64_t kept = 0;
  PartWarnings said;
  const SampleSource::Take take = [&](std::int64_t index, const Sample& sample) {
    record(index, sample);
    const std::vector<std::uint16_t> words = pack_events(sample.events);
    const std::scoped_lock lock(mutex);
    count(sample);
    kept += keep(index, sample, words) ? 1 : 0;
  };
  own.divide(source_->parts(), [&](std::int64_t part) {
    std::vector<std::string> of_part = source_->read(part, take);
    const std::scoped_lock lock(mutex);
    if (!of_part.empty()) said[part] = std::move(of_part);
  });
  pool_findings(own);
  std::ranges::move(pool_warnings(said, *source_, own), std::back_inserter(warnings));
  if (kept == total) source_.reset();
}

void Sequences::add(const Sample& sample) {
  const std::int64_t index = size();
  if (index == kMaxSamples)
    fail("{} has more than {} samples, the limit; split it", file, kMaxSamples);
  resize(index + 1);
  record(index, sample);
  count(sample);
  keep(index, sample, pack_events(sample.events));
}

void Sequences::resize(std::int64_t samples) {
  lengths_.resize(samples);
  checksums_.resize(samples);
  sums_of_squares_.resize(samples);
}

void Sequences::record(std::int64_t index, const Sample& sample) {
  lengths_[index] = sample.steps;
  std::tie(checksums_[index], sums_of_squares_[index]) = digest_of(sample);
}

void Sequences::pool_findings(const Share& share) {
  const auto add_up = [&](auto&& integers) {
    std::vector<double> numbers(integers.begin(), integers.end());
    share.add_up(numbers);
    std::ranges::copy(numbers, integers.begin());
  };
  // Each process has zeros for the samples of the others.
  add_up(lengths_);
  add_up(checksums_);
  add_up(std::span(&cut, 1));
  add_up(std::span(&cropped, 1));
  share.add_up(sums_of_squares_);
  auto most_channels = static_cast<double>(channels);
  share.take_greatest({&most_channels, 1});
  channels = static_cast<std::int64_t>(most_channels);
}

std::int64_t Sequences::longest() const { return std::ranges::max(lengths_); }

double Sequences::mean_square() const {
  return std::accumulate(sums_of_squares_.begin(), sums_of_squares_.end(), 0.0) /
         std::accumulate(lengths_.begin(), lengths_.end(), 0.0) / channels;
}

bool Sequences::keep(std::int64_t index, const Sample& sample,
                     std::span<const std::uint16_t> words) const {
  const auto bytes = dense ? sample.values.bytes() : std::as_bytes(words);
  const bool is_direct = source_ && source_->access() == SampleSource::Access::direct;
  if (is_direct && !store_->fits_in_memory(bytes.size())) return false;
  store_->put(index, bytes);
  return true;
}

Sample Sequences::sample(std::int64_t index) const {
  if (!source_) return kept_sample(index);
  // The source and the store may change here, so threads take turns.
  const ForkDelay turn;
  return store_->size_of(index) ? kept_sample(index) : read_from_source(index);
}

Sample Sequences::kept_sample(std::int64_t index) const {
  Sample sample{.steps = lengths_[index]};
  if (dense) {
    sample.values = Tensor(dense->dtype, dense->dims);
    store_->get(index, sample.values.bytes());
  } else {
    std::vector<std::uint16_t> words(*store_->size_of(index) / sizeof(std::uint16_t));
    store_->get(index, std::as_writable_bytes(std::span(words)));
    sample.events = unpack_events(words);
  }
  return sample;
}

Sample Sequences::read_from_source(std::int64_t index) const {
  Sample wanted;
  source_->read(source_->part_of(index), [&](std::int64_t found, const Sample& sample) {
    if (digest_of(sample).first != checksums_[found])
      fail<FileError>(
          "sample {} of {} is not as it was first read: the files have changed, or the processes "
          "differ in their data; leave them as they are, and give each the same",
          found, file);
    keep(found, sample, pack_events(sample.events));
    if (found == index) wanted = sample;
  });
  return wanted;
}

}  // namespace spiketrace::data

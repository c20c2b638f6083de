#include "learn/noise_feed.h"

#include "base/dispatch.h"

namespace spiketrace {
namespace {

const std::string kSavedNoise = "noise";

}  // namespace

void NoiseFeed::stage(Array& keys, std::int64_t samples, std::int64_t steps) const {
  const auto write_keys = [&](const HostRows& rows) {
    with_real_type(keys.shape().dtype, [&]<class T>(T) {
      for (std::int64_t t = 0; t < steps; ++t) {
        Random random = Random(seed_).fork(steps_ + t);
        for (std::int64_t b = 0; b < samples; ++b) {
          // float32 holds 24 bits exactly.
          for (std::int64_t i = 0; i < keys.shape().format.width; ++i)
            rows.row<T>(b, t)[i] = static_cast<T>(random.bits() >> 40);
        }
      }
    });
  };
  keys.write(std::cref(write_keys));
}

void NoiseFeed::save(NamedTensors& arrays) const {
  arrays[kSavedNoise] = Tensor::from<std::uint64_t>({2}, {seed_, steps_});
}

void NoiseFeed::restore(const NamedTensors& arrays) {
  const auto found = arrays.find(kSavedNoise);
  if (found == arrays.end() || found->second.size() != 2)
    fail("the saved '{}' lacks its two numbers; use another copy", kSavedNoise);
  const Tensor numbers(found->second, DType::uint64);
  seed_ = numbers.values<std::uint64_t>()[0];
  steps_ = numbers.values<std::uint64_t>()[1];
}

}  // namespace spiketrace

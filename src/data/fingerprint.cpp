#include "data/fingerprint.h"

#include <fmt/core.h>

#include <span>
#include <vector>

#include "data/hash.h"

namespace spiketrace::data {
namespace {

constexpr std::string_view kOfChecksums = "samples-";

std::string hex_of(const Hash& hash) { return fmt::format("{:016x}", hash.value()); }

void add_tensor(Hash& hash, const Tensor& tensor) {
  hash.add_all(tensor.dims());
  hash.add_all(tensor.bytes());
}

/// As add_tensor would, if the samples were one array.
void add_dense_samples(Hash& hash, const Sequences& inputs) {
  Dims dims = inputs.dense->dims;
  dims.insert(dims.begin(), inputs.size());
  hash.add_all(dims);
  hash.add(element_count(dims) * size_of(inputs.dense->dtype));
  std::vector<std::byte> pending;
  for (std::int64_t index = 0; index < inputs.size(); ++index) {
    const Tensor values = inputs.sample(index).values;
    pending.insert(pending.end(), values.bytes().begin(), values.bytes().end());
    pending.erase(pending.begin(), pending.end() - std::ssize(hash.add_words(pending)));
  }
  for (const std::byte rest : pending) hash.add(static_cast<std::uint64_t>(rest));
}

}  // namespace

std::string fingerprint(const Sequences& inputs) {
  Hash hash;
  hash.add(inputs.channels);
  hash.add_all(inputs.checksums());
  return std::string(kOfChecksums) + hex_of(hash);
}

bool is_of_first_release(std::string_view stored) { return !stored.starts_with(kOfChecksums); }

std::string fingerprint_like(std::string_view stored, const Sequences& inputs) {
  if (!is_of_first_release(stored)) return fingerprint(inputs);
  Hash hash;
  hash.add(inputs.channels);
  hash.add_all(inputs.lengths());
  if (inputs.dense) {
    add_dense_samples(hash, inputs);
  } else {
    for (std::int64_t index = 0; index < inputs.size(); ++index)
      hash.add_all(inputs.sample(index).events);
  }
  return hex_of(hash);
}

std::string fingerprint(const Targets& targets) {
  Hash hash;
  add_tensor(hash, targets.array);
  return hex_of(hash);
}

std::string fingerprint(const NamedTensors& parameters) {
  Hash hash;
  for (const auto& [name, tensor] : parameters) {
    hash.add_all(name);
    add_tensor(hash, tensor);
  }
  return hex_of(hash);
}

}  // namespace spiketrace::data

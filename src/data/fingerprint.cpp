#include "data/fingerprint.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <span>

namespace spiketrace::data {
namespace {

class Hash {
 public:
  void add(std::uint64_t word) { state_ = std::rotl((state_ ^ word) * 0x9e3779b97f4a7c15, 29); }

  template <class Range>
  void add_all(const Range& elements) {
    std::span<const std::byte> bytes = std::as_bytes(std::span(elements));
    add(bytes.size());
    std::uint64_t word = 0;
    for (; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      add(word);
    }
    for (const std::byte rest : bytes) add(static_cast<std::uint64_t>(rest));
  }

  void add_tensor(const Tensor& tensor) {
    add_all(tensor.dims());
    add_all(tensor.bytes());
  }

  std::string str() const { return fmt::format("{:016x}", state_); }

 private:
  std::uint64_t state_ = 1;
};

}  // namespace

std::string fingerprint(const Sequences& inputs) {
  Hash hash;
  hash.add(inputs.channels);
  hash.add_all(inputs.lengths);
  for (const std::vector<Event>& sample : inputs.events) hash.add_all(sample);
  if (inputs.dense) hash.add_tensor(*inputs.dense);
  return hash.str();
}

std::string fingerprint(const Targets& targets) {
  Hash hash;
  hash.add_tensor(targets.array);
  return hash.str();
}

std::string fingerprint(const NamedTensors& parameters) {
  Hash hash;
  for (const auto& [name, tensor] : parameters) {
    hash.add_all(name);
    hash.add_tensor(tensor);
  }
  return hash.str();
}

}  // namespace spiketrace::data

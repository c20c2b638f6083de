#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "learn/oracle.h"
#include "support/sketch.h"

// One seeded list of cases, which between them reach every kind of kernel in each of its forms.
namespace spiketrace::test {

struct DeviceCase {
  std::shared_ptr<Module> model;
  Rule rule;
  Problem problem;
  std::int64_t block;
  std::optional<int> group_size;
  /// The oracle draws no random numbers, has no plasticity or delays, and is slow. So the CPU,
  /// which other tests hold to it, may stand in.
  bool has_oracle = true;
  /// For SPIKETRACE_GPU_TUNING.
  std::string tuning;

  Learner compile(const std::string& device, DType dtype = DType::float64) const;
  Result grad(Learner& learner) const;
  void expect_like_cpu(const std::string& device, DType dtype = DType::float64) const;
};

std::vector<std::string> device_case_names();
DeviceCase device_case(const std::string& name);

}  // namespace spiketrace::test

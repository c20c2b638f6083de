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
  /// The oracle draws no random numbers and has no plasticity, so the CPU stands in for it.
  bool has_oracle = true;

  Learner compile(const std::string& device, DType dtype = DType::float64) const;
  Result grad(Learner& learner) const;
};

std::vector<std::string> device_case_names();
DeviceCase device_case(const std::string& name);

}  // namespace spiketrace::test

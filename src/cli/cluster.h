#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "cli/mpi.h"
#include "recipe/run/launch.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace::cli {

/// The processes that a launcher started together, or else this one alone. Only the first one
/// speaks.
class Cluster {
 public:
  /// Joins them. Where they cannot be joined, or each has its own `folder` as in a sweep, this one
  /// runs alone, and the run's folder keeps the others out.
  explicit Cluster(const std::filesystem::path& folder);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Empty for one process.
  SumAcross sum_across() const;
  /// Refuses to go on unless every process has the same `what`.
  void require_same(const std::string& text, std::string_view what) const;
  /// `device`, with this process's share of the machine's cores.
  DeviceOptions sharing_cores(DeviceOptions device) const;

 private:
  bool all_have(const std::string& text) const;
  /// Returns why they are not one job, or nothing if they are.
  std::string join(const recipe::Launch& launch, const std::filesystem::path& folder);

  /// Set once the job is joined.
  std::unique_ptr<Mpi> mpi_;
  int rank_ = 0;
  int size_ = 1;
  std::int64_t local_processes_ = 1;
};

}  // namespace spiketrace::cli

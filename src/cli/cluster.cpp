#include "cli/cluster.h"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <span>
#include <thread>
#include <vector>

#include "base/fail.h"
#include "base/platform.h"
#include "cli/console.h"

namespace spiketrace::cli {
namespace {

#ifdef SPIKETRACE_HAS_MPI
constexpr bool kHasMpi = true;
#else
constexpr bool kHasMpi = false;
#endif

}  // namespace

Cluster::Cluster(const std::filesystem::path& folder) {
  const std::optional<recipe::Launch> launch = recipe::Launch::find();
  if (!launch) return;
  const std::string obstacle = join(*launch, folder);
  if (obstacle.empty()) {
    local_processes_ = std::max<std::int64_t>(launch->local_processes.value_or(1), 1);
    set_quiet(rank_ > 0);
    return;
  }
  if (launch->is_one_job)
    fail("this process is one of several ({}), but {}", launch->evidence, obstacle);
  warn(fmt::format("this process is one of several ({}), and trains alone, because {}",
                   launch->evidence, obstacle));
  rank_ = 0;
  size_ = 1;
}

std::string Cluster::join(const recipe::Launch& launch, const std::filesystem::path& folder) {
  if (!kHasMpi) return "spiketrace was built without MPI; build it with -DSPIKETRACE_MPI=ON";
  if (!launch.serves_mpi)
    return "MPI cannot join them; for one job, start them with mpirun or srun --mpi=pmix";
  try {
    mpi_ = Mpi::open();
  } catch (const ValueError& missing) {
    return missing.what();
  }
  const Mpi::Place place = mpi_->join();
  rank_ = place.rank;
  size_ = place.size;
  if (rank_ != launch.rank || size_ != launch.processes.value_or(size_))
    return fmt::format("MPI finds {}; name the library of your launcher's MPI in SPIKETRACE_MPI",
                       size_);
  if (!launch.is_one_job && !all_have(std::filesystem::absolute(folder).string()))
    return "their folders differ; for one job, give each the same --out";
  return "";
}

bool Cluster::all_have(const std::string& text) const {
  std::vector<double> digests(size_);
  digests[rank_] = static_cast<double>(std::hash<std::string>()(text) >> 11);
  mpi_->sum(digests);
  return std::ranges::count(digests, digests[0]) == size_;
}

Cluster::~Cluster() {
  set_quiet(false);
  // A process that fails must not wait for the others. Its exit makes mpirun end them.
  if (mpi_ && std::uncaught_exceptions() == 0) mpi_->leave();
}

SumAcross Cluster::sum_across() const {
  if (size_ == 1) return {};
  return [this](std::span<double> numbers) { mpi_->sum(numbers); };
}

void Cluster::require_same(const std::string& text, std::string_view what) const {
  if (size_ > 1 && !all_have(text))
    fail("the processes differ in {}; give each the same files and flags", what);
}

DeviceOptions Cluster::sharing_cores(DeviceOptions device) const {
  const std::int64_t share = std::thread::hardware_concurrency() / local_processes_;
  if (size_ > 1 && !device.threads)
    device.threads = static_cast<int>(std::clamp<std::int64_t>(share, 1, available_cores()));
  return device;
}

}  // namespace spiketrace::cli

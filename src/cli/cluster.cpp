#include "cli/cluster.h"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <span>
#include <thread>
#include <vector>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "cli/console.h"

#ifdef SPIKETRACE_HAS_MPI
#include <mpi.h>
#endif

namespace spiketrace::cli {
namespace {

#ifdef SPIKETRACE_HAS_MPI

constexpr bool kHasMpi = true;

void join_job(int& rank, int& size) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
}

void leave_job() { MPI_Finalize(); }

void sum_over_job(std::span<double> numbers) {
  constexpr std::size_t kMostAtOnce = 1 << 30;
  for (std::size_t first = 0; first < numbers.size(); first += kMostAtOnce)
    MPI_Allreduce(MPI_IN_PLACE, &numbers[first],
                  static_cast<int>(std::min(kMostAtOnce, numbers.size() - first)), MPI_DOUBLE,
                  MPI_SUM, MPI_COMM_WORLD);
}

#else

constexpr bool kHasMpi = false;

void join_job(int&, int&) { bug("there is no MPI"); }
void leave_job() { bug("no job was joined"); }
void sum_over_job(std::span<double>) { bug("no job was joined"); }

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
  if (!kHasMpi)
    return "spiketrace was built without MPI; install libopenmpi-dev and build it again";
  if (!launch.serves_mpi)
    return "MPI cannot join them; for one job, start them with mpirun or srun --mpi=pmix";
  join_job(rank_, size_);
  has_joined_ = true;
  if (rank_ != launch.rank || size_ != launch.processes.value_or(size_))
    return fmt::format("MPI finds {}; use a launcher for the MPI that spiketrace was built with",
                       size_);
  if (!launch.is_one_job && !all_have(std::filesystem::absolute(folder).string()))
    return "their folders differ; for one job, give each the same --out";
  return "";
}

bool Cluster::all_have(const std::string& text) const {
  std::vector<double> digests(size_);
  digests[rank_] = static_cast<double>(std::hash<std::string>()(text) >> 11);
  sum_over_job(digests);
  return std::ranges::count(digests, digests[0]) == size_;
}

Cluster::~Cluster() {
  set_quiet(false);
  // A process that fails must not wait for the others. Its exit makes mpirun end them.
  if (has_joined_ && std::uncaught_exceptions() == 0) leave_job();
}

SumAcross Cluster::sum_across() const { return size_ > 1 ? sum_over_job : SumAcross(); }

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

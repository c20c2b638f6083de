#include "cli/cluster.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <span>
#include <thread>
#include <vector>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "cli/console.h"
#include "formats/settings.h"

#ifdef SPIKETRACE_HAS_MPI
#include <mpi.h>
#endif

namespace spiketrace::cli {
namespace {

/// What Open MPI's launcher, or else MPICH's, says.
std::int64_t launched(const char* open_mpi, const char* mpich) {
  const char* text = std::getenv(std::getenv(open_mpi) != nullptr ? open_mpi : mpich);
  return text == nullptr ? 1 : std::max<std::int64_t>(formats::parse_integer(text).value_or(1), 1);
}

#ifdef SPIKETRACE_HAS_MPI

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

void join_job(int&, int&) {
  fail(
      "this spiketrace was built without MPI; install libopenmpi-dev and build it again, or leave "
      "mpirun out");
}
void leave_job() { bug("no job was joined"); }
void sum_over_job(std::span<double>) { bug("no job was joined"); }

#endif

}  // namespace

Cluster::Cluster() {
  const std::int64_t expected = launched("OMPI_COMM_WORLD_SIZE", "PMI_SIZE");
  if (expected == 1) return;
  join_job(rank_, size_);
  if (size_ != expected)
    fail(
        "mpirun started {} processes, and MPI finds {}; use the mpirun of the MPI that spiketrace "
        "was built with",
        expected, size_);
  set_quiet(rank_ > 0);
}

Cluster::~Cluster() {
  set_quiet(false);
  // A process that fails must not wait for the others. Its exit makes mpirun end them.
  if (size_ > 1 && std::uncaught_exceptions() == 0) leave_job();
}

SumAcross Cluster::sum_across() const { return size_ > 1 ? sum_over_job : SumAcross(); }

void Cluster::require_same(const std::string& text, std::string_view what) const {
  if (size_ == 1) return;
  std::vector<double> digests(size_);
  digests[rank_] = static_cast<double>(std::hash<std::string>()(text) >> 11);
  sum_over_job(digests);
  if (std::ranges::count(digests, digests[0]) != size_)
    fail("the processes differ in {}; give each the same files and flags", what);
}

DeviceOptions Cluster::sharing_cores(DeviceOptions device) const {
  const std::int64_t share = std::thread::hardware_concurrency() /
                             launched("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS");
  if (size_ > 1 && !device.threads)
    device.threads = static_cast<int>(std::clamp<std::int64_t>(share, 1, available_cores()));
  return device;
}

}  // namespace spiketrace::cli

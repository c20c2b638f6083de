#include "cli/mpi.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/platform.h"
#include "base/shared_library.h"

namespace spiketrace::cli {
namespace {

constexpr const char* kMpiRemedy =
    "install Open MPI or MPICH, or name the library of your launcher's MPI in SPIKETRACE_MPI";

/// What the two interfaces disagree on. A handle is a pointer in Open MPI, and an int in MPICH.
template <class Handle>
struct MpiConstants {
  Handle world, double_type, sum;
  std::intptr_t in_place;
};

template <class Handle>
class LoadedMpi final : public Mpi {
 public:
  LoadedMpi(SharedLibrary library, const MpiConstants<Handle>& constants)
      : library_(std::move(library)), constants_(constants) {}

  Place join() override {
    constexpr int kThreadFunneled = 1;
    int provided = 0;
    call("MPI_Init_thread", static_cast<int*>(nullptr), static_cast<char***>(nullptr),
         kThreadFunneled, &provided);
    Place place;
    call("MPI_Comm_rank", constants_.world, &place.rank);
    call("MPI_Comm_size", constants_.world, &place.size);
    return place;
  }

  void leave() override { call("MPI_Finalize"); }

  void sum(std::span<double> numbers) override {
    constexpr std::size_t kMostAtOnce = 1 << 30;
    for (std::size_t first = 0; first < numbers.size(); first += kMostAtOnce) {
      const auto count = static_cast<int>(std::min(kMostAtOnce, numbers.size() - first));
      call("MPI_Allreduce", constants_.in_place, &numbers[first], count, constants_.double_type,
           constants_.sum, constants_.world);
    }
  }

 private:
  /// MPI ends the job on an error, so there is no result to look at.
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    library_.find<int(Arguments...)>(function)(arguments...);
  }

  SharedLibrary library_;
  MpiConstants<Handle> constants_;
};

/// Where both are installed, only the launcher's own can join the job. MPICH's launchers speak PMI.
std::vector<std::string> mpi_names() {
  if (const char* chosen = std::getenv("SPIKETRACE_MPI")) return {chosen};
  std::vector<std::string> names{library_file("mpi", "12"), library_file("mpich", "12")};
  const bool prefers_open_mpi =
      std::getenv("OMPI_COMM_WORLD_RANK") != nullptr || std::getenv("PMIX_RANK") != nullptr;
  names.insert(prefers_open_mpi ? names.begin() : names.end(), library_file("mpi", "40"));
  names.push_back(library_file("mpi", ""));
  return names;
}

bool is_like_mpich(const SharedLibrary& library) {
  constexpr std::size_t kLongestVersion = 8192;
  std::string version(kLongestVersion, '\0');
  int length = 0;
  library.find<int(char*, int*)>("MPI_Get_library_version")(version.data(), &length);
  return std::ranges::any_of(std::array{"MPICH", "Intel", "MVAPICH"}, [&](const char* name) {
    return version.find(name) != std::string::npos;
  });
}

}  // namespace

std::unique_ptr<Mpi> Mpi::open() {
  const SharedLibrary library(mpi_names(), kMpiRemedy);
  if (library.has("ompi_mpi_comm_world")) {
    return std::make_unique<LoadedMpi<void*>>(
        library, MpiConstants<void*>{.world = library.find<void>("ompi_mpi_comm_world"),
                                     .double_type = library.find<void>("ompi_mpi_double"),
                                     .sum = library.find<void>("ompi_mpi_op_sum"),
                                     .in_place = 1});
  }
  if (!is_like_mpich(library)) fail("this MPI has an unknown binary interface; {}", kMpiRemedy);
  return std::make_unique<LoadedMpi<int>>(
      library,
      MpiConstants<int>{
          .world = 0x44000000, .double_type = 0x4c00080b, .sum = 0x58000003, .in_place = -1});
}

}  // namespace spiketrace::cli

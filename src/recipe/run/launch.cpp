#include "recipe/run/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "formats/settings.h"

namespace spiketrace::recipe {
namespace {

/// The names of a launcher's variables.
struct Launcher {
  const char* rank;
  const char* processes = "";
  const char* local_processes = "";
  bool serves_mpi = true;
};

/// A launcher that may run inside another comes before it. Slurm's SLURM_NTASKS is not here: it is
/// the size of the allocation, and the one process of a batch script has it too.
constexpr std::array<Launcher, 10> kLaunchers{{
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"PMI_ID"},
    {"PMIX_RANK"},
    {"PALS_RANKID", "", "PALS_LOCAL_SIZE"},
    {"ALPS_APP_PE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "", false},
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", false},
}};

std::optional<std::int64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? std::nullopt : formats::parse_integer(text);
}

bool has_launched(const Launcher& launcher) {
  // The names of torchrun's variables are too plain to be taken on their own.
  if (launcher.rank == std::string_view("RANK") && std::getenv("TORCHELASTIC_RUN_ID") == nullptr)
    return false;
  return number_in(launcher.rank) || number_in(launcher.processes);
}

}  // namespace

std::optional<Launch> Launch::find() {
  const auto first = std::ranges::find_if(kLaunchers, has_launched);
  if (first == kLaunchers.end()) return std::nullopt;
  Launch launch{.rank = number_in(first->rank).value_or(0),
                .local_processes = number_in(first->local_processes),
                .serves_mpi = first->serves_mpi,
                .is_one_job = number_in("OMPI_COMM_WORLD_SIZE") || number_in("PMI_SIZE")};
  // PMIx gives only a rank, and the launcher behind it may give the size.
  const auto sized = std::find_if(first, kLaunchers.end(), [](const Launcher& launcher) {
    return has_launched(launcher) && number_in(launcher.processes);
  });
  if (sized != kLaunchers.end()) launch.processes = number_in(sized->processes);
  if (launch.rank == 0) {
    const bool is_alone = launch.processes ? *launch.processes <= 1 : !launch.serves_mpi;
    // Under `srun --pty bash`, what the user types runs in the first task only.
    const bool is_typed = std::getenv("SLURM_PTY_PORT") != nullptr && sized == &kLaunchers.back();
    if (is_alone || is_typed) return std::nullopt;
  }
  const char* variable = launch.rank == 0 && launch.processes ? sized->processes : first->rank;
  launch.evidence = fmt::format("{}={}", variable, number_in(variable).value_or(0));
  return launch;
}

}  // namespace spiketrace::recipe

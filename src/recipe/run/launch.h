#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace spiketrace::recipe {

/// What a launcher such as mpirun or srun has told this process, through its environment.
struct Launch {
  /// Nothing if no launcher started it, or one started it alone.
  static std::optional<Launch> find();

  /// The variable that gave it away, such as "SLURM_PROCID=3".
  std::string evidence;
  std::int64_t rank = 0;
  /// Not every launcher says how many processes there are, in all or on this machine.
  std::optional<std::int64_t> processes;
  std::optional<std::int64_t> local_processes;
  /// Whether it gave MPI a way to find the others.
  bool serves_mpi = false;
  /// Started by mpirun or its like, whose processes are always one job. Others also start sweeps.
  bool is_one_job = false;
};

}  // namespace spiketrace::recipe

#pragma once

#include <memory>
#include <span>

namespace spiketrace::cli {

/// The machine's own MPI, opened at run time, so that a build needs none and suits any launcher.
/// Two binary interfaces exist: Open MPI's, and MPICH's, which Intel MPI, MVAPICH and Cray's share.
class Mpi {
 public:
  /// Throws a ValueError with the remedy if there is none.
  static std::unique_ptr<Mpi> open();
  virtual ~Mpi() = default;

  struct Place {
    int rank = 0;
    int size = 1;
  };
  virtual Place join() = 0;
  virtual void leave() = 0;
  /// Replaces each number by its sum over the job.
  virtual void sum(std::span<double> numbers) = 0;
};

}  // namespace spiketrace::cli

#pragma once

#include <span>
#include <string>

#include "backends/cpu/frames.h"
#include "backends/cpu/routine.h"

// Generates machine code for AVX2 and AVX-512, in the process. It makes one function of consecutive
// kernels, with their sizes and addresses built in, and with the loops over steps and samples
// inside. The operations and their order are the interpreter's, and so are the bits.
namespace spiketrace::cpu::x86 {

/// Why no code can be generated here, or nothing if it can.
std::string obstacle();

/// For one program.
class Generator {
 public:
  virtual ~Generator() = default;

  /// Whether `fuse` takes this kernel.
  virtual bool can_fuse(const Kernel& kernel) const = 0;
  /// One routine for consecutive kernels of a sweep, whose steps go the way of `direction`.
  virtual RoutinePtr fuse(std::span<const Kernel* const> kernels, int direction) const = 0;
  /// A routine that threads can share, each taking a slice of the row. It is null for a map that is
  /// left to the interpreter.
  virtual RoutinePtr slice(const kernel::Map& map) const = 0;
};

/// There must be no obstacle. The program and its frames must outlive the result.
std::unique_ptr<Generator> make_generator(const Setting& setting, const Frames& frames);

}  // namespace spiketrace::cpu::x86

#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backends/cpu/frames.h"
#include "backends/cpu/routine.h"
#include "backends/cpu/x86/generator.h"

namespace spiketrace::cpu {

/// Each *wave* has routines that may run side by side, once the waves before it are done.
using Waves = std::vector<Routines>;

/// The kernel, if it packs a matrix into panels, and otherwise null.
const kernel::Repack* as_packing(const Kernel& kernel, const Program& program);

/// Makes a program's routines: generated code where it may, and otherwise those compiled in.
class RoutineMaker {
 public:
  using Supplier = std::function<RoutinePtr(const Kernel&)>;

  RoutineMaker(const Setting& setting, const Frames& frames, bool generates_code);

  const Program& program() const { return setting_.program; }
  bool generates_code() const { return generator_ != nullptr; }

  /// For the kernels of the setup or the finish. `given` may supply a routine for one.
  Waves make_waves(std::span<const Kernel* const> kernels, const Supplier& given = {}) const;
  /// For consecutive kernels of a sweep, which may need fewer routines than there are kernels.
  /// `direction` is -1 if the steps will come last to first, and otherwise 1.
  Routines make_fused(std::span<const Kernel* const> kernels, int direction) const;

 private:
  /// One that threads may share.
  RoutinePtr make(const Kernel& kernel) const;

  Setting setting_;
  /// Null under the interpreter.
  std::unique_ptr<x86::Generator> generator_;
};

}  // namespace spiketrace::cpu

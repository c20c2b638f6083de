#pragma once

#include <cstdlib>

#include "support/instruction_sets.h"

namespace spiketrace::test {

/// Runs `body`, in which the CPU devices that are opened use the interpreter or generated code.
auto with_interpreter(bool interprets, const auto& body) {
  struct Restore {
    ~Restore() { unsetenv("SPIKETRACE_INTERPRET"); }
  } const restore;
  SCOPED_TRACE(interprets ? "interpreter" : "generated code, if this instruction set has it");
  setenv("SPIKETRACE_INTERPRET", interprets ? "1" : "0", 1);
  return body();
}

/// Runs `body` in every way that the CPU can run a program.
void for_each_engine(const auto& body) {
  for_each_instruction_set([&] {
    with_interpreter(true, body);
    with_interpreter(false, body);
  });
}

}  // namespace spiketrace::test

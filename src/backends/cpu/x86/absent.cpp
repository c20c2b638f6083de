// Stands in for the generator in a build for another processor.

#include "backends/cpu/x86/generator.h"
#include "base/fail.h"

#ifndef SPIKETRACE_X86
namespace spiketrace::cpu::x86 {

std::string obstacle() { return "this build has no code generator"; }

std::unique_ptr<Generator> make_generator(const Setting&, const Frames&) {
  bug("code is generated only where there is no obstacle");
}

}  // namespace spiketrace::cpu::x86
#endif

#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace spiketrace {

/// Makes this thread treat subnormal numbers as zero while it lives. Traces decay into them, and
/// processors take a hundred times longer over each.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(mode()) {
    if (changes_mode()) set_mode(saved_ | kFlush);
  }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() {
    if (changes_mode()) set_mode(saved_);
  }

 private:
  /// Setting the mode stalls the processor, so one of these inside another does nothing.
  bool changes_mode() const { return (saved_ & kFlush) != kFlush; }

#if defined(__x86_64__)
  static constexpr std::uint64_t kFlush = 0x8040;  // MXCSR.FTZ and MXCSR.DAZ
  static std::uint64_t mode() { return _mm_getcsr(); }
  static void set_mode(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kFlush = 1 << 24;  // FPCR.FZ
  static std::uint64_t mode() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr std::uint64_t kFlush = 0;
  static std::uint64_t mode() { return 0; }
  static void set_mode(std::uint64_t) {}
#endif

  std::uint64_t saved_;
};

}  // namespace spiketrace

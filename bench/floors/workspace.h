// A thread's own memory: zeroed, made on first use, and on huge pages where the system has them.

#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

#ifdef __SSE3__
#include <pmmintrin.h>
#endif

namespace floors {

template <class Contents>
class Workspace {
 public:
  /// Also makes this thread flush subnormal numbers, which decaying traces would reach.
  Contents& enter() {
#ifdef __SSE3__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
    if (contents_ == nullptr) {
      constexpr std::size_t kPage = std::size_t{2} << 20;
      constexpr std::size_t kBytes = (sizeof(Contents) + kPage - 1) / kPage * kPage;
      void* memory = ::operator new(kBytes, std::align_val_t{kPage});
#ifdef MADV_HUGEPAGE
      madvise(memory, kBytes, MADV_HUGEPAGE);
#endif
      contents_ = new (memory) Contents();
    }
    return *contents_;
  }

  Contents& get() const { return *contents_; }

 private:
  /// Kept until the process ends.
  Contents* contents_ = nullptr;
};

}  // namespace floors

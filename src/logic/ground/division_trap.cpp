#include "logic/ground/division_trap.h"

#include <csetjmp>
#include <csignal>
#include <mutex>

namespace spiketrace::logic {
namespace {

/// Holds the handler of SIGFPE for as long as any thread needs it.
class DivisionTrap {
 public:
  explicit DivisionTrap(sigjmp_buf& landing) {
    landing_ = &landing;
    const std::scoped_lock lock(mutex_);
    struct sigaction ours{};
    ours.sa_handler = &on_signal;
    if (users_++ == 0) sigaction(SIGFPE, &ours, &previous_);
  }
  DivisionTrap(const DivisionTrap&) = delete;
  DivisionTrap& operator=(const DivisionTrap&) = delete;
  ~DivisionTrap() {
    landing_ = nullptr;
    const std::scoped_lock lock(mutex_);
    if (--users_ == 0) sigaction(SIGFPE, &previous_, nullptr);
  }

 private:
  static void on_signal(int) {
    if (landing_ != nullptr) siglongjmp(*landing_, 1);
    sigaction(SIGFPE, &previous_, nullptr);
    raise(SIGFPE);
  }

  static inline thread_local sigjmp_buf* landing_ = nullptr;
  static inline std::mutex mutex_;
  static inline int users_ = 0;
  static inline struct sigaction previous_{};
};

}  // namespace

bool run_trapping_division(const std::function<void()>& work) {
  sigjmp_buf landing;
  const DivisionTrap trap(landing);
  if (sigsetjmp(landing, 1) != 0) return false;
  work();
  return true;
}

}  // namespace spiketrace::logic

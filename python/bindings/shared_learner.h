#pragma once

#include <chrono>
#include <thread>
#include <utility>

#include "base/fail.h"
#include "bindings/bindings.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace::python {

/// A learner that Python's threads take turns with. The GIL guards whose turn it is.
class SharedLearner {
 public:
  explicit SharedLearner(Learner learner) : learner_(std::move(learner)) {}

  /// Calls `work(learner)` on this thread's turn, without the GIL.
  template <class Work>
  auto use(Work&& work) {
    take_turn();
    const EndOfTurn end{*this};
    const nb::gil_scoped_release release;
    return work(learner_);
  }

  /// Inside `use`, between the learner's calls: runs Python that may itself use the learner.
  template <class Work>
  auto pause(Work&& work) {
    const nb::gil_scoped_acquire gil;
    user_ = {};
    const Resume resume{*this};
    return work();
  }

  /// For CallOptions::poll: lets Ctrl-C raise, without fighting other threads for the GIL.
  static std::function<void()> signal_check() {
    return [due = Clock::now() + kBetweenChecks]() mutable {
      if (Clock::now() < due) return;
      const nb::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      due = Clock::now() + kBetweenChecks;
    };
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kBetweenChecks{50};

  struct EndOfTurn {
    ~EndOfTurn() { shared.user_ = {}; }
    SharedLearner& shared;
  };
  struct Resume {
    ~Resume() { shared.await_turn(); }
    SharedLearner& shared;
  };

  void take_turn() {
    if (user_ == std::this_thread::get_id()) {
      fail("the learner was used from inside one of its own calls; use it before or after");
    }
    await_turn();
  }

  void await_turn() {
    while (user_ != std::thread::id()) {
      const nb::gil_scoped_release release;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    user_ = std::this_thread::get_id();
  }

  Learner learner_;
  std::thread::id user_;
};

}  // namespace spiketrace::python

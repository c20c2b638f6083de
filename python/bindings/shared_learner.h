#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>
#include <utility>

#include "base/fail.h"
#include "base/fork.h"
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
  void pause(const std::function<void()>& work) {
    const nb::gil_scoped_acquire gil;
    user_ = {};
    try {
      work();
    } catch (...) {
      await_turn();
      throw;
    }
    await_turn();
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
    ~EndOfTurn() {
      if (shared.has_turn()) shared.user_ = {};
    }
    SharedLearner& shared;
  };

  /// A forked child may give a new thread the id of one that it did not inherit.
  bool has_turn() const {
    return user_ == std::this_thread::get_id() && generation_ == fork_generation();
  }

  void take_turn() {
    if (has_turn()) {
      fail("the learner was used from inside one of its own calls; use it before or after");
    }
    await_turn();
  }

  void await_turn() {
    while (user_ != std::thread::id()) {
      if (generation_ != fork_generation()) fail_after_fork("a call was using this learner");
      const nb::gil_scoped_release release;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    user_ = std::this_thread::get_id();
    generation_ = fork_generation();
  }

  Learner learner_;
  std::thread::id user_;
  /// Of the process that `user_` is a thread of.
  std::uint32_t generation_ = 0;
};

}  // namespace spiketrace::python

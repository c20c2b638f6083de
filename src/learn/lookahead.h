#pragma once

#include <memory>

#include "spiketrace/learn/fit.h"

namespace spiketrace {

/// One pass over a source. For a GPU it pulls each batch one early, and so must copy them.
class Lookahead {
 public:
  Lookahead(BatchSource& source, const Learner& learner)
      : source_(source), looks_ahead_(learner.options().device.name != "cpu") {}

  /// Null once the pass is over.
  const Batch* next();
  /// For CallOptions::upcoming.
  std::shared_ptr<const Input> upcoming() const;

 private:
  struct Held {
    Batch batch;
    std::vector<Tensor> arrays;
    std::vector<std::vector<Event>> events;
  };
  std::shared_ptr<Held> pull();

  BatchSource& source_;
  bool looks_ahead_;
  std::shared_ptr<Held> current_;
  std::optional<std::shared_ptr<Held>> ahead_;
};

}  // namespace spiketrace

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "spiketrace/base/random.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/nn/leak.h"
#include "spiketrace/nn/linear.h"

namespace spiketrace::nn {

struct ReadoutOptions {
  LinearOptions linear;
  TimeConstant tau{10};
};

/// y = leak y' + (1 - leak) (x weight + bias)
class LeakyReadout : public Module {
 public:
  LeakyReadout(std::int64_t inputs, std::int64_t outputs, Random random,
               const ReadoutOptions& options = {},
               SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  std::shared_ptr<Linear> linear_;
  std::shared_ptr<Leak> leak_;
  State y_;
};

/// average_pool or max_pool.
class Pool : public Module {
 public:
  enum class Kind { average, max };
  Pool(Kind kind, Dims window, Dims stride = {},
       SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Kind kind_;
  Dims window_, stride_;
};

/// Joins all axes but the batch.
class Flatten : public Module {
  Value step(const Value& x) override;
};

/// The mean of its input over the steps so far. Scored at the last step alone, it gives a loss on
/// the whole sequence.
class TimeAverage : public Module {
 public:
  explicit TimeAverage(std::int64_t size, SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  State sum_, steps_;
};

/// Feeds each layer's output to the next. The layers' paths are "0", "1", ...
class Sequential : public Module {
 public:
  explicit Sequential(std::vector<std::shared_ptr<Module>> layers);

 private:
  Value step(const Value& x) override;

  std::vector<std::shared_ptr<Module>> layers_;
};

}  // namespace spiketrace::nn

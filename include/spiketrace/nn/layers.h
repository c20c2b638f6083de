#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "spiketrace/base/random.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/nn/leak.h"

namespace spiketrace::nn {

struct LinearOptions {
  bool bias = true;
  /// Weights start normal, with standard deviation weight_scale / sqrt(inputs). Biases start at 0.
  double weight_scale = 1;
};

/// y = x weight + bias
class Linear : public Module {
 public:
  Linear(std::int64_t inputs, std::int64_t outputs, Random random,
         const LinearOptions& options = {}, SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  Param weight_;
  std::optional<Param> bias_;
};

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

/// g = sigmoid(update([x, h']))     r = sigmoid(reset([x, h']))
/// h = (1 - g) h' + g tanh(candidate([x, r h']))
class Gru : public Module {
 public:
  Gru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
      SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  std::shared_ptr<Linear> update_, reset_, candidate_;
  State h_;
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

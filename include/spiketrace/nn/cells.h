#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "spiketrace/nn/linear.h"

// Recurrent cells that do not spike. A prime marks the previous step, and each named map is a
// Linear.
namespace spiketrace::nn {

/// A state `h`, and the maps that drive it.
class Cell : public Module {
 protected:
  Cell(std::int64_t inputs, std::int64_t size, Random random, LinearOptions options,
       SourceLocation where);

  /// Declares maps of x alone, or of [x, h].
  void add_maps_of_input(const std::vector<std::string>& names) { add_maps(names, inputs_); }
  void add_maps_of_both(const std::vector<std::string>& names) { add_maps(names, inputs_ + size_); }
  void add_maps(const std::vector<std::string>& names, std::int64_t inputs);
  Value map(const std::string& name, const Value& x) const;
  Value map(const std::string& name, const Value& x, const Value& h) const;
  /// Sets h, and returns it.
  Value become(const Value& h) const;

  State h_;

 private:
  std::int64_t inputs_, size_;
  Random random_;
  LinearOptions options_;
  std::map<std::string, std::shared_ptr<Linear>> maps_;
};

/// h = tanh(candidate([x, h']))
class Rnn : public Cell {
 public:
  Rnn(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
      const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// g = sigmoid(update([x, h']))     r = sigmoid(reset([x, h']))
/// h = (1 - g) h' + g tanh(candidate([x, r h']))
class Gru : public Cell {
 public:
  Gru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
      const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// The minimal gated unit (Zhou et al. 2016): a Gru whose r is its g.
class Mgu : public Cell {
 public:
  Mgu(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
      const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// With every map of [x, h']:
/// c = sigmoid(forget + 1) c' + sigmoid(input) tanh(candidate)     h = sigmoid(output) tanh(c)
class Lstm : public Cell {
 public:
  Lstm(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
       const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  State c_;
};

/// An Lstm with a refined forget gate (Gu et al. 2020). sigmoid(forget_bias) starts uniform.
/// f = sigmoid(forget + forget_bias)     r = sigmoid(refine - forget_bias)
/// g = 2 r f + (1 - 2 r) f^2     c = g c' + (1 - g) tanh(candidate)     h = sigmoid(output) tanh(c)
class UrLstm : public Cell {
 public:
  UrLstm(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
         const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  State c_;
  Param forget_bias_;
};

/// Chen 2017:  z = tanh(candidate(x))     f = sigmoid(forget([z, h']))     h = f h' + (1 - f) z
class MinimalRnn : public Cell {
 public:
  MinimalRnn(std::int64_t inputs, std::int64_t size, Random random,
             const LinearOptions& options = {},
             const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// Feng et al. 2024:  g = sigmoid(update(x))     h = (1 - g) h' + g candidate(x)
class MinGru : public Cell {
 public:
  MinGru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
         const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// Feng et al. 2024:  f = sigmoid(forget(x))     i = sigmoid(input(x))
/// h = (f h' + i candidate(x)) / (f + i)
class MinLstm : public Cell {
 public:
  MinLstm(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
          const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// The chaos-free network (Laurent and von Brecht 2017):
/// h = sigmoid(forget([x, h'])) tanh(h') + sigmoid(input([x, h'])) tanh(candidate(x))
class Cfn : public Cell {
 public:
  Cfn(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
      const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;
};

/// The linear recurrent unit (Orvieto et al. 2023). Its state is the complex h + i h_imaginary, and
/// its output is as wide as its input.
/// lambda = exp(-exp(nu_log) + i exp(theta_log))
/// state = lambda state' + exp(gamma_log) (real(x) + i imaginary(x))
/// y = output([h, h_imaginary]) + skip x
class Lru : public Cell {
 public:
  Lru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options = {},
      const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  State h_imaginary_;
  std::shared_ptr<Linear> output_;
  Param nu_log_, theta_log_, gamma_log_, skip_;
};

}  // namespace spiketrace::nn

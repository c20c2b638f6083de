#include "spiketrace/nn/cells.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

/// The streams that maps draw from count up from 0.
constexpr std::uint64_t kOwnStream = 100;

/// `function` of draws that are uniform on (0, 1).
Tensor from_uniform(std::int64_t size, Random random, double (*function)(double)) {
  Tensor values(DType::float64, {size});
  for (double& value : values.values<double>())
    value = function((1 + size * random.uniform()) / (size + 2));
  return values;
}

/// |lambda|^2 is uniform, as in the paper, between these.
double squared_radius(double u) { return std::lerp(0.9 * 0.9, 0.999 * 0.999, u); }

}  // namespace

Catalog cell_catalog() {
  return {{"rnn", entry<Rnn>(linear_options)},
          {"gru", entry<Gru>(linear_options)},
          {"mgu", entry<Mgu>(linear_options)},
          {"lstm", entry<Lstm>(linear_options)},
          {"ur_lstm", entry<UrLstm>(linear_options)},
          {"minimal_rnn", entry<MinimalRnn>(linear_options)},
          {"min_gru", entry<MinGru>(linear_options)},
          {"min_lstm", entry<MinLstm>(linear_options)},
          {"cfn", entry<Cfn>(linear_options)},
          {"lru", entry<Lru>(linear_options)}};
}

Cell::Cell(std::int64_t inputs, std::int64_t size, Random random, LinearOptions options,
           SourceLocation where)
    : h_(add("h", State({fitting(inputs, positive("size", size))}, {}, where))),
      inputs_(element_count({positive("inputs", inputs)})),
      size_(size),
      random_(random),
      options_(std::move(options)) {
  set_origin(std::move(where));
}

void Cell::add_maps(const std::vector<std::string>& names, std::int64_t inputs) {
  for (const std::string& name : names) {
    const Random random = random_.fork(maps_.size());
    maps_[name] = add(name, std::make_shared<Linear>(inputs, size_, random, options_, origin()));
  }
}

Value Cell::map(const std::string& name, const Value& x) const { return (*maps_.at(name))(x); }

Value Cell::map(const std::string& name, const Value& x, const Value& h) const {
  return map(name, concatenate({x, h}, -1));
}

Value Cell::become(const Value& h) const {
  h_.set(h);
  return h_.value();
}

Rnn::Rnn(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
         const SourceLocation& where)
    : Cell(inputs, fitting(size, size), random, options, where) {
  add_maps_of_both({"candidate"});
}

Value Rnn::step(const Value& x) { return become(tanh(map("candidate", x, h_.value()))); }

Gru::Gru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
         const SourceLocation& where)
    : Cell(inputs, fitting(size, size), random, options, where) {
  add_maps_of_both({"update", "reset", "candidate"});
}

Value Gru::step(const Value& x) {
  const Value h = h_.value();
  const Value g = sigmoid(map("update", x, h)), r = sigmoid(map("reset", x, h));
  return become((1 - g) * h + g * tanh(map("candidate", x, r * h)));
}

Mgu::Mgu(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
         const SourceLocation& where)
    : Cell(inputs, fitting(size, size), random, options, where) {
  add_maps_of_both({"update", "candidate"});
}

Value Mgu::step(const Value& x) {
  const Value h = h_.value(), g = sigmoid(map("update", x, h));
  return become((1 - g) * h + g * tanh(map("candidate", x, g * h)));
}

Lstm::Lstm(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
           const SourceLocation& where)
    : Cell(inputs, fitting(size, size), random, options, where),
      c_(add("c", State({size}, {}, where))) {
  add_maps_of_both({"input", "forget", "candidate", "output"});
}

Value Lstm::step(const Value& x) {
  const Value h = h_.value();
  c_.set(sigmoid(map("forget", x, h) + 1) * c_.value() +
         sigmoid(map("input", x, h)) * tanh(map("candidate", x, h)));
  return become(sigmoid(map("output", x, h)) * tanh(c_.value()));
}

UrLstm::UrLstm(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
               const SourceLocation& where)
    : Cell(inputs, fitting(size, size), random, options, where),
      c_(add("c", State({size}, {}, where))),
      forget_bias_(
          add("forget_bias", Param(from_uniform(size, random.fork(kOwnStream),
                                                [](double u) { return std::log(u / (1 - u)); }),
                                   where))) {
  add_maps_of_both({"forget", "refine", "candidate", "output"});
}

Value UrLstm::step(const Value& x) {
  const Value h = h_.value();
  const Value f = sigmoid(map("forget", x, h) + forget_bias_);
  const Value r = sigmoid(map("refine", x, h) - forget_bias_);
  const Value g = 2 * r * f + (1 - 2 * r) * square(f);
  c_.set(g * c_.value() + (1 - g) * tanh(map("candidate", x, h)));
  return become(sigmoid(map("output", x, h)) * tanh(c_.value()));
}

MinimalRnn::MinimalRnn(std::int64_t inputs, std::int64_t size, Random random,
                       const LinearOptions& options, const SourceLocation& where)
    : Cell(inputs, fitting(size, size), random, options, where) {
  add_maps_of_input({"candidate"});
  add_maps({"forget"}, 2 * size);
}

Value MinimalRnn::step(const Value& x) {
  const Value z = tanh(map("candidate", x)), f = sigmoid(map("forget", z, h_.value()));
  return become(f * h_.value() + (1 - f) * z);
}

MinGru::MinGru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
               const SourceLocation& where)
    : Cell(inputs, size, random, options, where) {
  add_maps_of_input({"update", "candidate"});
}

Value MinGru::step(const Value& x) {
  const Value g = sigmoid(map("update", x));
  return become((1 - g) * h_.value() + g * map("candidate", x));
}

MinLstm::MinLstm(std::int64_t inputs, std::int64_t size, Random random,
                 const LinearOptions& options, const SourceLocation& where)
    : Cell(inputs, size, random, options, where) {
  add_maps_of_input({"forget", "input", "candidate"});
}

Value MinLstm::step(const Value& x) {
  // f / (f + i), in a form that stays finite where both underflow.
  const Value kept = sigmoid(softplus(-map("input", x)) - softplus(-map("forget", x)));
  return become(kept * h_.value() + (1 - kept) * map("candidate", x));
}

Cfn::Cfn(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
         const SourceLocation& where)
    : Cell(inputs, fitting(size, size), random, options, where) {
  add_maps_of_both({"forget", "input"});
  add_maps_of_input({"candidate"});
}

Value Cfn::step(const Value& x) {
  const Value h = h_.value();
  return become(sigmoid(map("forget", x, h)) * tanh(h) +
                sigmoid(map("input", x, h)) * tanh(map("candidate", x)));
}

Lru::Lru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
         const SourceLocation& where)
    : Cell(inputs, size, random, options, where),
      h_imaginary_(add("h_imaginary", State({size}, {}, where))),
      output_(add("output", std::make_shared<Linear>(2 * size, inputs, random.fork(kOwnStream + 2),
                                                     options, where))),
      nu_log_(add("nu_log", Param(from_uniform(size, random.fork(kOwnStream),
                                               [](double u) {
                                                 return std::log(-std::log(squared_radius(u)) / 2);
                                               }),
                                  where))),
      theta_log_(add("theta_log",
                     Param(from_uniform(size, random.fork(kOwnStream + 1),
                                        [](double u) { return std::log(std::numbers::pi * u); }),
                           where))),
      gamma_log_(add("gamma_log", Param(from_uniform(size, random.fork(kOwnStream),
                                                     [](double u) {
                                                       return std::log(1 - squared_radius(u)) / 2;
                                                     }),
                                        where))),
      skip_(add("skip", Param(Tensor::full({inputs}, 1), where))) {
  add_maps_of_input({"real", "imaginary"});
}

Value Lru::step(const Value& x) {
  const Value radius = exp(-exp(nu_log_)), angle = exp(theta_log_), gain = exp(gamma_log_);
  const Value a = radius * cos(angle), b = radius * sin(angle);
  const Value real = h_.value(), imaginary = h_imaginary_.value();
  h_.set(a * real - b * imaginary + gain * map("real", x));
  h_imaginary_.set(b * real + a * imaginary + gain * map("imaginary", x));
  return (*output_)(concatenate({h_.value(), h_imaginary_.value()}, -1)) + skip_ * x;
}

}  // namespace spiketrace::nn

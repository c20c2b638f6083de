// A leaky unit learns its time constant online, from a stream that it sees once.

#include <spiketrace/spiketrace.h>

#include <cmath>
#include <filesystem>
#include <iostream>

namespace st = spiketrace;

class Leaky : public st::Module {
  st::Value step(const st::Value& x) override {
    v_.set(sigmoid(logit_) * v_.value() + x);
    return v_.value();
  }

  st::Param logit_ = add("logit", st::Param(st::Tensor::full({1}, 0)));
  st::State v_ = add("v", st::State({1}));
};

int main() try {
  Leaky model;
  st::Learner learner(model, {"batch", 1}, st::losses::squared_error, {.rule = {"d_rtrl"}});
  learner.report().show();
  learner.set_optimizer({.name = "adam", .learning_rate = 0.02});

  st::Random random;
  double target = 0;
  for (int t = 0; t < 2000; ++t) {
    const double x = random.normal();
    target = 0.8 * target + x;
    learner.step(st::Tensor::full({1, 1}, x), st::Tensor::full({1, 1}, target));
  }

  st::save(learner, "leaky.safetensors");
  const double logit = st::load("leaky.safetensors").parameters().at("logit").to_doubles()[0];
  std::filesystem::remove("leaky.safetensors");
  const double leak = 1 / (1 + std::exp(-logit));
  std::cout << "The learned leak is " << leak << ", and the true one 0.8.\n";
  return std::abs(leak - 0.8) < 0.01 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

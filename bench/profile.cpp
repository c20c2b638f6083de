// Times the reference workload through the C++ interface, for profilers and for comparison with the
// Python one.
//
//   profile [rule [window [threads [seconds]]]]    one gradient
//   profile step SIZE                              microseconds for one learning step at batch 1

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "spiketrace/spiketrace.h"

namespace st = spiketrace;

namespace {

constexpr std::int64_t kSteps = 100, kBatch = 32, kInputs = 700, kHidden = 256, kClasses = 20;

class Net : public st::Module {
 public:
  Net(std::int64_t inputs, std::int64_t hidden)
      : w_in_(weight("w_in", inputs, hidden, 1.5)),
        w_rec_(weight("w_rec", hidden, hidden, 0.5)),
        w_out_(weight("w_out", hidden, kClasses, 1)),
        v_(add("v", st::State({hidden}))),
        y_(add("y", st::State({kClasses}))) {}

 private:
  st::Value step(const st::Value& x) override {
    const st::Value z = spike(v_.value() - 1);
    v_.set(0.9 * v_.value() + matmul(x, w_in_) + matmul(z, w_rec_) - detach(z));
    y_.set(0.8 * y_.value() + matmul(spike(v_.value() - 1), w_out_));
    return y_.value();
  }

  st::Param weight(const char* name, std::int64_t rows, std::int64_t columns, double gain) {
    return add(name, st::Param(random_.normal({rows, columns}, gain / std::sqrt(rows))));
  }

  st::Random random_;
  st::Param w_in_, w_rec_, w_out_;
  st::State v_, y_;
};

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void time_step(std::int64_t size) {
  constexpr int kRounds = 30, kCalls = 1000;
  Net net(size, size);
  st::Learner learner(net, {"batch", size}, st::losses::cross_entropy, {{"pp_prop"}});
  learner.set_optimizer({});
  const st::Tensor spikes(st::DType::boolean, {1, size}), label(st::DType::int64, {1});
  const st::TensorView input = spikes;
  const std::optional<st::TensorView> target = label;
  double least = INFINITY;
  for (int round = 0; round < kRounds; ++round) {
    least = std::min(least, milliseconds([&] {
                       for (int call = 0; call < kCalls; ++call) learner.step(input, target);
                     }));
  }
  fmt::print("{:.3f}\n", least * 1000 / kCalls);
}

void profile(const std::vector<std::string>& arguments) {
  if (arguments.size() == 2 && arguments[0] == "step") return time_step(std::stoi(arguments[1]));
  st::CompileOptions options;
  if (!arguments.empty()) options.rule.name = arguments[0];
  if (arguments.size() > 1 && arguments[1] != "0") options.rule.window = std::stoi(arguments[1]);
  if (arguments.size() > 2) options.device.threads = std::stoi(arguments[2]);
  const double seconds = arguments.size() > 3 ? std::stod(arguments[3]) : 1;

  st::Random random(1);
  st::Tensor spikes(st::DType::boolean, {kSteps, kBatch, kInputs});
  for (bool& spike : spikes.values<bool>()) spike = random.uniform() < 0.05;
  st::Tensor labels(st::DType::int64, {kBatch});
  for (std::int64_t& label : labels.values<std::int64_t>()) label = random.below(kClasses);

  Net net(kInputs, kHidden);
  std::optional<st::Learner> learner;
  const auto gradient = [&] { learner->grad({spikes.view(), labels}); };
  const double first = milliseconds([&] {
    learner.emplace(net, st::TracingShape{"batch", kInputs}, st::losses::cross_entropy, options);
    gradient();
  });
  std::vector<double> times;
  double total = 0;
  while (total < 1000 * seconds) total += times.emplace_back(milliseconds(gradient));
  std::ranges::sort(times);
  fmt::print("{}: median {:.3f} ms, least {:.3f} ms; compiling and the first call {:.1f} ms\n",
             options.rule.name, times[times.size() / 2], times[0], first);
}

}  // namespace

int main(int argc, char** argv) try {
  profile({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

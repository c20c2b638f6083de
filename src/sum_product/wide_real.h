#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace spiketrace {

/// A number of 0 or more, with a double's precision and no underflow. Unlike a logarithm, it is
/// added without calling exp.
class WideReal {
 public:
  WideReal() = default;
  /// `value` is finite.
  explicit WideReal(double value) : fraction_(value) {
    normalize();
    normalize();
  }
  static WideReal from_log(double log) {
    if (std::isinf(log)) return {};
    const double scale = std::round(log / kLogStep);
    return {std::exp(std::clamp(log - scale * kLogStep, -kLogStep / 2, kLogStep / 2)), scale};
  }

  bool is_zero() const { return fraction_ == 0; }
  double log() const { return std::log(fraction_) + scale_ * kLogStep; }
  /// The nearest double.
  explicit operator double() const {
    return std::ldexp(fraction_, kStepBits * static_cast<int>(std::clamp(scale_, -4.0, 4.0)));
  }

  friend WideReal operator*(WideReal a, WideReal b) {
    return {a.fraction_ * b.fraction_, a.scale_ + b.scale_};
  }
  friend WideReal operator/(WideReal a, WideReal b) {
    return {a.fraction_ / b.fraction_, a.scale_ - b.scale_};
  }
  WideReal& operator+=(WideReal other) {
    if (other.is_zero()) return *this;
    if (is_zero() || other.scale_ > scale_) std::swap(*this, other);
    if (other.scale_ == scale_) fraction_ += other.fraction_;
    if (other.scale_ == scale_ - 1) fraction_ += other.fraction_ / kStep;
    normalize();
    return *this;
  }

 private:
  static constexpr int kStepBits = 512;
  static constexpr double kStep = 0x1p512;
  static constexpr double kLogStep = kStepBits * std::numbers::ln2;

  WideReal(double fraction, double scale) : fraction_(fraction), scale_(scale) { normalize(); }

  void normalize() {
    if (fraction_ > 0x1p256) {
      fraction_ /= kStep;
      ++scale_;
    } else if (fraction_ < 0x1p-256 && fraction_ > 0) {
      fraction_ *= kStep;
      --scale_;
    }
  }

  /// The value is fraction * kStep^scale. The fraction is 0, or within a factor 2^256 of 1.
  double fraction_ = 0;
  double scale_ = 0;
};

}  // namespace spiketrace

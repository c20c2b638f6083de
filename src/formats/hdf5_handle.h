#pragma once

#include <hdf5.h>

#include <string>

#include "base/fork.h"

namespace spiketrace::formats {

/// While this lives, the library prints no errors, and no fork copies its lock while that is held.
class Hdf5Quiet {
 public:
  Hdf5Quiet() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Hdf5Quiet(const Hdf5Quiet&) = delete;
  Hdf5Quiet& operator=(const Hdf5Quiet&) = delete;
  ~Hdf5Quiet() { H5Eset_auto2(H5E_DEFAULT, printer_, data_); }

 private:
  ForkDelay delay_;
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

[[noreturn]] void fail_in_hdf5(const std::string& name);

/// Passes on what a call of the library returned, unless that means failure.
template <class Status>
Status checked(Status status, const std::string& name) {
  if (status < 0) fail_in_hdf5(name);
  return status;
}

class Hdf5Handle {
 public:
  Hdf5Handle(hid_t id, const std::string& name) : id_(checked(id, name)) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() {
    const ForkDelay delay;
    H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace spiketrace::formats

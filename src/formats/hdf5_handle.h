#pragma once

#include <hdf5.h>

#include <optional>
#include <string>
#include <vector>

#include "base/fork.h"
#include "formats/numbers.h"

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

/// Of one of the machine's own types. Nothing if it is no number, or too wide.
std::optional<DType> number_type_of(hid_t type, const std::string& name);

/// Passes on what a call of the library returned, unless that means failure.
template <class Status>
Status checked(Status status, const std::string& name) {
  if (status < 0) fail_in_hdf5(name);
  return status;
}

/// H5Dread, with a failure that says why.
void read_selection(hid_t array, hid_t type, hid_t in_memory, hid_t in_file, void* out,
                    const std::string& name);

// These are Hdf5File's methods, for any object. `name` is for messages.
std::vector<std::string> members_of(hid_t parent, const std::string& group,
                                    const std::string& name);
std::optional<std::string> text_attribute(hid_t object, const std::string& key,
                                          const std::string& name);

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

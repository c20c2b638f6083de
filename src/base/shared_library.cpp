#include "base/shared_library.h"

#include <dlfcn.h>

#include <utility>

#include "base/fail.h"

namespace spiketrace {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, std::string remedy)
    : remedy_(std::move(remedy)) {
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
  }
  fail("{} cannot be loaded; {}", names.front(), remedy_);
}

void SharedLibrary::preload(const std::string& name) {
  dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
}

bool SharedLibrary::has(const char* symbol) const { return dlsym(handle_, symbol) != nullptr; }

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail("a library is too old to have {}; {}", symbol, remedy_);
  return address;
}

}  // namespace spiketrace

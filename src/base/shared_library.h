#pragma once

#include <string>
#include <vector>

namespace spiketrace {

/// A library opened at run time. It is never closed, since drivers start threads.
class SharedLibrary {
 public:
  /// Opens the first of `names` that exists. If none does, throws a ValueError with `remedy`.
  SharedLibrary(const std::vector<std::string>& names, std::string remedy);

  /// Opens one if it exists, so that another library finds it by its name alone.
  static void preload(const std::string& name);

  bool has(const char* symbol) const;
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
  std::string remedy_;
};

}  // namespace spiketrace

#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "spiketrace/base/tensor.h"

namespace spiketrace::test {

namespace fs = std::filesystem;

/// In the checkout; or in SPIKETRACE_TEST_FILES, for tests that have been taken elsewhere.
inline fs::path source_path(const std::string& name) {
  const char* const elsewhere = std::getenv("SPIKETRACE_TEST_FILES");
  return fs::path(elsewhere != nullptr ? elsewhere : SPIKETRACE_SOURCE_DIR) / name;
}

inline fs::path io_sample(const std::string& name) {
  return source_path("tests/formats/samples/" + name);
}

inline std::string read_bytes(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// A version 1 .npy file with this dictionary for a header.
inline std::string npy_bytes(const std::string& header, const std::string& data = "") {
  const std::string length{static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return std::string("\x93NUMPY\x01\0", 8) + length + header + data;
}

/// A test that works in an empty folder of its own.
class InFolder : public testing::Test {
 protected:
  InFolder() {
    std::string pattern = fs::temp_directory_path() / "spiketrace-test-XXXXXX";
    folder_ = ::mkdtemp(pattern.data());
    fs::current_path(folder_);
  }
  ~InFolder() override {
    fs::current_path(before_);
    fs::remove_all(folder_);
  }

  static fs::path write(const fs::path& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

  static fs::path write_npy(const fs::path& path, const Tensor& array) {
    std::string shape;
    for (const std::int64_t size : array.dims()) shape += fmt::format("{}, ", size);
    const std::string header =
        fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}\n",
                    to_string(array.dtype())[0], size_of(array.dtype()), shape);
    const auto bytes = array.bytes();
    return write(path,
                 npy_bytes(header, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  }

 private:
  fs::path before_ = fs::current_path();
  fs::path folder_;
};

}  // namespace spiketrace::test

#include <sys/resource.h>
#include <sys/stat.h>

#include <cmath>
#include <csignal>
#include <numeric>

#include "formats/bytes.h"
#include "formats/npy.h"
#include "formats/safetensors.h"
#include "spiketrace/base/error.h"
#include "spiketrace/base/random.h"
#include "support/errors.h"
#include "support/files.h"

namespace spiketrace::formats {
namespace {

using namespace test;
using testing::ElementsAre;

void write_text(const fs::path& path, std::string_view text) {
  write_atomically(path, {std::as_bytes(std::span(text))});
}

std::ptrdiff_t files_here() { return std::distance(fs::directory_iterator("."), {}); }

using Files = InFolder;

TEST_F(Files, WhatCannotBeReadIsNamed) {
  ::mkfifo("pipe", 0600);
  EXPECT_THAT([] { InputFile("absent"); }, Refuses<FileError>("absent", "No such file"));
  EXPECT_THAT([] { InputFile("."); }, Refuses<FileError>("folder"));
  EXPECT_THAT([] { InputFile("pipe"); }, Refuses<FileError>("pipe", "name a file"));
}

TEST_F(Files, AWriteReplacesTheTargetOfALink) {
  write("target", "old");
  fs::create_symlink("target", "link");
  write_text("link", "new");
  EXPECT_TRUE(fs::is_symlink("link"));
  EXPECT_EQ(read_bytes("target"), "new");
  EXPECT_EQ(files_here(), 2);
}

TEST_F(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  write("file", "old");
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tiny{.rlim_cur = 5, .rlim_max = before.rlim_max};
  const auto write_past_limit = [&] {
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &tiny);
    const std::shared_ptr<void> restore(nullptr, [&](void*) {
      ::setrlimit(RLIMIT_FSIZE, &before);
      std::signal(SIGXFSZ, handler);
    });
    write_text("file", "far too long");
  };
  EXPECT_THAT(write_past_limit, Refuses<FileError>("cannot write file", "too large"));
  EXPECT_THAT([] { write_text("absent/file", ""); }, Refuses<FileError>("absent/file"));
  EXPECT_THAT([] { write_text(".", ""); }, Refuses<FileError>("folder"));
  EXPECT_EQ(read_bytes("file"), "old");
  EXPECT_EQ(files_here(), 1);
}

TEST(Half, EveryFiniteValueFollowsTheDefinition) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const int exponent = bits >> 10;
    const double value =
        std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    ASSERT_EQ(widen_half(bits), value);
    ASSERT_EQ(widen_half(bits | 0x8000), -value);
  }
  EXPECT_TRUE(std::isinf(widen_half(0x7c00)));
  EXPECT_TRUE(std::isnan(widen_half(0x7e00)));
}

TEST(Half, ManyAreWidenedAsEachIs) {
  std::vector<std::uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> values(all.size());
  widen_halves(all, values);
  for (const std::uint16_t bits : all) {
    const double expected = widen_half(bits);
    ASSERT_EQ(std::bit_cast<std::uint64_t>(values[bits]), std::bit_cast<std::uint64_t>(expected));
  }
}

using Npy = InFolder;

TEST_F(Npy, ReadsWhatNumPyWrote) {
  std::vector<double> counting(24);
  std::iota(counting.begin(), counting.end(), 0);
  for (const char* name :
       {"fortran_big_endian_f2.npy", "version_2_big_endian_i8.npy", "version_3_u2.npy"}) {
    NpyFile file(test::io_sample(name));
    EXPECT_EQ(file.dims(), (Dims{2, 3, 4})) << name;
    EXPECT_EQ(file.read().to_doubles(), counting) << name;
    EXPECT_EQ(file.read_row(1).to_doubles(), std::vector(counting.begin() + 12, counting.end()));
  }
}

TEST_F(Npy, KeepsEveryElementType) {
  for (int type = 0; type <= static_cast<int>(DType::float64); ++type) {
    const Tensor array(Tensor::from<int>({3}, {0, 1, 100}), static_cast<DType>(type));
    const Tensor read = NpyFile(write_npy("a.npy", array)).read();
    EXPECT_EQ(read.dtype(), array.dtype());
    EXPECT_EQ(read.to_doubles(), array.to_doubles());
  }
}

TEST_F(Npy, ReadsHeadersOfOtherWriters) {
  const std::string header = R"({"shape":(2L,),"descr":"|u1","fortran_order":False})";
  EXPECT_THAT(NpyFile(write("a.npy", npy_bytes(header, "\5\6"))).read().to_doubles(),
              ElementsAre(5, 6));
}

TEST_F(Npy, RefusesWhatItCannotRead) {
  const auto opening = [](const std::string& type, const std::string& shape) {
    const std::string header =
        fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}}}", type, shape);
    return [=] { NpyFile(write("a.npy", npy_bytes(header))).read(); };
  };
  EXPECT_THAT(opening("'|O'", "(1,)"), Refuses<FileError>("a.npy", "Python objects"));
  EXPECT_THAT(opening("'<c8'", "(1,)"), Refuses<FileError>("'c8'"));
  EXPECT_THAT(opening("[('t', '<i8')]", "(1,)"), Refuses<FileError>("named fields"));
  EXPECT_THAT(opening("'<f4'", "(1, x)"), Refuses<FileError>("damaged"));
  EXPECT_THAT(opening("'<f4'", "(-1,)"), Refuses<FileError>("a.npy", "negative"));
  EXPECT_THAT(opening("'<f8'", "(100000, 1000000)"), Refuses<FileError>("truncated"));
  EXPECT_THAT(opening("'<f8'", "(9999999999, 9999999999)"), Refuses<FileError>("limit"));
  EXPECT_THAT([] { NpyFile(write("a.csv", "1,2,3\n4,5,6")); }, Refuses<FileError>("not a .npy"));
}

using Safetensors = InFolder;

void expect_foreign_content(const Snapshot& content) {
  EXPECT_THAT(content.text, ElementsAre(testing::Pair("note", "say \"µs\"\n")));
  ASSERT_EQ(content.tensors.size(), 4);
  EXPECT_THAT(content.tensors.at("flags").values<bool>(), ElementsAre(true, false, true));
  EXPECT_THAT(content.tensors.at("count").values<std::int64_t>(), ElementsAre(-7));
  EXPECT_EQ(content.tensors.at("count").dims(), Dims{});
  EXPECT_EQ(content.tensors.at("nothing").dims(), (Dims{0, 2}));
  EXPECT_EQ(content.tensors.at("weight").dims(), (Dims{2, 3, 4}));
  EXPECT_EQ(content.tensors.at("weight").values<float>()[23], 5.75);
}

TEST_F(Safetensors, ReadsWhatTheLibraryWroteAndWritesItBack) {
  const Snapshot content = read_safetensors(test::io_sample("foreign.safetensors"));
  expect_foreign_content(content);
  write_safetensors("copy", content);
  expect_foreign_content(read_safetensors("copy"));
  EXPECT_EQ(little_endian(read_bytes("copy").substr(0, 8)) % 8, 0);
}

TEST_F(Safetensors, RefusesAHeaderThatDoesNotFitTheData) {
  const auto reading = [](const std::string& header, std::size_t data_bytes) {
    const std::uint64_t length = header.size();
    const std::string bytes = std::string(reinterpret_cast<const char*>(&length), 8) + header +
                              std::string(data_bytes, '\0');
    return [=] { read_safetensors(write("a", bytes)); };
  };
  const auto entry = [](const char* name, const char* type, const char* shape,
                        const char* offsets) {
    return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":{}}})", name, type, shape,
                       offsets);
  };
  const std::string w = entry("w", "U8", "[4]", "[0,4]");
  EXPECT_NO_THROW(reading("{" + w + "}", 4)());
  EXPECT_THAT(reading("{" + w + "}", 5), Refuses<FileError>("1 bytes follow"));
  EXPECT_THAT(reading("{" + w + "," + entry("v", "U8", "[2]", "[2,4]") + "}", 4),
              Refuses<FileError>("overlap", "'v'"));
  EXPECT_THAT(reading("{" + entry("w", "F32", "[4]", "[0,4]") + "}", 4), Refuses<FileError>("fit"));
  EXPECT_THAT(reading("{" + entry("w", "BF16", "[2]", "[0,4]") + "}", 4),
              Refuses<FileError>("BF16"));
  EXPECT_THAT(reading("{" + entry("w", "U8", "[-4]", "[0,4]") + "}", 4),
              Refuses<FileError>("[-4]"));
  EXPECT_THAT(reading("{" + entry("w", "U8", "[99999999999]", "[0,99999999999]") + "}", 4),
              Refuses<FileError>("truncated"));
  EXPECT_THAT(reading(R"({"w":)" + std::string(100000, '['), 0), Refuses<FileError>("nested"));
  // Brackets in a name are no nesting, so the tensor's size is what is found wrong.
  EXPECT_THAT(reading("{" + entry(R"(\"[[[[)", "U8", "[9]", "[0,9]") + "}", 4),
              Refuses<FileError>("truncated"));
}

/// Every prefix of a file is refused, and a changed byte gives a FileError or a result.
template <class Read>
void expect_sturdy(const std::string& whole, const Read& read) {
  const auto attempt = [&](const std::string& bytes) {
    std::ofstream("damaged", std::ios::binary) << bytes;
    try {
      read("damaged");
      return true;
    } catch (const FileError&) {
      return false;
    }
  };
  ASSERT_TRUE(attempt(whole));
  Random random(1);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    ASSERT_FALSE(attempt(whole.substr(0, at))) << at;
    std::string changed = whole;
    changed[at] = static_cast<char>(random.below(256));
    attempt(changed);
  }
}

TEST_F(Files, DamageNeverCrashesAReader) {
  expect_sturdy(read_bytes(test::io_sample("fortran_big_endian_f2.npy")),
                [](const char* path) { NpyFile(path).read(); });
  expect_sturdy(read_bytes(test::io_sample("foreign.safetensors")), read_safetensors);
}

}  // namespace
}  // namespace spiketrace::formats

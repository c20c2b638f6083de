#include "backends/gpu/kernel_cache.h"
#include "support/files.h"

namespace spiketrace::test {
namespace {

using Cache = InFolder;
using gpu::KernelCache;

fs::path only_entry() { return fs::directory_iterator("cache")->path(); }

TEST_F(Cache, GivesBackOnlyWhatWasStoredUnderThatKey) {
  const std::string binary("a\0b", 3);
  KernelCache("cache").store("key", binary);
  EXPECT_EQ(KernelCache("cache").find("key"), binary);
  EXPECT_EQ(KernelCache("cache").find("other"), std::nullopt);
  EXPECT_EQ(fs::status("cache").permissions(), fs::perms::owner_all);
}

TEST_F(Cache, AnyDamageIsAMiss) {
  const KernelCache cache("cache");
  cache.store("key", "binary");
  const std::string entry = read_bytes(only_entry());
  for (std::size_t at = 0; at < entry.size(); ++at) {
    std::string flipped = entry;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, entry.substr(0, at)}) {
      write(only_entry(), damaged);
      EXPECT_EQ(cache.find("key"), std::nullopt) << at;
    }
  }
}

TEST_F(Cache, AFolderThatOthersCanWriteToOrThatCannotBeMadeIsNotUsed) {
  const KernelCache cache("cache");
  cache.store("key", "binary");
  fs::permissions("cache", fs::perms::all);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  const KernelCache blocked(fs::path(write("file", "")) / "cache");
  blocked.store("key", "binary");
  EXPECT_EQ(blocked.find("key"), std::nullopt);
}

TEST_F(Cache, DropsTheLeastRecentlyUsedAndNothingElse) {
  const KernelCache cache("cache", 2500);
  const auto age_all = [] {
    for (const auto& entry : fs::directory_iterator("cache"))
      fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  };
  write("cache/notes", std::string(5000, 'x'));
  for (const char* key : {"first", "second"}) {
    cache.store(key, std::string(1000, 'x'));
    age_all();
  }
  ASSERT_TRUE(cache.find("first"));
  cache.store("third", std::string(1000, 'x'));
  cache.trim();
  EXPECT_TRUE(cache.find("first") && cache.find("third") && fs::exists("cache/notes"));
  EXPECT_FALSE(cache.find("second"));
}

}  // namespace
}  // namespace spiketrace::test

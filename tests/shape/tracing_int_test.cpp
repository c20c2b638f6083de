#include "spiketrace/shape/tracing_int.h"

#include <gmock/gmock.h>

#include <string>

#include "spiketrace/base/error.h"
#include "support/errors.h"

namespace spiketrace {
namespace {

using test::Refuses;

std::string repeat(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

auto reading(const std::string& text) {
  return [text] { return TracingInt(text); };
}

TEST(TracingInt, NumbersRoundDownward) {
  EXPECT_EQ((TracingInt(-7) / 2).to_int(), -4);
  EXPECT_EQ((TracingInt(7) / -2).to_int(), -4);
  EXPECT_EQ((TracingInt(-7) % 3).to_int(), 2);
  EXPECT_EQ((TracingInt(7) % -3).to_int(), -2);
  EXPECT_EQ(TracingInt(0).to_int(), 0);
}

TEST(TracingInt, SimplifiesAndPrints) {
  const std::pair<const char*, const char*> cases[] = {
      {"2 + batch", "batch+2"},
      {"2*(n+1)", "2*n+2"},
      {"2-n", "-n+2"},
      {"-m+n", "n-m"},
      {"(n+1)*(m+1)", "m*n+m+n+1"},
      {"(2*n+4)//2", "n+2"},
      {"n//2//2", "n//4"},
      {"(4*n)%2", "0"},
      {"n*m//n", "m"},
      {"(n*m+m)//(n+1)", "m"},
      {"n//2*2", "2*(n//2)"},
      {"32*CeilToInt(n,32)", "32*((n+31)//32)"},
      {"-(n//2)", "-(n//2)"},
      {"-n//2", "-n//2"},
      {"m-n//2", "m-n//2"},
      {"n//(2*m)", "n//(2*m)"},
      {"(n+5)%4", "(n+1)%4"},
      {"-(n%m)", "-(n%m)"},
      {"max(n,m)+1", "max(m,n)+1"},
      {"min(n+1,n,8)", "min(n,8)"},
      {"-n**2", "-n*n"},
  };
  for (const auto& [text, printed] : cases) EXPECT_EQ(TracingInt(text).str(), printed) << text;
}

TEST(TracingInt, TellsNumbersFromSymbolsFromExpressions) {
  const TracingInt n = "n";
  EXPECT_TRUE((n * 0).is_static());
  EXPECT_TRUE((n + 1 - 1).is_symbol());
  EXPECT_FALSE((n * 2).is_symbol());
  EXPECT_FALSE(TracingInt(3).is_symbol());
  EXPECT_THAT((max(n, "größe") / "k").symbols(), testing::ElementsAre("größe", "k", "n"));
  EXPECT_FALSE(TracingInt::unnamed().is_identical(TracingInt::unnamed()));
  EXPECT_THAT(TracingInt::unnamed().str(), testing::StartsWith("_dyn_"));
}

TEST(TracingInt, IdenticalFormsHashAlike) {
  const TracingInt n = "n";
  EXPECT_TRUE((n + n).is_identical(2 * n));
  EXPECT_FALSE(n.is_identical(0));
  EXPECT_EQ(std::hash<TracingInt>()(n + n), (2 * n).hash());
  EXPECT_NE(n.hash(), (n + 1).hash());
}

TEST(TracingInt, RefusesWhatHasNoValue) {
  const TracingInt ratio = "n//m";
  EXPECT_THAT([&] { ratio.to_int(); }, Refuses<ValueError>("n//m is symbolic", "static size"));
  EXPECT_THAT([&] { ratio / 0; }, Refuses<ValueError>("n//m by zero"));
  const auto at = [&](const Bindings& sizes) { return [=] { ratio.evaluate(sizes); }; };
  EXPECT_THAT(at({{"n", 1}}), Refuses<ValueError>("'m' has no value"));
  EXPECT_THAT(at({{"n", 1}, {"m", 0}}), Refuses<ValueError>("n//m divides by zero"));
  EXPECT_THAT(at({{"n", -1}, {"m", 1}}), Refuses<ValueError>("'n' is bound to -1", "0 or more"));
}

TEST(TracingInt, RefusesOverflow) {
  const auto overflows = Refuses<ValueError>("overflows 64 bits");
  EXPECT_THAT([] { TracingInt(INT64_MAX) + 1; }, overflows);
  EXPECT_THAT([] { return TracingInt(INT64_MIN); }, overflows);
  EXPECT_THAT([] { return TracingInt(UINT64_MAX); }, overflows);
  EXPECT_THAT(reading("2**62*n*2"), overflows);
  EXPECT_THAT([] { TracingInt("n*n").evaluate({{"n", INT64_C(1) << 32}}); }, overflows);
}

TEST(TracingInt, ExplainsBadText) {
  EXPECT_THAT(reading(""), Refuses<ValueError>("a name or a number at the end"));
  EXPECT_THAT(reading("(2)+(n"), Refuses<ValueError>("'(2)+(n'", "expected ')'"));
  EXPECT_THAT(reading("batch size"), Refuses<ValueError>("column 7, found 'size'"));
  EXPECT_THAT(reading("n/2"), Refuses<ValueError>("divide with //"));
  EXPECT_THAT(reading("n^m"), Refuses<ValueError>("max(a,b)"));
  EXPECT_THAT(reading("n>2"), Refuses<ValueError>("where a size is needed"));
  EXPECT_THAT(reading("n**m"), Refuses<ValueError>("exponent", "0 to 64"));
  EXPECT_THAT(reading("maxx(n,1)"), Refuses<ValueError>("no function 'maxx'", "mean 'max'"));
  EXPECT_THAT(reading(repeat("9", 20)), Refuses<ValueError>("fits 64 bits"));
}

TEST(TracingInt, RefusesWhatIsTooLarge) {
  EXPECT_THAT(reading(repeat("n+", 40000)), Refuses<ValueError>("80000 characters", "65536"));
  EXPECT_THAT(reading(repeat("n", 65)), Refuses<ValueError>("at most 64 bytes"));
  for (const char* opener : {"(", "-", "not ", "max(", "1**"}) {
    EXPECT_THAT(reading(repeat(opener, 5000)), Refuses<ValueError>("more than 100 deep"));
  }
  EXPECT_THAT(reading("(a+b+c+d)**64"), Refuses<ValueError>("the limit is 512"));
  EXPECT_THAT(reading("n" + repeat("//m", 17)), Refuses<ValueError>("more than 16 deep"));
}

}  // namespace
}  // namespace spiketrace

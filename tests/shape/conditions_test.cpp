#include "spiketrace/shape/conditions.h"

#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "spiketrace/base/error.h"
#include "spiketrace/shape/tracing_int.h"
#include "support/errors.h"

namespace spiketrace {
namespace {

using test::Refuses;

constexpr std::optional<bool> kDepends;

struct Question {
  const char* given;
  const char* claim;
  std::optional<bool> truth;
};

void expect_answers(const std::vector<Question>& questions) {
  for (const auto& [given, claim, truth] : questions) {
    const ConditionScope scope;
    register_condition(given);
    EXPECT_EQ(TracingBool(claim).decide(), truth) << claim << " given " << given;
  }
}

TEST(Decide, AnswersWhatOtherTracersMissOrGuess) {
  for (const char* sizes : {"True", "n>=1 and m>=1"}) {
    expect_answers({
        {sizes, "n==n", true},
        {sizes, "n+m==m+n", true},
        {sizes, "n+1>n", true},
        {sizes, "(n+1)*(m+1)==n*m+n+m+1", true},
        {sizes, "(2*n+4)//2==n+2", true},
        {sizes, "n%4<4", true},
        {sizes, "(4*n)%2==0", true},
        {sizes, "n//2//2==n//4", true},
        {sizes, "(n+31)//32*32>=n", true},
        {sizes, "n>=100", kDepends},
        {sizes, "n-5>0", kDepends},
        {sizes, "n==m", kDepends},
    });
  }
  expect_answers({
      {"n>=8", "n>4", true},
      {"n<=8", "n>=100", false},
      {"n==4", "n+1==5", true},
      {"n==m", "m==n", true},
      {"n>=2", "n-2==0", kDepends},
  });
}

TEST(Decide, ReasonsAboutDivisionProductsAndExtrema) {
  expect_answers({
      {"True", "n//2+(n+1)//2==n", true},
      {"True", "2*n==2*m+1", false},
      {"n%4==0", "n%2==0", true},
      {"n%4==0", "n//4*4==n", true},
      {"n%2==0", "n%4==0", kDepends},
      {"m>=1", "0<=n%m<m and 0<=n//m<=n", true},
      {"True", "n%m<m", kDepends},
      {"m==0", "n//m>=0", kDepends},
      {"n>=1", "6*n==4*n", false},
      {"n>=1 and m>=2 and k>=3", "n*m*k>=6", true},
      {"n<=3 and m<=4", "n*m>12", false},
      {"True", "n*n>=n", true},
      {"True", "min(n,m)+max(n,m)==n+m", true},
      {"n>=2", "min(n,2)==2 and max(n-1,0)==n-1", true},
      {"n<m and m<k", "n+2<=k", true},
      {"n==1 or n==3", "n%2==1", true},
      {"n<=2 and n!=0 and n!=1", "n==2", true},
  });
}

TEST(Decide, GivesUpRatherThanOverflow) {
  expect_answers({{"n>=2**40 and m>=2**40", "n*m==k*k", kDepends}});
}

TEST(TracingBool, CombinesAndPrints) {
  const TracingInt n = "n";
  EXPECT_EQ((4 < n).str(), "n>4");
  EXPECT_EQ((n + 1 > n).str(), "True");
  EXPECT_EQ((!(n == 4 || (n > 8 && n % 2 != 0))).str(), "n!=4 and (n<=8 or n%2==0)");
  EXPECT_EQ((true && n < 3).str(), "n<3");
  EXPECT_TRUE((n < 3 || true).is_static());
  EXPECT_EQ(TracingBool("(n==4)").hash(), (n == 4).hash());
  EXPECT_THAT((n < "m").symbols(), testing::ElementsAre("m", "n"));
  EXPECT_THAT([] { return TracingBool("n"); }, Refuses<ValueError>("compare it"));
}

TEST(TracingBool, UndecidedNamesTheCheckThatSettlesIt) {
  const ConditionScope scope;
  const TracingBool claim = "n%4==0";
  EXPECT_THAT([&] { return static_cast<bool>(claim); },
              Refuses<ValueError>("cannot decide n%4==0", "check(n%4==0)",
                                  "register_condition(n%4==0)", "check(n%4!=0)"));
  EXPECT_TRUE(scope.conditions().empty());
  register_condition(claim);
  EXPECT_TRUE(claim);
}

TEST(Conditions, FalseOnesAreRefusedAndLeaveNoTrace) {
  const ConditionScope scope;
  register_condition("n<=8");
  EXPECT_THAT([] { register_condition(false); }, Refuses<ValueError>("false for all sizes"));
  EXPECT_THAT([] { register_condition("m<0"); }, Refuses<ValueError>("m<0 is false for all"));
  EXPECT_THAT([] { register_condition("n>8"); }, Refuses<ValueError>("n>8 contradicts", "(n<=8)"));
  EXPECT_EQ(scope.conditions().size(), 1);
  EXPECT_EQ(TracingBool("n==3").decide(), kDepends);
}

TEST(Conditions, ClearedOnesAreStillListedForVerification) {
  const ConditionScope scope;
  register_condition("n>=8");
  clear_conditions();
  EXPECT_EQ(TracingBool("n>4").decide(), kDepends);
  register_condition("m==2");
  register_condition("m==2");
  const std::vector<TracingBool> listed = scope.conditions();
  ASSERT_EQ(listed.size(), 2);
  EXPECT_FALSE(listed[0].evaluate({{"n", 7}}));
  EXPECT_TRUE(listed[1].evaluate({{"m", 2}}));
}

TEST(Conditions, ScopesStartEmptyAndEndInAnyOrder) {
  const TracingBool claim = "n>4";
  register_condition("n>=8");
  auto outer = std::make_unique<ConditionScope>();
  EXPECT_EQ(claim.decide(), kDepends);
  auto inner = std::make_unique<ConditionScope>();
  register_condition("n<=2");
  EXPECT_TRUE(outer->conditions().empty());
  outer.reset();
  EXPECT_EQ(claim.decide(), false);
  inner.reset();
  EXPECT_EQ(claim.decide(), true);
  clear_conditions();
  EXPECT_EQ(claim.decide(), kDepends);
}

TEST(Conditions, BelongToOneThread) {
  const ConditionScope scope;
  const TracingBool claim = "n>4";
  register_condition("n>=8");
  std::thread([&] {
    EXPECT_EQ(claim.decide(), kDepends);
    register_condition("n<=2");
    EXPECT_EQ(claim.decide(), false);
  }).join();
  EXPECT_EQ(claim.decide(), true);
}

}  // namespace
}  // namespace spiketrace

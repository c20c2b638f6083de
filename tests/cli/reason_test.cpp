#include <nlohmann/json.hpp>

#include "cli/program.h"

namespace spiketrace::test {
namespace {

using Reason = InFolder;

TEST_F(Reason, PrintsViewsFilteredByShow) {
  write("a.lp",
        "\xef\xbb\xbf#const n=1.\r\nitem(1..n). 0.25::rain.\r\nwet(X) :- item(X), rain. #show "
        "wet/1.");
  EXPECT_EQ(run("reason a.lp -c n=2").out,
            "World view 1\n  known: \n  only possible: 0.25::wet(1) 0.25::wet(2)\n");
  const auto all = nlohmann::json::parse(run("reason a.lp --show-all --json").out);
  EXPECT_EQ(all["world_views"][0]["known"], R"j(["item(1)"])j"_json);
  EXPECT_EQ(all["world_views"][0]["possible"].size(), 3);
  EXPECT_EQ(all["trace"].size(), 28);
}

TEST_F(Reason, GivesOneViewOrAllOrNone) {
  write("a.lp", "p :- not &k{q}. q :- not &k{p}.");
  write("b.lp", "r :- not &k{r}.");
  EXPECT_EQ(nlohmann::json::parse(run("reason a.lp --json").out)["world_views"].size(), 1);
  EXPECT_EQ(nlohmann::json::parse(run("reason --models 0 a.lp --json").out)["world_views"].size(),
            2);
  const Outcome none = run("reason a.lp b.lp");
  EXPECT_THAT(none, Exits(0));
  EXPECT_EQ(none.out, "No world view: the component of r has none\n");
}

TEST_F(Reason, AnswersQueriesOverCsvFacts) {
  write("a.xlog", "pred edge(u32, u32). far(X, Z) :- edge(X, Y), know edge(Y, Z). ?- far(1, Z).");
  write("e.csv", "from,to\n1,2\n2,3\n");
  EXPECT_EQ(nlohmann::json::parse(run("reason --input edge=e.csv a.xlog --json").out)["queries"],
            R"([{"predicate": "far", "columns": ["Z"], "rows": [[3]]}])"_json);
}

TEST_F(Reason, PrintsOnlyWhatIsAskedFor) {
  write("a.xlog", "e(1, 2). e(3, 4). r(X, Y) :- e(X, Y). ?- r(1, Y).");
  EXPECT_EQ(run("reason a.xlog").out, "r: 1 row\n  2\n");
  EXPECT_THAT(run("reason a.xlog --show-all").out, testing::HasSubstr("r(3,4)"));
  EXPECT_EQ(nlohmann::json::parse(run("reason a.xlog --json --queries-only").out)["world_views"],
            nlohmann::json::array());
  write("b.lp", "1e-200::a. 1e-200::b. c :- a, b. 0.5::d. query(c). query(d).");
  EXPECT_EQ(run("reason b.lp").out, "1e-400::c\n0.5::d\n");
}

TEST_F(Reason, ExplainsAnAtom) {
  write("a.lp", "a.\nb :- a.\nc.");
  EXPECT_EQ(run("reason a.lp --explain b").out, "% b is known.\nb :- a.  % a.lp:2\na.  % a.lp:1\n");
}

TEST_F(Reason, ReadsXlogWhateverTheCaseOfItsSuffix) {
  write("A.XLOG", "// Edges\ne(1). ?- e(X).");
  EXPECT_THAT(run("reason A.XLOG").out, testing::EndsWith("e: 1 row\n  1\n"));
}

TEST_F(Reason, SaysWhyAProbabilityIsMissing) {
  std::string many = "alarm :- fault(X). #show alarm/0.";
  for (int k = 0; k < 30; ++k) many += "0.001::fault(" + std::to_string(k) + ").";
  write("many.lp", many);
  EXPECT_THAT(run("reason many.lp").out, testing::EndsWith("0.029569::alarm\n"));
  const Outcome limited = run("reason many.lp --json --max-circuit-size 10");
  EXPECT_THAT(limited, Exits(0, "no probability for alarm: "));
  EXPECT_EQ(nlohmann::json::parse(limited.out)["world_views"][0]["no_probability"].front(),
            R"(["alarm"])"_json);
  write("apart.lp", "0.5::a. b;c.");
  EXPECT_THAT(run("reason apart.lp"), Exits(0, "no probability for b, c: no weights"));
  write("plain.lp", "a. b;c.");
  EXPECT_EQ(run("reason plain.lp").err, "");
}

TEST_F(Reason, WarnsOfAPragmaBeforeGroundingFails) {
  write("a.xlog", "#pragma prob_seed = 1\nn(0). n(Y) :- n(X), Y is X + 1. ?- n(3).");
  EXPECT_THAT(run("reason a.xlog --max-ground-size 100"), Exits(1, "prob_seed has no effect"));
}

TEST_F(Reason, RefusesWhatItCannotDo) {
  write("a.lp", "a;b.");
  EXPECT_THAT(run("reason none.lp"), Exits(1, "none.lp"));
  EXPECT_THAT(run("reason a.lp -c n"), Exits(2, "NAME=VALUE"));
  EXPECT_THAT(run("reason a.lp --semantics g94"), Exits(2, "g91"));
  EXPECT_THAT(run("reason a.lp --require-device"), Exits(1, "cpu_candidate_enumerations"));
  write("b.lp", "n(0). n(X+1) :- n(X).");
  EXPECT_THAT(run("reason b.lp --max-ground-size 100"), Exits(1, "100 literals"));
}

}  // namespace
}  // namespace spiketrace::test

// What the compiler prints after each pass. These tests pin what is hoisted and what is fused,
// which the gradients' tests cannot see.

#include <gmock/gmock.h>

#include "base/text.h"
#include "spiketrace/learn/learner.h"
#include "support/sketch.h"

namespace spiketrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

using Lines = std::vector<std::string>;

/// 8 LIF neurons on 5 inputs.
class Passes : public testing::Test {
 protected:
  Passes() {
    model.body = [this](const Value& x) { return fire(matmul(x, w_in)); };
  }

  Value fire(const Value& current) const {
    v.set(0.9 * v.value() + current - detach(spike(v.value() - 1)));
    return spike(v.value() - 1);
  }

  std::string after(const std::string& pass, const Rule& rule = {}) {
    for (const PassListing& listing : Learner(model, {"batch", 5}, {}, {rule}).report().passes()) {
      if (listing.name == pass) return listing.text;
    }
    throw std::out_of_range(pass);
  }

  /// Each part of the last program, in order, as its heading and the first lines of its kernels.
  std::vector<std::pair<std::string, Lines>> parts(const Rule& rule = {}) {
    std::vector<std::pair<std::string, Lines>> found;
    for (const std::string& line : split(after("in-place", rule), '\n')) {
      if (line.empty() || line.starts_with("    ") || line.starts_with("  carry")) continue;
      if (line.starts_with("  ")) {
        found.back().second.push_back(line.substr(2));
      } else {
        found.emplace_back(line, Lines{});
      }
    }
    return found;
  }

  /// The kernels of all the parts with this heading.
  Lines kernels(const std::string& heading, const Rule& rule = {}) {
    Lines found;
    for (const auto& [title, lines] : parts(rule)) {
      if (title == heading) found.insert(found.end(), lines.begin(), lines.end());
    }
    return found;
  }

  Lines headings(const Rule& rule = {}) {
    Lines found;
    for (const auto& [title, lines] : parts(rule)) found.push_back(title);
    return found;
  }

  Sketch model;
  const Param w_in = model.param("w_in", {5, 8});
  const State v = model.state("v", {8});
};

TEST_F(Passes, AreListedInOrderUnderEveryRule) {
  for (const char* rule : {"d_rtrl", "pp_prop", "e_prop", "ostl_recurrent", "ostl_feedforward",
                           "snap", "uoro", "three_factor", "dni", "bptt"}) {
    Lines names;
    for (const PassListing& pass : Learner(model, {"batch", 5}, {}, {{rule}}).report().passes()) {
      names.push_back(pass.name);
      EXPECT_THAT(pass.text, Not(IsEmpty())) << rule << ", " << pass.name;
    }
    EXPECT_THAT(names,
                ElementsAre("step", "groups", "diagnose", "exactness", "parameters", "memory",
                            "rule", "simplify", "legalize", "schedule", "emit", "in-place"));
  }
}

TEST_F(Passes, TheInputsProductIsHoistedAndTheNeuronIsOneKernelEachWay) {
  EXPECT_THAT(headings(), ElementsAre("buffers", "setup", "sweep, any order", "sweep, forward",
                                      "sweep, backward", "finish"));
  EXPECT_THAT(kernels("sweep, any order"),
              ElementsAre(testing::AllOf(HasSubstr("product(input_bits, "),
                                         HasSubstr("# 8 operations for each event"))));
  EXPECT_THAT(kernels("sweep, forward"),
              ElementsAre("map over 8  # 4 operations, 2 loads, 2 stores at each position"));
  EXPECT_THAT(
      kernels("sweep, backward"),
      ElementsAre("map over 8  # 8 operations (1 costly), 4 loads, 3 stores at each position"));
}

TEST_F(Passes, OnlyTheRecurrentProductIsSteppedThroughTime) {
  const Param w_rec = model.param("w_rec", {8, 8});
  const Param w_out = model.param("w_out", {8, 3});
  model.body = [&](const Value& x) {
    return matmul(fire(matmul(x, w_in) + matmul(spike(v.value() - 1), w_rec)), w_out);
  };
  const auto is_product = HasSubstr("= product(");
  EXPECT_THAT(kernels("sweep, forward"), testing::Contains(is_product).Times(1));
  EXPECT_THAT(kernels("sweep, any order"), testing::Contains(StartsWith("output = product(")));
  // The traces leave the recurrence between neurons out, and bptt follows it.
  EXPECT_THAT(kernels("sweep, backward"), testing::Contains(is_product).Times(0));
  EXPECT_THAT(kernels("sweep, backward", {"bptt"}), testing::Contains(is_product).Times(1));
}

TEST_F(Passes, WhatDependsOnParametersAloneIsComputedInTheSetup) {
  const Param tau = model.param("tau", {8});
  model.body = [&](const Value& x) {
    v.set(exp(-tau) * v.value() + matmul(x, w_in));
    return v.value();
  };
  const std::string program = after("in-place");
  const std::size_t first_sweep = program.find("sweep");
  EXPECT_THAT(program.substr(0, first_sweep), HasSubstr("= exp("));
  EXPECT_THAT(program.substr(first_sweep), Not(HasSubstr("= exp(")));
}

TEST_F(Passes, LegalizingFusesMultiplyAddsAndLeavesOnlyWhatKernelsHave) {
  for (const char* gone : {"spike(", "detach(", "port(input)"}) {
    EXPECT_THAT(after("rule"), HasSubstr(gone));
    EXPECT_THAT(after("legalize"), Not(HasSubstr(gone)));
  }
  EXPECT_THAT(after("rule"), Not(HasSubstr("multiply_add(")));
  EXPECT_THAT(after("legalize"), HasSubstr("multiply_add(0.9, "));
}

TEST_F(Passes, ASpikeIsRecomputedFromTheVoltageAndHasNoTape) {
  const std::string timetable = after("schedule");
  EXPECT_THAT(timetable.substr(timetable.find("recomputed")), HasSubstr("= greater("));
  // The input's product, and the voltages.
  EXPECT_THAT(kernels("buffers"), testing::Contains(HasSubstr(", tape")).Times(2));
}

TEST_F(Passes, ARecurrenceThatNeedsNoTapeIsUpdatedInPlace) {
  EXPECT_THAT(after("emit"), HasSubstr(", rolling"));
  EXPECT_THAT(after("in-place"), Not(HasSubstr(", rolling")));
}

TEST_F(Passes, TracesOfAMatrixAreTouchedOnceABlockAndOnlyByTheRulesThatHaveThem) {
  EXPECT_THAT(kernels("finish"), ElementsAre(StartsWith("gradient:w_in += synapse_trace("),
                                             StartsWith("gradient:w_in += outer(input_bits, ")));
  EXPECT_THAT(kernels("finish", {"bptt"}), SizeIs(1));
  EXPECT_THAT(after("in-place", {"pp_prop"}), Not(HasSubstr("synapse_trace")));
}

TEST_F(Passes, NothingIsSweptForTheEffectOfAStateOnOneThatItDoesNotFeed) {
  const State current = model.state("current", {8});
  model.body = [&](const Value& x) {
    current.set(0.5 * current.value() + matmul(x, w_in));
    return fire(current.value());
  };
  // The signals of both states, and three of the four ways from an old state to a new one.
  EXPECT_THAT(split(after("rule"), '\n'),
              testing::Contains(HasSubstr(", backward: ")).Times(2 + 3));
}

TEST_F(Passes, AnOscillatorsEulerStepCostsBackwardsWhatItDoesByHand) {
  const Param omega = model.param("omega", {8});
  const State u = model.state("u", {8});
  model.body = [&](const Value& x) {
    const Value old = u.value();
    u.set(old + 0.1 * (matmul(x, w_in) - 2 * old - detach(omega) * v.value()));
    v.set(v.value() + 0.1 * (detach(omega) * old - 2 * v.value()));
    return u.value();
  };
  // One to add the output's cotangent, one for the input's, and four for a matrix of 2 by 2.
  EXPECT_THAT(kernels("sweep, backward", {"bptt"}), ElementsAre(HasSubstr("# 6 operations")));
  const std::string program = after("in-place", {"bptt"});
  EXPECT_THAT(program.substr(program.find("sweep, backward")), Not(HasSubstr("omega")));
}

TEST_F(Passes, ASpikeKeptAsAStateIsMultipliedAsBitsAndItsZeroColumnIsNotSwept) {
  const Param w_rec = model.param("w_rec", {8, 8});
  const State z = model.state("z", {8});
  model.body = [&](const Value& x) {
    v.set(0.9 * v.value() + matmul(x, w_in) + matmul(z.value(), w_rec));
    z.set(spike(v.value() - 1));
    return z.value();
  };
  EXPECT_THAT(after("in-place"), Not(HasSubstr(" at b")));
  // v's signal, the effect of v on each new state, and the 1 with which z's row starts.
  const std::string program = after("in-place");
  EXPECT_THAT(split(program.substr(program.find("sweep, backward")), '\n'),
              testing::Contains(StartsWith("  carry")).Times(4));
}

TEST_F(Passes, TheLoopsTurnRoundOnce) {
  const Param w_out = model.param("w_out", {8, 3});
  const State y = model.state("y", {3});
  model.body = [&](const Value& x) {
    y.set(0.8 * y.value() + matmul(fire(matmul(x, w_in)), w_out));
    return y.value();
  };
  EXPECT_THAT(headings(), testing::Contains("sweep, backward").Times(1));
  EXPECT_EQ(headings().end()[-2], "sweep, backward");
}

TEST_F(Passes, EachSiteShowsItsKindOfTrace) {
  const Param bias = model.param("bias", {8});
  model.body = [&](const Value& x) { return fire(matmul(x, w_in) + bias); };
  const std::string groups = after("groups", {"pp_prop"});
  EXPECT_THAT(groups, StartsWith("group 0: v\n"));
  EXPECT_THAT(groups, HasSubstr("for w_in: factorized traces\n"));
  EXPECT_THAT(groups, HasSubstr("for bias: a trace for each weight\n"));
  EXPECT_THAT(after("parameters", {"dni"}), HasSubstr("synthesizer.v.bias [8], the rule's\n"));
}

}  // namespace
}  // namespace spiketrace::test

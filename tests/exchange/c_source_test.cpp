// What the files compute is tested from Python, which compiles and runs them.

#include "spiketrace/io/c_source.h"

#include "spiketrace/base/error.h"
#include "spiketrace/io/checkpoint.h"
#include "spiketrace/nn/cells.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/neurons.h"
#include "support/errors.h"
#include "support/files.h"

namespace spiketrace {
namespace {

using namespace test;

class CSource : public InFolder {};

TEST_F(CSource, AnInt8ModelIsSavedAsOneAndTakesAboutAByteForEachWeight) {
  constexpr std::int64_t kInputs = 201;
  constexpr std::int64_t kNeurons = 67;
  constexpr std::int64_t kWeights = (kInputs + kNeurons + 3) * kNeurons;
  const nn::AdaptiveLifOptions options{.lif = {.recurrent = true, .refractory = 2}};
  nn::Sequential model({std::make_shared<nn::Linear>(kInputs, kNeurons, Random(0)),
                        std::make_shared<nn::AdaptiveLif>(kNeurons, Random(1), options),
                        std::make_shared<nn::LeakyReadout>(kNeurons, 3, Random(2)),
                        std::make_shared<nn::TimeAverage>(3)});
  save(Learner(model, {"batch", kInputs}, {}, {.int8 = true}), "model");
  const Learner learner = load("model");
  EXPECT_TRUE(learner.options().int8);
  EXPECT_GE(to_c(learner, "float.c").flash, 4 * kWeights);
  const Footprint footprint = to_c(learner, "int8.c", {.int8 = true});
  EXPECT_GT(footprint.flash, kWeights);
  EXPECT_LT(footprint.flash, 1.05 * kWeights);
  EXPECT_THAT(read_bytes("int8.c"), testing::HasSubstr("model_step(const int16_t* input"));
}

TEST_F(CSource, Int8RefusesAGateByName) {
  nn::Gru model(3, 2, Random(0));
  const Learner learner(model, {"batch", 3}, {});
  EXPECT_THAT([&] { to_c(learner, "int8.c", {.int8 = true}); },
              testing::ThrowsMessage<ValueError>(testing::HasSubstr("cannot compute sigmoid")));
}

}  // namespace
}  // namespace spiketrace

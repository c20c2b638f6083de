#include "recipe/recipe.h"

#include <algorithm>
#include <set>

#include "exchange/checkpoint_file.h"
#include "formats/config.h"
#include "graph/trace.h"
#include "recipe/layer_types.h"
#include "recipe/sources.h"
#include "spiketrace/base/error.h"
#include "support/errors.h"
#include "support/files.h"

namespace spiketrace::recipe {
namespace {

using namespace test;

class Config : public InFolder {
 protected:
  static Recipe recipe_of(const std::string& toml) {
    return Recipe::from(formats::read_config(write("a.toml", toml)));
  }
  static auto reading(const std::string& toml) {
    return [=] { recipe_of(toml); };
  }
  static Learner learner_of(const std::string& toml, const Dims& inputs = {3}) {
    const Recipe recipe = recipe_of(toml);
    const auto model = build_model(recipe.layers, inputs, [] { return 2; }, Random(0));
    return {*model, batched_shape("batch", inputs), loss_for(data::TargetKind::labels),
            recipe.compile};
  }
  static std::map<std::string, std::string> texts(const Recipe& recipe) {
    std::map<std::string, std::string> result;
    for (const auto& [key, setting] : recipe.to_settings()) result[key] = setting.text;
    return result;
  }
};

TEST_F(Config, EveryTableReachesTheRecipeAndSurvivesStorage) {
  const Recipe recipe = recipe_of(R"(
    binning = {dt = 0.004, steps = 1e6, binary = true}
    model = {inputs = [7, 2], dtype = "float64", block = 9}
    augmentation = {shift = 2, stretch = 0.25, jitter = 1.5}
    loss = {name = "squared_error", last = 3}
    rule = {name = "pp_prop", window = "none", decay = 0.5}
    optimizer = {name = "sgd", learning_rate = 2, momentum = 0.25, weight_decay = 0.125, clip_norm = "none", update_every = 5}
    schedule = {name = "step", factor = 0.75, period = 2, warmup = 6}
    training = {epochs = 11, batch_size = 12, bucket = 13, validation = 0.5, seed = 9007199254740993}
  )");
  for (const Recipe& read : {recipe, Recipe::from(recipe.to_settings())}) {
    EXPECT_EQ(read.binning, (Binning{0.004, 1000000, true}));
    EXPECT_EQ(std::tie(read.inputs, read.compile.dtype, read.compile.block, read.last),
              std::tuple(Dims{7, 2}, DType::float64, 9, 3));
    EXPECT_EQ(read.augmentation, (Augmentation{2, 0.25, 1.5}));
    EXPECT_EQ(read.loss, data::TargetKind::values);
    const Rule& rule = read.compile.rule;
    EXPECT_EQ(std::tie(rule.name, rule.window, rule.decay),
              std::tuple("pp_prop", std::nullopt, 0.5));
    EXPECT_EQ(read.optimizer, (Optimizer{.name = "sgd",
                                         .learning_rate = 2,
                                         .momentum = 0.25,
                                         .weight_decay = 0.125,
                                         .update_every = 5}));
    EXPECT_EQ(read.schedule.scale(4, 11, 2), 0.75 * 0.75 * 0.5);
    EXPECT_EQ(std::tie(read.epochs, read.batch_size, read.bucket, read.validation, read.seed),
              std::tuple(11, 12, 13, 0.5, 9007199254740993));
  }
}

TEST_F(Config, WhatIsStoredFollowsTheTypedFields) {
  Recipe recipe = recipe_of("encoding.name = 'rate'\nmodel.layers = [{type = 'lif', tau = 3}]");
  recipe.binning.sensor = Dims{4, 3};
  recipe.encoding.low = {-0.5};
  recipe.classes = {"up", "down"};
  recipe.loss = data::TargetKind::values;
  EXPECT_THAT(texts(recipe), testing::IsSupersetOf(std::map<std::string, std::string>{
                                 {"binning.sensor", "[4,3]"},
                                 {"encoding.low", "[-0.5]"},
                                 {"data.classes", "up\ndown"},
                                 {"loss.name", "squared_error"},
                                 {"model.layers.0.tau", "3"},
                                 {"model.layers.0.threshold", "1"}}));
  EXPECT_EQ(texts(Recipe::from(recipe.to_settings())), texts(recipe));

  recipe.binning.sensor = Dims{0, 3};
  EXPECT_THAT([&] { recipe.to_settings(); }, Refuses<ValueError>("binning.sensor is '[0,3]'"));
}

TEST_F(Config, AReleasedRecipeIsWrittenBackAsItWasStored) {
  const formats::Settings stored =
      exchange::read_checkpoint(source_path("tests/released/1/run.safetensors")).recipe;
  const auto written = texts(Recipe::from(stored));
  ASSERT_TRUE(stored.contains("model.layers.0.type"));
  for (const auto& [key, setting] : stored) EXPECT_EQ(written.at(key), setting.text) << key;
}

TEST_F(Config, EachSourceOverridesThoseBeforeIt) {
  Sources sources{.overrides = {{"training.epochs", {"4"}}}};
  sources.read_config(write("a.toml", "training = {epochs = 3, bucket = 3}"));
  const formats::Settings inherited{
      {"training.epochs", {"2"}}, {"training.bucket", {"2"}}, {"training.seed", {"2"}}};
  const Recipe recipe =
      sources.resolve(inherited, {.epochs = 1, .batch_size = 1, .bucket = 1, .seed = 1});
  EXPECT_EQ(std::tie(recipe.batch_size, recipe.seed, recipe.bucket, recipe.epochs),
            std::tuple(1, 2, 3, 4));
}

TEST_F(Config, AnOverridingRuleTakesOverOnlyWhatItCanUse) {
  const auto rule = [](const std::string& keys, const std::string& name) {
    Sources sources{.overrides = {{"rule.name", {name}}}};
    sources.read_config(write("a.toml", "rule = {" + keys + "}"));
    return to_string(sources.resolve().compile.rule);
  };
  const std::string keys = "name = 'pp_prop', window = 2, decay = 0.5, signal = 'symmetric'";
  EXPECT_EQ(rule(keys, "pp_prop"), "pp_prop, window 2, decay 0.5, signal symmetric");
  EXPECT_EQ(rule(keys, "d_rtrl"), "d_rtrl, window 2");
  EXPECT_EQ(rule(keys, "bptt"), "bptt");
  EXPECT_THAT([&] { rule("decay = 0.5", "pp_prop"); }, Refuses<ValueError>("'decay'", "d_rtrl"));
}

TEST_F(Config, ReadsAlikeHoweverItWasSaved) {
  const auto clean = texts(recipe_of("[optimizer]\nname = \"adamw\"\n[training]\nepochs = 3\n"));
  for (const char* toml :
       {"\xef\xbb\xbf[optimizer]\r\nname = \"adamw\"\r\n\r\n[training]\r\nepochs = 3",
        "# Title\n[Optimizer]\n\tName='AdamW'\n[TRAINING]\nepochs = \"3\"\n",
        "optimizer.name = \"adamw\"\ntraining.epochs = 3.0\n"}) {
    EXPECT_EQ(texts(recipe_of(toml)), clean) << toml;
  }
  EXPECT_NE(texts(recipe_of("")), clean);
}

TEST_F(Config, AnUnknownNameGetsItsLineAndTheNearest) {
  EXPECT_THAT(reading("[optimizer]\n\nlearning_rat = 1"),
              Refuses<ValueError>("a.toml:3", "'learning_rat'", "did you mean 'learning_rate'"));
  EXPECT_THAT(reading("[optimiser]\nname = 'sgd'"),
              Refuses<ValueError>("a.toml:1", "[optimiser]", "did you mean '[optimizer]'"));
  EXPECT_THAT(reading("[[model.layers]]\ntype = 'lif'\nsise = 3"),
              Refuses<ValueError>("a.toml:3", "did you mean 'size'"));
  EXPECT_THAT(reading("[[model.layer]]\ntype = 'lif'"),
              Refuses<ValueError>("did you mean '[[model.layers]]'"));
  EXPECT_THAT(reading("[[model.layers]]\ntype = 'liff'"),
              Refuses<ValueError>("a.toml:2", "did you mean 'lif'"));
  EXPECT_THAT(reading("[[model.layers]]\ntyp = 'lif'"),
              Refuses<ValueError>("a.toml:2", "'typ'", "did you mean 'type'"));
  EXPECT_THAT(reading("[[model.layers]]\ntype = 'lif'\nsurrogate = 'arctann'"),
              Refuses<ValueError>("a.toml:3", "did you mean 'arctan'"));
  EXPECT_THAT(reading("epoch = 3"), Refuses<ValueError>("'epoch'", "did you mean 'epochs'"));
  EXPECT_THAT(reading("[rule]\ndecay = 0.5"), Refuses<ValueError>("a.toml:2", "'decay'", "d_rtrl"));
}

TEST_F(Config, AMisplacedNameIsToldWhereItBelongs) {
  EXPECT_THAT(reading("epochs = 3"), Refuses<ValueError>("a.toml:1", "under [training]"));
  EXPECT_THAT(reading("[training]\nlearning_rate = 3"), Refuses<ValueError>("under [optimizer]"));
  EXPECT_THAT(reading("rule = 'bptt'"), Refuses<ValueError>("is a table", "[rule]"));
  EXPECT_THAT(reading("[model.layers]\ntype = 'lif'"), Refuses<ValueError>("[[model.layers]]"));
  EXPECT_THAT(reading("[[model.layers]]\nsize = 3"),
              Refuses<ValueError>("a.toml:1", "no key 'type'"));
}

TEST_F(Config, ABadValueGetsItsLineAndWhatIsAllowed) {
  EXPECT_THAT(reading("[training]\nepochs = 2.5"),
              Refuses<ValueError>("a.toml:2", "'2.5'", "whole"));
  EXPECT_THAT(reading("training.validation = 1"), Refuses<ValueError>("not including, 1"));
  EXPECT_THAT(reading("optimizer.learning_rate = nan"), Refuses<ValueError>("'nan'", "finite"));
  EXPECT_THAT(reading("binning.dt = [true]"), Refuses<ValueError>("a list"));
  EXPECT_THAT(reading("model.inputs = [3, 0]"), Refuses<ValueError>("'[3,0]'", "or a list"));
  EXPECT_THAT(reading("binning.binary = 1"), Refuses<ValueError>("true or false"));
  EXPECT_THAT(reading("loss.last = 1\nloss.Last = 2"), Refuses<ValueError>("also set on line"));
}

TEST_F(Config, WhatIsNotTomlIsRefused) {
  EXPECT_THAT(reading("[rule]\nname = bptt"), Refuses<FileError>("a.toml:2", "quotes"));
  EXPECT_THAT(reading(std::string("[\0", 2)), Refuses<FileError>("not UTF-8"));
  EXPECT_THAT(reading(std::string(1 << 20, ' ')), Refuses<FileError>("at most 256.0 KiB"));
  EXPECT_THAT(reading("a = " + std::string(100000, '[')), Refuses<FileError>("nested"));
  std::string deep;
  for (int level = 0; level < 100000; ++level) deep += "a.";
  EXPECT_THAT(reading(deep + "a = 1"), Refuses<FileError>("dots"));
}

TEST_F(Config, ItsDepthIsLimitedHoweverItIsWritten) {
  std::string deep = "a = ";
  for (int level = 0; level < 100; ++level) deep += "[{a.'}]'.a.a.a.a.a.a = [ # ]}]\n";
  EXPECT_THAT(reading(deep), Refuses<FileError>("a.toml:4", "32 deep"));
  EXPECT_THAT(reading("a = '''x''''\nb = \"\\\"\"\nc = " + std::string(40, '[')),
              Refuses<FileError>("a.toml:3", "32 deep"));
  EXPECT_THAT(reading("[" + std::string(300, 'a') + "]\nb = 1"),
              Refuses<FileError>("a.toml:1", "256 bytes"));

  std::string wide = "# " + std::string(300, '.') + "\n[encoding]\nname = 'rate'\nlow = [";
  for (int channel = 0; channel < 700; ++channel) wide += "0.5,";
  EXPECT_EQ(recipe_of(wide + "]").encoding.low.size(), 700);
}

TEST_F(Config, AnyClassNameIsStoredWhole) {
  using Names = std::vector<std::string>;
  for (const Names& names : {Names{"a,b", " \"c\" ", "none", "", "猫"}, Names{""}, Names{"none"},
                             Names{"a\nb", "\r\n", "[\\n]", ""}}) {
    EXPECT_EQ(Recipe::from(Recipe{.classes = names}.to_settings()).classes, names);
  }
  EXPECT_EQ(Recipe::from({{"data.classes", {"up\ndown"}}}).classes, (Names{"up", "down"}));
  EXPECT_THAT([] { Recipe::from({{"data.class_list", {"[[1]]", {"m", 0}}}}); },
              Refuses<FileError>("m is damaged", "classes"));
}

TEST_F(Config, ARuleTakesTheKeysThatItsAxesGiveAMeaning) {
  const auto rule = [](const std::string& keys) {
    return to_string(Recipe::from(recipe_of("rule = {" + keys + "}").to_settings()).compile.rule);
  };
  EXPECT_EQ(rule("name = 'e_prop', signal = 'random_feedback', feedback_seed = 4, kappa = 0.5"),
            "e_prop, signal random_feedback, kappa 0.5, feedback_seed 4");
  EXPECT_EQ(rule("name = 'snap', order = 3"), "snap, window 8, order 3");
  EXPECT_EQ(rule("recursion = 'scalar_leak', window = 'none'"),
            "d_rtrl, decay 0.9, recursion scalar_leak");
  EXPECT_EQ(rule("recursion = 'none'"), "d_rtrl, window 8, recursion none");
  EXPECT_THAT(reading("rule = {name = 'e_prop', window = 2}"),
              Refuses<ValueError>("'window'", "e_prop"));
  EXPECT_THAT(reading("rule = {name = 'uoro', scope = 'diagonal'}"),
              Refuses<ValueError>("a.toml:1", "no meaning"));
}

TEST_F(Config, EveryLayerTypeCanFollowAConvolution) {
  for (const std::string& type : layer_type_names()) {
    const std::set<std::string> sizeless{
        "average", "dropout", "gelu", "rate_penalty", "scale", "silu", "short_term_plasticity"};
    const bool has_size =
        !type.ends_with("pool") && !type.ends_with("norm") && !sizeless.contains(type);
    const std::string toml = fmt::format(
        "model.layers = [{{type = 'lif', size = 3, kernel = [3, 2], stride = 2, padding = 1}}, "
        "{{type = '{}'{}}}, {{type = 'readout'}}]",
        type, has_size ? ", size = 4" : "");
    const Learner learner = learner_of(toml, {7, 6, 2});
    EXPECT_EQ(learner.parameters().at("0.input.weight").dims(), (Dims{3, 2, 2, 3})) << type;
    EXPECT_EQ(learner.output_dims(), Dims{2}) << type;
  }
  EXPECT_THAT([] { learner_of("model.layers = [{type = 'linear', kernel = 3}]"); },
              Refuses<ValueError>("a.toml:1", "model.inputs as a list"));
}

TEST_F(Config, BuildsEveryLayerWithTheSizesThatFollow) {
  const Learner learner = learner_of(R"(model.layers = [
    {type = "lif", size = 4, recurrent = true, bias = false}, {type = "alif", size = 5},
    {type = "cuba_lif", size = 6, learn_tau_synapse = true}, {type = "gru", size = 7},
    {type = "linear", size = 8}, {type = "readout"}, {type = "average"}])");
  const NamedTensors parameters = learner.parameters();
  EXPECT_EQ(parameters.at("0.neurons.recurrent_weight").dims(), (Dims{4, 4}));
  EXPECT_FALSE(parameters.contains("0.input.bias"));
  EXPECT_EQ(parameters.at("1.input.weight").dims(), (Dims{4, 5}));
  EXPECT_EQ(parameters.at("2.neurons.synapse_leak.log_tau").dims(), Dims{6});
  EXPECT_EQ(parameters.at("3.update.weight").dims(), (Dims{13, 7}));
  EXPECT_EQ(parameters.at("5.linear.weight").dims(), (Dims{8, 2}));
  EXPECT_EQ(learner.output_dims(), Dims{2});
}

TEST_F(Config, EveryLayerOptionChangesTheGradient) {
  const Tensor x = Random(1).normal({12, 2, 3}, 3);
  const Tensor labels = Tensor::from<int>({2}, {0, 1});
  const auto gradient = [&](const std::string& type, const std::string& options) {
    Learner learner = learner_of(fmt::format("[[model.layers]]\ntype = '{}'\n{}", type, options));
    std::vector<double> all;
    for (const auto& [name, grad] : learner.grad({x.view(), labels.view()}).grads) {
      std::ranges::copy(grad.to_doubles(), std::back_inserter(all));
    }
    return all;
  };
  const std::map<std::string, std::vector<std::string>> options{
      {"lif",
       {"tau = 3", "tau_spread = 3", "learn_tau = true", "threshold = 2", "reset = 'zero'",
        "detach_reset = false", "surrogate = 'box'", "sharpness = 1", "weight_scale = 2",
        "bias = false", "recurrent = true"}},
      {"alif", {"tau = 3", "tau_adaptation = 3", "adaptation = 1"}},
      {"cuba_lif", {"tau = 3", "tau_synapse = 2"}},
      {"readout", {"tau = 3", "weight_scale = 2"}},
      {"gru", {"weight_scale = 2"}}};
  for (const auto& [type, changes] : options) {
    const std::vector<double> plain = gradient(type, "");
    for (const std::string& change : changes) EXPECT_NE(gradient(type, change), plain) << change;
  }
  EXPECT_NE(gradient("lif", "recurrent = true\nrecurrent_scale = 3"),
            gradient("lif", "recurrent = true"));
}

TEST_F(Config, ProblemsOfTheModelPointAtTheirLayer) {
  const std::string readout = "\n[[model.layers]]\ntype = 'readout'";
  EXPECT_THAT([&] { learner_of("[[model.layers]]\ntype = 'lif'" + readout); },
              Refuses<ValueError>("a.toml:2", "no size"));
  EXPECT_THAT([&] { learner_of("[[model.layers]]\ntype = 'gru'\nsize = 1000000"); },
              Refuses<ValueError>("a.toml:2", "limit"));
  const CompilationReport report =
      learner_of("rule.window = 'none'\n[[model.layers]]\ntype = 'gru'\nsize = 4" + readout)
          .report();
  ASSERT_FALSE(report.diagnostics().empty());
  for (const Diagnostic& diagnostic : report.diagnostics()) {
    EXPECT_THAT(diagnostic.location.str(), testing::AnyOf("a.toml:3", "a.toml:6"))
        << diagnostic.message;
  }
}

}  // namespace
}  // namespace spiketrace::recipe

#include <fmt/ranges.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "base/fail.h"
#include "cli/console.h"
#include "cli/json_line.h"
#include "cli/live_streams.h"
#include "cli/subcommands.h"
#include "data/input_stream.h"
#include "exchange/spike_probe.h"
#include "recipe/run/live.h"
#include "recipe/run/run_folder.h"
#include "recipe/saved_model.h"
#include "recipe/setup.h"
#include "recipe/unused.h"
#include "spiketrace/io/c_source.h"
#include "spiketrace/io/nir.h"

namespace spiketrace::cli {

// The subcommands that put a trained model to use.
namespace {

template <class T>
void print_steps(const Tensor& values, const std::function<void(std::string_view)>& print) {
  const std::span<const T> all = values.values<T>();
  const std::size_t width = all.size() / values.dims()[0];
  for (std::size_t first = 0; first < all.size(); first += width)
    print(fmt::format("{}\n", fmt::join(all.subspan(first, width), ",")));
}

/// Each of these two returns what --json says of the file.
json export_c(const Learner& learner, const std::filesystem::path& out,
              const CSourceOptions& options) {
  const auto [flash, ram] = to_c(learner, out, options);
  say("flash: {} bytes, and the code", flash);
  say("RAM: {} bytes, and the stack", ram);
  if (options.int8 && !options.input_fraction_bits)
    say("its inputs are whole numbers, such as counts of spikes; for others, give "
        "--input-fraction-bits");
  return {{"flash", flash}, {"ram", ram}};
}

json export_nir(const Learner& learner, const std::filesystem::path& out,
                const NirOptions& options) {
  to_nir(learner, out, options);
  const char* how = options.reset == nn::Reset::subtract ? "before" : "after";
  const bool subtracts = options.reset.value_or(nn::Reset::zero) != nn::Reset::zero;
  say("its times are for steps of {} s{}", *options.dt,
      subtracts ? fmt::format(", and its neurons must reset by subtraction, {} the leak", how)
                : "");
  return json::object();
}

void report_unused_in_export(const Arguments& arguments, Console& console) {
  const recipe::Sources& flags = arguments.sources;
  if (!arguments.c.learn)
    recipe::report_unused(flags, {"rule."}, "the exported model does not learn", console);
  if (arguments.format == "nir" && arguments.c.name != CSourceOptions().name)
    console.unused("a NIR graph has no functions to name, so --name is not used");
  if (arguments.format == "c" && !recipe::is_nir(*arguments.model))
    recipe::report_unused(flags, {"binning.dt"}, "the model counts time in steps", console);
}

}  // namespace

void run(const Arguments& arguments) {
  Console console;
  const recipe::SavedModel saved =
      recipe::open_model(arguments, console, {.nir_dtype = DType::float64});
  Learner learner = arguments.record
                        ? exchange::SpikeProbe(saved.checkpoint, arguments.device).learner
                        : saved.checkpoint.restore(arguments.device);
  learner.reset();
  CallOptions call{.carry = true, .keep_outputs = !arguments.record};
  if (arguments.record) call.record = {*arguments.record};
  DatasetOptions options = recipe::data_options(arguments, saved.recipe);
  options.inputs = learner.input_dims();
  std::int64_t steps = 0;
  std::optional<LiveStreams> live;
  if (arguments.data.inputs == "-") live.emplace();
  if (live && arguments.sources.overrides.contains("binning.steps"))
    fail("a stream has as many steps as come; leave --steps out");
  const auto print = [&](std::string_view row) { live ? live->print(row) : fmt::print("{}", row); };
  const auto simulate = [&](const Input& block) {
    const Result result = learner.run(block, call);
    const Tensor& values =
        arguments.record ? result.recorded.at(*arguments.record) : result.outputs;
    values.dtype() == DType::float32 ? print_steps<float>(values, print)
                                     : print_steps<double>(values, print);
    steps += values.dims()[0];
  };
  if (live) {
    LiveConsole stoppable(*live);
    recipe::read_live(options, std::bind_front(&LiveStreams::read, &*live), simulate, stoppable);
    live->flush();
  } else {
    data::stream_input(*arguments.data.inputs, options, simulate, say_line, warn);
  }
  if (arguments.json) print_json({{"steps", steps}});
}

void export_model(const Arguments& arguments) {
  namespace fs = std::filesystem;
  if (arguments.format == "onnx")
    fail("ONNX is written from Python: spiketrace.to_onnx(spiketrace.load(MODEL), FILE)");
  if (arguments.format == "nir" && arguments.c.learn)
    fail("a NIR graph does not learn; leave --learn out, or export to c");
  if (arguments.format == "nir" &&
      (arguments.c.int8 || arguments.c.fraction_bits || arguments.c.input_fraction_bits))
    fail("a NIR graph holds real numbers; leave --int8 and its options out, or export to c");
  const fs::path source = recipe::model_file(*arguments.model),
                 out = arguments.out ? fs::path(*arguments.out)
                                     : fs::path(source).replace_extension(arguments.format);
  if (std::error_code ignored; fs::equivalent(source, out, ignored))
    fail("{} would replace the model; name another file with --out", out.string());

  Console console;
  const recipe::SavedModel saved =
      recipe::open_model(arguments, console, {.takes_reset = arguments.format == "nir"});
  report_unused_in_export(arguments, console);
  const Learner learner = recipe::restore(saved, arguments);
  const NirOptions stepping{saved.recipe.binning.dt.value_or(kDefaultNirDt), arguments.reset};
  json result = arguments.format == "c" ? export_c(learner, out, arguments.c)
                                        : export_nir(learner, out, stepping);
  result["file"] = out.string();
  if (arguments.json) return print_json(result);
  fmt::print("wrote {}\n", out.string());
}

}  // namespace spiketrace::cli

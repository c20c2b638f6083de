#include "learn/saved_settings.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/learning_rule.h"

namespace spiketrace {
namespace {

using Json = nlohmann::json;

struct Writer {
  template <class T>
  void operator()(const char* key, const T& value) {
    saved[key] = value;
  }
  template <class T>
  void operator()(const char* key, const std::optional<T>& value) {
    if (value) saved[key] = *value;
  }

  Json saved;
};

struct Reader {
  template <class T>
  void operator()(const char* key, T& value) const {
    saved.at(key).get_to(value);
  }
  template <class T>
  void operator()(const char* key, std::optional<T>& value) const {
    if (saved.contains(key)) value = saved[key].get<T>();
  }

  Json saved;
};

void option_fields(auto& options, auto& dtype, auto&& field) {
  field("name", options.rule.name);
  for_each_option(options.rule, field);
  field("dtype", dtype);
  field("block", options.block);
}

void optimizer_fields(auto& optimizer, auto&& field) {
  field("name", optimizer.name);
  field("learning_rate", optimizer.learning_rate);
  field("momentum", optimizer.momentum);
  field("beta1", optimizer.beta1);
  field("beta2", optimizer.beta2);
  field("epsilon", optimizer.epsilon);
  field("weight_decay", optimizer.weight_decay);
  field("clip_norm", optimizer.clip_norm);
  field("gradient_leak", optimizer.gradient_leak);
  field("update_every", optimizer.update_every);
}

void entry_fields(auto& entry, auto&& field) {
  field("match", entry.match);
  field("learning_rate", entry.learning_rate);
  field("weight_decay", entry.weight_decay);
  field("frozen", entry.frozen);
  field("low", entry.low);
  field("high", entry.high);
}

/// JSON has no infinity, so a bound that is lifted is saved as null.
ParameterSettings load_entry(const Json& saved) {
  Reader reader{saved};
  for (const auto& [key, lifted] : {std::pair{"low", -HUGE_VAL}, {"high", HUGE_VAL}}) {
    if (saved.contains(key) && saved[key].is_null()) reader.saved[key] = lifted;
  }
  ParameterSettings entry;
  entry_fields(entry, reader);
  return entry;
}

template <class Function>
void read(const char* what, const std::string& text, Function&& function) {
  constexpr std::size_t kMaxBytes = 8 << 20;
  constexpr std::int64_t kMaxDepth = 3;
  if (text.size() > kMaxBytes || json_depth(text) > kMaxDepth)
    fail("the saved {} is damaged: it is too long or too deeply nested. Use another copy", what);
  try {
    function(Reader{Json::parse(text)});
  } catch (const Json::exception& error) {
    fail("the saved {} is damaged: {}. Use another copy", what, error.what());
  }
}

}  // namespace

std::string save_options(const CompileOptions& options) {
  Writer writer;
  const std::string dtype(to_string(options.dtype));
  option_fields(options, dtype, writer);
  if (options.int8) writer("int8", true);
  return writer.saved.dump();
}

CompileOptions load_options(const std::string& text) {
  CompileOptions options;
  std::string dtype;
  read("rule", text, [&](const Reader& reader) {
    option_fields(options, dtype, reader);
    options.int8 = reader.saved.value("int8", false);
  });
  options.dtype = parse_dtype(dtype);
  return options;
}

std::string save_optimizer(const Optimizer& optimizer) {
  Writer writer;
  optimizer_fields(optimizer, writer);
  for (const ParameterSettings& entry : optimizer.parameters) {
    Writer own;
    entry_fields(entry, own);
    writer.saved["parameters"].push_back(own.saved);
  }
  return writer.saved.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Optimizer load_optimizer(const std::string& text) {
  Optimizer optimizer;
  read("optimizer", text, [&](const Reader& reader) {
    optimizer_fields(optimizer, reader);
    for (const Json& entry : reader.saved.value("parameters", Json::array()))
      optimizer.parameters.push_back(load_entry(entry));
  });
  return optimizer;
}

}  // namespace spiketrace

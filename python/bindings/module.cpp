#include "bindings/bindings.h"
#include "cli/command.h"
#include "spiketrace/base/error.h"
#include "spiketrace/runtime/devices.h"

namespace spiketrace::python {
namespace {

/// A message may quote a file's bytes, which need not be UTF-8.
void raise(nb::handle type, const std::string& message) {
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  PyErr_SetObject(type.ptr(), text.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto own = [](const char* name) -> nb::object {
    return nb::module_::import_("spiketrace._errors").attr(name);
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const DivergenceError& error) {
    raise(own("DivergenceError"), error.what());
  } catch (const FileError& error) {
    raise(own("FileError"), error.what());
  } catch (const ValueError& error) {
    raise(PyExc_ValueError, error.what());
  } catch (const TypeError& error) {
    raise(PyExc_TypeError, error.what());
  }
}

int run_command(std::vector<std::string> arguments) {
  std::vector<char*> words;
  words.reserve(arguments.size());
  for (std::string& argument : arguments) words.push_back(argument.data());
  return cli::run_command(static_cast<int>(words.size()), words.data());
}

void bind_program(nb::module_& module) {
  module.attr("version") = SPIKETRACE_VERSION;
  module.def("run_command", [](const std::vector<nb::bytes>& arguments) {
    std::vector<std::string> words{"spiketrace"};
    for (const nb::bytes& argument : arguments)
      words.emplace_back(argument.c_str(), argument.size());
    return run_command(words);
  });
  module.def("list_devices", [] {
    std::map<std::string, std::string> devices;
    for (const auto& [name, description, available] : list_devices()) {
      if (available) devices[name] = description;
    }
    return devices;
  });
}

}  // namespace

SourceLocation user_line() {
  const auto [file, line] = nb::cast<std::pair<std::string, int>>(
      nb::module_::import_("spiketrace._source").attr("user_line")());
  return {file, line};
}

}  // namespace spiketrace::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature.
  using namespace spiketrace::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  bind_program(module);
  bind_shapes(module);
  bind_gpu_arrays(module);
  bind_events(module);
  bind_tracing(module);
  bind_layers(module);
  bind_report(module);
  bind_learner(module);
  bind_data(module);
  bind_dataset_reader(module);
  bind_export(module);
  bind_recipe(module);
  bind_logic(module);
}

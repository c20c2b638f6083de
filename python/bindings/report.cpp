#include "spiketrace/compiler/report.h"

#include "bindings/bindings.h"

namespace spiketrace::python {

void bind_report(nb::module_& module) {
  nb::class_<HiddenGroup>(module, "HiddenGroup")
      .def_ro("states", &HiddenGroup::states)
      .def_ro("dims", &HiddenGroup::dims);
  nb::class_<TracedWeight>(module, "TracedWeight")
      .def_ro("path", &TracedWeight::path)
      .def_ro("groups", &TracedWeight::groups);
  nb::class_<ExcludedWeight>(module, "ExcludedWeight")
      .def_ro("path", &ExcludedWeight::path)
      .def_ro("reason", &ExcludedWeight::reason);
  nb::class_<GradientPaths>(module, "GradientPaths")
      .def_ro("path", &GradientPaths::path)
      .def_ro("dropped", &GradientPaths::dropped);
  nb::class_<StreamUpdate>(module, "StreamUpdate")
      .def_ro("path", &StreamUpdate::path)
      .def_ro("reason", &StreamUpdate::reason);
  nb::class_<Diagnostic>(module, "Diagnostic")
      .def_prop_ro("level", [](const Diagnostic& self) { return to_string(self.level); })
      .def_ro("kind", &Diagnostic::kind)
      .def_ro("message", &Diagnostic::message)
      .def_prop_ro("location",
                   [](const Diagnostic& self) {
                     return self.location.known() ? std::optional(self.location.str())
                                                  : std::nullopt;
                   })
      .def_ro("weight", &Diagnostic::weight)
      .def_ro("states", &Diagnostic::states);
  nb::class_<MemoryNeed>(module, "MemoryNeed")
      .def_ro("parameters", &MemoryNeed::parameters)
      .def_ro("states_per_sample", &MemoryNeed::states_per_sample)
      .def_ro("traces_per_sample", &MemoryNeed::traces_per_sample)
      .def_ro("tape_per_sample_step", &MemoryNeed::tape_per_sample_step)
      .def_ro("block", &MemoryNeed::block);
  nb::class_<PassListing>(module, "PassListing")
      .def_ro("name", &PassListing::name)
      .def_ro("text", &PassListing::text);
  nb::class_<CompilationReport>(module, "Report")
      .def("graph_text", [](const CompilationReport& self) { return to_string(*self.graph()); })
      .def("hidden_groups", &CompilationReport::hidden_groups)
      .def("etrace_weights", &CompilationReport::etrace_weights)
      .def("excluded_weights", &CompilationReport::excluded_weights)
      .def("gradients", &CompilationReport::gradients)
      .def("stream_updates", &CompilationReport::stream_updates)
      .def("dynamic_states", &CompilationReport::dynamic_states)
      .def("diagnostics", &CompilationReport::diagnostics, nb::rv_policy::copy)
      .def("counts", &CompilationReport::counts)
      .def("memory", &CompilationReport::memory)
      .def("passes", &CompilationReport::passes)
      .def("passes_text", [](const CompilationReport& self) { return to_string(self.passes()); })
      .def("to_str", &CompilationReport::to_str);
}

}  // namespace spiketrace::python

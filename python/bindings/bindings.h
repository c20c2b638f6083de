#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "spiketrace/base/source_location.h"

// The private module spiketrace._core. The package's Python files give it names, defaults and docs.
namespace spiketrace::python {

namespace nb = nanobind;

/// The innermost line of Python that is running outside this package.
SourceLocation user_line();

void bind_shapes(nb::module_& module);
void bind_gpu_arrays(nb::module_& module);
void bind_events(nb::module_& module);
void bind_tracing(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_report(nb::module_& module);
void bind_learner(nb::module_& module);
void bind_data(nb::module_& module);
void bind_dataset_reader(nb::module_& module);
void bind_export(nb::module_& module);
void bind_recipe(nb::module_& module);
void bind_logic(nb::module_& module);

}  // namespace spiketrace::python

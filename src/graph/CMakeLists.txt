spiketrace_module(
  graph
  SOURCES array_einsum.cpp array_math.cpp array_reduce.cpp array_shape.cpp array_sparse.cpp
          array_windows.cpp broadcast.cpp control_flow.cpp derivatives.cpp graph.cpp module.cpp
          op_elementwise.cpp op_product.cpp op_rows.cpp op_simulation.cpp op_strided.cpp
          operation.cpp saved_step.cpp saved_wirings.cpp spike.cpp step.cpp trace.cpp value.cpp
          weight_rewrites.cpp
  USES shape events
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

spiketrace_module(
  compiler
  SOURCES bit_rows.cpp block_graph.cpp block_task.cpp buffers.cpp components.cpp credit.cpp
          diagnose.cpp flow.cpp groups.cpp in_place.cpp legalize.cpp lower.cpp report.cpp
          rule_factorized.cpp rule_per_parameter.cpp rules.cpp schedule.cpp trace_graph.cpp
  USES graph runtime)

spiketrace_module(
  compiler
  SOURCES block_graph.cpp block_task.cpp buffers.cpp components.cpp credit.cpp diagnose.cpp flow.cpp
          groups.cpp legalize.cpp lower.cpp report.cpp rule_factorized.cpp rule_per_parameter.cpp
          rules.cpp schedule.cpp trace_graph.cpp
  USES graph runtime)

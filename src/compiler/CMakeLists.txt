spiketrace_module(
  compiler
  SOURCES axes.cpp bit_rows.cpp block_graph.cpp block_task.cpp buffers.cpp credit.cpp diagnose.cpp
          exactness.cpp feedback.cpp flow.cpp groups.cpp in_place.cpp legalize.cpp linear_trace.cpp
          lower.cpp many_tangents.cpp reach.cpp recurrence.cpp report.cpp rule_factorized.cpp
          rule_neighbourhoods.cpp rule_per_parameter.cpp rule_projected.cpp rule_synthetic.cpp
          rules.cpp schedule.cpp trace_graph.cpp transition.cpp
  USES graph runtime)

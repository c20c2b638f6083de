spiketrace_module(
  logic
  SOURCES answer.cpp batch_trace.cpp bit_solver.cpp circuit.cpp clingo.cpp counterexample.cpp
          csv.cpp foundedness.cpp ground.cpp ground_program.cpp lexer.cpp lp.cpp program.cpp
          propagator.cpp search.cpp single_model.cpp split.cpp stable_models.cpp terms.cpp
          translation.cpp watch.cpp world_views.cpp worlds.cpp xlog.cpp xlog_calls.cpp
          xlog_modules.cpp xlog_parse.cpp xlog_rules.cpp xlog_types.cpp
  USES runtime backends)

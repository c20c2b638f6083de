spiketrace_module(
  learn
  SOURCES accuracy.cpp augment.cpp engine.cpp fit.cpp gradient_check.cpp input_feed.cpp learner.cpp
          lookahead.cpp noise_feed.cpp objective.cpp pass.cpp port_set.cpp prefetcher.cpp
          saved_settings.cpp schedule.cpp stream.cpp target_feed.cpp updater.cpp
  USES compiler backends
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

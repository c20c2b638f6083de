spiketrace_module(
  io
  SOURCES batches.cpp binning.cpp checkpoint.cpp config.cpp cue_task.cpp dataset.cpp encoding.cpp
          file.cpp fingerprint.cpp hdf5_file.cpp layer_types.cpp model.cpp noise_task.cpp npy.cpp
          read_dataset.cpp recipe.cpp safetensors.cpp settings.cpp settings_reader.cpp shd.cpp
          targets.cpp
  USES nn learn
  LINKS HDF5::HDF5 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> tomlplusplus::tomlplusplus)

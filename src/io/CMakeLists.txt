spiketrace_module(
  io
  SOURCES batches.cpp binning.cpp byte_stream.cpp bytes.cpp checkpoint.cpp config.cpp cue_task.cpp
          dataset.cpp encoder.cpp export/c_kernels.cpp export/c_source.cpp export/frozen.cpp
          file.cpp fingerprint.cpp hdf5_file.cpp hdf5_writer.cpp input_stream.cpp layer_types.cpp
          model.cpp nir/export.cpp nir/file.cpp nir/graph.cpp nir/import.cpp nir/layers.cpp
          nir/polynomial.cpp nir/shapes.cpp nir/windows.cpp noise_task.cpp npy.cpp npy_header.cpp
          png.cpp read_dataset.cpp read_sequences.cpp recipe.cpp recordings/aedat.cpp
          recordings/aedat4.cpp recordings/binned_stream.cpp recordings/decoder.cpp
          recordings/decompress.cpp recordings/event_table.cpp recordings/frame.cpp
          recordings/nmnist.cpp recordings/prophesee.cpp recordings/recording.cpp
          recordings/show.cpp recordings/summary.cpp safetensors.cpp settings.cpp
          settings_reader.cpp shd.cpp spike_probe.cpp tables/array_rows.cpp tables/event_columns.cpp
          tables/lines.cpp tables/rows.cpp tables/series.cpp tables/text_rows.cpp targets.cpp
          zip_archive.cpp
  USES nn learn
  LINKS HDF5::HDF5 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> tomlplusplus::tomlplusplus
        PkgConfig::liblz4 PkgConfig::libzip PkgConfig::libzstd PkgConfig::zlib)

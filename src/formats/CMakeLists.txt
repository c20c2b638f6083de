spiketrace_module(
  formats
  USES base
  LINKS HDF5::HDF5 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> tomlplusplus::tomlplusplus
        PkgConfig::blosc PkgConfig::icu-uc PkgConfig::liblz4 PkgConfig::liblzf PkgConfig::libzip
        PkgConfig::libzstd PkgConfig::matio PkgConfig::sndfile PkgConfig::zlib)

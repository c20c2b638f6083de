#pragma once

namespace spiketrace::cli {

/// The whole `spiketrace` program. Returns 0 when done, 1 for bad input or a failed run, and 2 for
/// bad usage.
int run_command(int argc, char** argv);

}  // namespace spiketrace::cli

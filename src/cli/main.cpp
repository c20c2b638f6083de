#include "cli/command.h"

int main(int argc, char** argv) { return spiketrace::cli::run_command(argc, argv); }

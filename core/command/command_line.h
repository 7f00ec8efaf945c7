// What the two commands share: usage, errors and exit status.
#pragma once

#include <CLI/CLI.hpp>

namespace pleat {

// `describe` adds the subcommands, whose callbacks do the work. Gives the exit status: 0 done, 1
// the input is at fault, 2 wrong usage.
int run_command_line(const char* name, const char* purpose, int argc, char** argv,
                     const std::function<void(CLI::App&)>& describe);

}  // namespace pleat

// The subcommands of `pleat`. Each adds itself to the command line.
#pragma once

#include "core/command/command_line.h"

namespace pleat {

void add_simplify_command(CLI::App& app);
void add_suggest_command(CLI::App& app);
void add_lower_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_build_command(CLI::App& app);

}  // namespace pleat

// The options that `lower`, `run` and `build` share.
#pragma once

#include "core/command/command_line.h"
#include "core/compile/pass.h"

namespace pleat {

struct LoweringOptions {
    std::string file;
    std::vector<std::string> without;
    bool explain = false;
    double effort = 1;
    bool has_fast_math = false;

    void add_to(CLI::App& command);

    // The standard passes for IR of this level, less those that are not wanted.
    std::vector<Pass> passes_from(Level level) const;
    // Prints the warnings, and any remarks that were asked for, also when a pass fails.
    void run(Compilation& compilation, const std::vector<Pass>& passes,
             const PassHooks& hooks = {}) const;
};

// Raises CLI11's error, since the name came from the command line.
Pass pass_argument(const std::string& option, const std::string& name);

}  // namespace pleat

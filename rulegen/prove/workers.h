// Runs jobs in child processes, so that one which is stuck inside Z3, or crashes there, can be
// ended without harm to the rest.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace pleat {

// Those that this process may run on.
unsigned usable_cores();

struct WorkerLimits {
    unsigned processes = 1;
    double cpu_seconds = 60;  // For one job.
};

// `work` runs in a child. `done` runs here, in any order, with nothing for a job that was ended.
void run_isolated(size_t jobs, WorkerLimits limits, const std::function<std::string(size_t)>& work,
                  const std::function<void(size_t, std::optional<std::string>)>& done);

}  // namespace pleat

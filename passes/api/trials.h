// Tests one pass: the program after it against the program before, in the interpreter.
#pragma once

#include <map>

#include "core/ir/pipeline.h"

namespace pleat {

// Runs both on so many seeded random inputs, in which the named scalars and sizes are as given.
// Raises `Error` if they differ, or if `before` ran on none.
void compare_runs(const Pipeline& before, const Pipeline& after, std::string_view pass, int trials,
                  const std::map<std::string, int64_t>& given);

}  // namespace pleat

// The meaning of a pipeline, at any level. Everything else is tested against it.
#pragma once

#include "core/interpret/arguments.h"

namespace pleat {

struct TooMuchWork : std::exception {};

struct InterpreterOptions {
    Externs externs;
    int64_t most_statements =
        INT64_MAX;  // Loop IR and flat IR stop with `TooMuchWork` after this many.
};

// Raises `Error` for a failed check, an access out of bounds, a read of something never written,
// or a race between the iterations of a parallel loop.
Arrays interpret(const Pipeline& pipeline, const Arrays& inputs,
                 const InterpreterOptions& options = {});

}  // namespace pleat

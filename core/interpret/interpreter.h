// The meaning of a pipeline, at any level. Everything else is tested against it.
#pragma once

#include "core/data/arguments.h"

namespace pleat {

struct TooMuchWork : std::exception {};
struct IterationWaits : std::exception {};

// Which of so many tasks goes next, where that is open.
using Chooser = std::function<size_t(size_t count)>;
Chooser seeded_chooser(uint64_t seed);
// Calls `run` once for each order in which a program's acquires and releases can happen. It is to
// interpret the program with the chooser that it is handed.
void for_each_interleaving(const std::function<void(const Chooser&)>& run);

struct InterpreterOptions {
    Externs externs;
    int64_t most_statements =
        INT64_MAX;              // Loop IR and flat IR stop with `TooMuchWork` after this many.
    Chooser chooser = nullptr;  // By default, a seeded one.
    // A program's arithmetic on an `index` overflows beyond so many bits. IR computes exactly, as
    // it does when compiled, since its arithmetic is that of rules and passes.
    int index_bits = 64;
    // Runs the iterations of a parallel loop as tasks side by side, which makes many more orders,
    // and raises `IterationWaits` if one waits for another.
    bool overlaps_iterations = false;
};

// Raises `Error` for a failed check, an access out of bounds, a read of something never written,
// a race between tasks or between the iterations of a parallel loop, or a deadlock.
Arrays interpret(const Pipeline& pipeline, const Arrays& inputs,
                 const InterpreterOptions& options = {});

}  // namespace pleat

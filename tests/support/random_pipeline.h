#pragma once

#include "tests/support/random.h"

namespace pleat::test {

// `Far` adds an input `far: i32[length]`, whose reads nothing keeps in bounds.
enum class Reads : bool { Clamped, Far };
enum class Placement : bool {
    Any,
    Nested,  // Each stage is deep in the loops of its reader, which tends to slide.
};

// The text of a program with a schedule. Its inputs are `src: i32[h, w]` and `p: index`, 1 to 3.
std::string random_pipeline(Random& random, Reads reads = Reads::Clamped,
                            Placement placement = Placement::Any);

}  // namespace pleat::test

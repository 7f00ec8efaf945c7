#pragma once

#include "tests/support/random.h"

namespace pleat::test {

// A program of array operations over `xs: i32[n]`, `ys: i32[n]`, `grid: i32[h, w]` and `k: index`.
// It fails only where a size is zero.
std::string random_array_program(Random& random);

}  // namespace pleat::test

#pragma once

#include "tests/support/random.h"

namespace pleat::test {

// The text of a program with a schedule. Its inputs are `src: i32[h, w]` and `p: index`, 1 to 3.
std::string random_pipeline(Random& random);

}  // namespace pleat::test

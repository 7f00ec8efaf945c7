// Programs of `index` arithmetic, and inputs for them that reach the ends of 64 bits.
#pragma once

#include "core/data/arguments.h"
#include "tests/support/random.h"

namespace pleat::test {

std::string random_index_program(Random& random);
// Vector loads and stores of every kind, at positions that such arithmetic gives.
std::string random_lane_program(Random& random);
Arrays extreme_inputs(Random& random, const Pipeline& pipeline);

}  // namespace pleat::test

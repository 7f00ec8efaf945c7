// What must be proved for a rule about arrays: wherever the pattern has a value, so has the
// replacement, with the same sizes and the same element at any one place. An array variable is an
// unknown function of its coordinates, and a function variable one of its arguments.
#pragma once

#include "core/logic/solver.h"
#include "core/rules/rule.h"

namespace pleat {

// Whether an element of each operation depends on a fixed number of others. One of a reduction does
// not. A rule that feeds a reduction anything else than its pattern does can only be tested.
bool is_elementwise(const RuleInstance& instance);

Query array_obligation(const RuleInstance& instance);

}  // namespace pleat

// Evaluates both sides of a rule about arrays on generated arrays and functions.
#pragma once

#include "rulegen/prove/trials.h"

namespace pleat {

TestOutcome test_array_rule(const RuleInstance& instance, Solver& solver);

}  // namespace pleat

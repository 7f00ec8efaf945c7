// Evaluates both sides of a rule about arrays on generated arrays and functions.
#pragma once

#include "rulegen/statement_tester.h"

namespace pleat {

StatementTest test_array_rule(const RuleInstance& instance);

}  // namespace pleat

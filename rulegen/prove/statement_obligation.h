// Statement rules as queries. The state of memory is an unknown value, a statement variable is an
// unknown function from state to state, and an expression variable is an unknown function of the
// state. Both also depend on the bound variables, unless the guard says that they do not use them.
#pragma once

#include "rulegen/prove/obligation.h"

namespace pleat {

Query statement_obligation(const RuleInstance& instance);

}  // namespace pleat

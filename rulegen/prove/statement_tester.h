// Runs both sides of a statement rule on generated programs.
#pragma once

#include "rulegen/prove/trials.h"

namespace pleat {

TestOutcome test_statement_rule(const RuleInstance& instance);

}  // namespace pleat

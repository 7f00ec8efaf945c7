// Runs both sides of a statement rule on generated programs.
#pragma once

#include "core/rules/rule.h"

namespace pleat {

struct StatementTest {
    std::string counterexample;  // Empty if the two sides always agreed.
    bool is_thorough = false;    // Whether enough of the programs passed the guard.
};

StatementTest test_statement_rule(const RuleInstance& instance);

}  // namespace pleat

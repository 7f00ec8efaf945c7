#pragma once

#include "core/rewrite/match.h"

namespace pleat {

struct Plan;

// Runs one rule with no generated code. The match has been started on the subject.
bool interpret(const Plan& plan, Match& match, Term subject);

}  // namespace pleat

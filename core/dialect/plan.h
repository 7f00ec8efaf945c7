// A dialect's rules as plans. They use only the steps that any IR can answer.
#pragma once

#include "core/dialect/dialect.h"
#include "core/rules/plan.h"

namespace pleat {

// In the order in which they are tried. Each starts by testing the operator of the subject.
std::vector<Plan> plans_for(const DialectRule& rule);

// That operator's number.
size_t root_of(const Plan& plan);

}  // namespace pleat

// A dialect's rules as plans. They use only the steps that any IR can answer.
#pragma once

#include "core/dialect/dialect.h"
#include "core/rules/plan.h"

namespace pleat {

// In a recipe, these stand beside `Op::Declared`, `Op::Guard` and the arithmetic of constants.
namespace dialect_op {
inline constexpr Op construct = Op::Apply;  // A call of a constructor.
inline constexpr Op repeat = Op::Undef;     // Its operand, which the replacement uses again.
// A matched node, and then the recipe that builds it anew if one of its operands has to change.
inline constexpr Op reuse = Op::Let;
inline constexpr Op trim = Op::Checked;  // The same, and also if it has a flag that is not written.
}  // namespace dialect_op

// In the order in which they are tried. Each starts by testing the operator of the subject.
std::vector<Plan> plans_for(const DialectRule& rule);

// That operator's number.
size_t root_of(const Plan& plan);

}  // namespace pleat

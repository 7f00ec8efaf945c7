// What must be proved for a rule about statements or memory: in every state, some reading of the
// pattern is undefined or ends in the state that the replacement ends in.
#pragma once

#include "rulegen/prove/obligation.h"

namespace pleat {

// Whether the rule is about statements, or about an expression that names an element.
inline bool is_about_effects(const RuleInstance& instance) {
    return instance.pattern.elem() == Elem::Statement ||
           instance.pattern.contains(bit(Op::Load) | bit(Op::Read));
}

// An expression is stored in an array of its own.
RuleInstance as_statement_rule(RuleInstance instance);

Query statement_obligation(const RuleInstance& instance);

// Whether the axioms say so little of something in the rule that it may be sound though Z3 has a
// model against it, and trials say enough of all of it.
bool is_only_sketched(const RuleInstance& instance);

}  // namespace pleat

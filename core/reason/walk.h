// The one walk under facts: what holds in each operand of a statement or of array code.
#pragma once

#include <functional>

#include "core/reason/facts.h"

namespace pleat {

// Goes on to a node's next operand. `mark` is from before its first. What holds in one operand is
// forgotten in the next, but for the checks of a block.
inline void step_to_operand(Facts& facts, size_t mark, Op parent, Terms earlier) {
    if (parent != Op::Block) facts.restore(mark);
    facts.enter_operand(parent, earlier);
}

// The node with `change` applied to each wanted operand, under the facts that hold there.
Term map_operands(Facts& facts, Term node, const std::function<bool(size_t position)>& wanted,
                  const std::function<Term(Term)>& change);
// Likewise, for the statements directly inside a statement.
Term map_children(Facts& facts, Term statement, const std::function<Term(Term)>& change);

// Assumes all that holds in that operand.
void enter(Facts& facts, Term node, size_t position);
inline void enter_body(Facts& facts, Term statement) {
    enter(facts, statement, statement.arity() - 1);
}

}  // namespace pleat

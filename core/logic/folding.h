// The little simplification that a query gets. It rests on the evaluator alone, and on no rule.
#pragma once

#include "core/term/term.h"

namespace pleat {

// One node: its value if its operands are constants, or the arm that a constant selects.
Term folded(Term term);

}  // namespace pleat

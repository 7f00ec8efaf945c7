// Where checks go: at the entry of a pipeline, or just before the statement that needs one.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

// Adds checks after those with which the body opens, inside any `if` that wraps all the rest.
// `checks_for` is handed that rest, under the facts that hold there.
Term with_entry_checks(Compilation& compilation, Term body,
                       const std::function<std::vector<Term>(Term)>& checks_for);

// The statement, after the checks.
Term after_checks(std::vector<Term> checks, Term statement);

// The expressions that a statement evaluates before anything inside it.
std::vector<Term> own_expressions(Term statement);

}  // namespace pleat

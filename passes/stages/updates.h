// An update as steps around one assignment, and what that assignment does to an element.
#pragma once

#include "core/ir/statement.h"
#include "core/rules/options.h"
#include "core/term/traverse.h"

namespace pleat {

// A step is a loop, a `let`, or an `if` with no `else`.
Term inside_of(Term step);
// Outermost first. A first definition has none.
std::vector<Term> steps_of(const Define& define);
// The same steps around another statement.
Term around(Terms steps, Term statement);
// Steps that are tests, which hold if any iteration gets past the given steps. They use no variable
// of those and none of `unknown`, and read only what those are sure to.
std::vector<Term> tests_of_entry(Terms steps, std::vector<Term> unknown);

// Each test that reads the stage becomes a choice between the new value and the old.
Define with_own_tests_as_selects(Define define);

// Whether the only element of its stage that it reads is the one that it writes.
bool reads_only_its_place(const Define& update);
// A variable for each part of an element.
std::vector<Term> unknown_parts(Term stage, std::string_view name);
// For such an update, with no test of its own stage: the parts after one turn, from those before.
std::vector<Term> next_state(const Define& update, std::vector<Term> state);

// Whether each part is a plain sum, product or extreme. Such an update commutes, with no proof.
bool is_accumulation(const Define& written, FloatModel model);
// Whether two iterations that update one place give the same result in either order.
bool update_commutes(const Define& written, FloatModel model);

}  // namespace pleat

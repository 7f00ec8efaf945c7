// A statement often has several behaviours, and a replacement need only keep to some. A reading of
// a statement is another with only behaviours that the first has. So a rule is sound if, in every
// state, its replacement does what some reading of its pattern does.
#pragma once

#include "core/ir/statement.h"
#include "rulegen/prove/variables.h"

namespace pleat {

// The pattern, and those of these that the replacement gives cause to try: neighbouring atomic
// statements or acquires taken as one, a semaphore that only follows another dropped, promises
// dropped, loops cut into ranges or tiles, and independent iterations in another order.
std::vector<Term> readings_of_pattern(const RuleInstance& instance,
                                      const PatternVariables& variables);

// The replacement, and forms with exactly its behaviours: serial loops cut as the pattern's are.
std::vector<Term> forms_of_replacement(const RuleInstance& instance,
                                       const PatternVariables& variables);

// Whether the loop is written with attributes, and none of them is a promise.
bool is_plainly_serial(Term loop);

// The attributes, but for those of that kind that the rule writes out.
Term without_written(Term attributes, Attribute kind);

// The statement variables that do all of the statement's work. Empty if something else in it may
// write, wait or fail.
std::vector<Term> workers_in(Term statement);

}  // namespace pleat

// Conjectures as the text of rules.
#pragma once

#include "tools/suggest/conjecture.h"

namespace pleat {

// A name after the operators of a pattern, such as `and_of_xor`.
std::string name_for(Term pattern);

// The type that the rule's `for` stands for.
Elem main_type(const Conjecture& conjecture);

// Whether its text would mean something at other integer types too.
bool is_generic(const Conjecture& conjecture);

// One declaration, on one line.
std::string rule_text(const Conjecture& conjecture, std::string_view name, ElemSet types);

}  // namespace pleat

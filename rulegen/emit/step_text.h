// Steps and recipes as C++. The code calls `m`, a `Match`; registers are `t1`, `k2` and `l3`.
#pragma once

#include "core/rules/step.h"

namespace pleat {

// It opens one brace, inside which the next steps go.
std::string step_text(const Step& step);

// Of a recipe that is constant.
std::string scalar_text(const Recipe& recipe);
std::string register_text(TermRegister term);
// `&&`, `||` and `!` over leaves, which `leaf_text` shows.
std::string condition_text(const Recipe& recipe, std::string (*leaf_text)(const Recipe&));
// With commas.
std::string listed(const std::vector<Recipe>& recipes, std::string (*show)(const Recipe&));

std::string op_text(Op op);
// `Elem::None` is the type that the rule is firing at.
std::string type_text(Elem elem);

// Every byte that could mean something to C++ becomes an octal escape.
std::string string_literal(std::string_view text);

}  // namespace pleat

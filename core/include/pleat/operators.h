// Your own higher-order operators, such as a derivative. Link with pleat::core.
#pragma once

#include <pleat/rules.h>

namespace pleat {

// The function that an operator is handed, with the array operations inside it fused. If only
// arithmetic is left, a call gives that arithmetic; otherwise an opaque term whose `op` is "call".
using FunctionArgument = std::function<Expr(const std::vector<Expr>& arguments)>;

// Says what `name(|x, ...| value, arguments...)` computes, which must have the type of `value`, a
// scalar. The function's parameters are like the first of the arguments. An array can only be
// handed on to the function. The program decides how many arguments there are, so take them with
// `at`.
using HigherOrder =
    std::function<Expr(const FunctionArgument& function, const std::vector<Expr>& arguments)>;

// The same rules, for programs that may also use the operator.
Rules with_operator(const Rules& rules, std::string name, HigherOrder meaning);

}  // namespace pleat

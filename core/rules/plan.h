// A rule as a straight list of steps over numbered registers. The interpreter runs a plan; the
// generator merges plans into trees and prints them as C++. A plan refers to no context.
#pragma once

#include <string>

#include "core/rules/rule.h"

namespace pleat {

// What a plan computes: a term, or with `is_constant` a scalar.
struct Recipe {
    enum class Kind : uint8_t { Register, Literal, Apply };

    Kind kind = Kind::Literal;
    Op op = Op::Const;
    Elem elem = Elem::None;  // `None` is the type that the rule is firing at.
    bool is_constant = true;
    bool is_wide = true;  // Whether it has the lanes of the matched term, or one.
    int64_t value = 0;    // A register's number, or a literal's bits.
    std::string name;     // Of a declared operator or guard.
    std::vector<Recipe> operands;

    // `known` is asked about such a claim without building it.
    bool is_open_comparison() const { return info(op).typing == Typing::Compare && !is_constant; }
    bool operator==(const Recipe&) const = default;
};

// Below, `in` and `out` are registers: t for terms, k for constants, l for lists of operands.
// A step that loops tries the steps after it for each choice.
enum class Action : uint8_t {
    IsOp,          // t[in] has operator `op`, and if `number` is not -1 that many operands
    IsType,        // t[in] is of one of `types`; with `number` 1 that is the rule's type
    HasRuleType,   // t[in] is of the rule's type
    HasRank,       // t[in] is an array of `number` dimensions, or with -1 no array
    Mentions,      // t[in], as a list of `op`, has `out` or more atoms with operator `number`
    Operand,       // t[out] = operand `number` of t[in]
    EitherWay,     // loops: t[out], t[out + 1] = the operands of t[in], in both orders
    Covers,        // t[in] may have every variable of t[number]
    Same,          // t[in] == t[number]
    Constant,      // k[out] = the constant t[in]
    Equals,        // k[in] == recipe
    Open,          // l[out] = t[in] as a list of `op`, of at least `number` operands
    Pick,          // loops: t[out] = an operand of l[in]; l[rest] = the others
    PickSummand,   // loops: the same, as the atom t[out] and the coefficient k[number]
    TakeConstant,  // k[out] = the constant of l[in]; l[rest] = the others
    Take,          // l[rest] = l[in] without the operands of t[number], scaled by recipe
    Rest,          // t[out] = all of l[in]
    Exhausted,     // l[in] is empty
    Adjacent,      // loops: t[out] on = `number` statements in a row of t[in]; l[rest] = the others
    Guard,         // recipe holds
    Replace,       // the result is recipe, with what is left of l[in] unless `in` is -1
};

struct Step {
    Action action;
    int in = -1;
    int out = -1;
    int number = 0;
    int rest = -1;
    Op op = Op::Const;
    ElemSet types{};
    Recipe recipe{};

    bool loops() const {
        return action == Action::EitherWay || action == Action::Pick ||
               action == Action::PickSummand || action == Action::Adjacent;
    }
    bool operator==(const Step&) const = default;
};

// Registers are numbered in one series, in the order of the steps that set them. t[0] is the term.
struct Plan {
    std::string rule;
    Op root;
    int registers = 1;
    std::vector<Step> steps;
};

// One plan for each group of the rule's types that share one. Raises `Error` if the pattern cannot
// be matched.
std::vector<Plan> plans_for(const Rule& rule, Collect collect);

// The variables that the plan for this instance binds to one atom of a sum, never to a constant.
std::vector<Symbol> atom_variables(const Rule& rule, const RuleInstance& instance, Collect collect);

}  // namespace pleat

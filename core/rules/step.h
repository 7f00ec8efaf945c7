// The steps of a plan. A step fails, or sets its registers and lets the next one run. A choice
// tries the steps after it once for each of its alternatives.
//
// A new step needs a line in `Step`, and an overload in core/rewrite/plan_interpreter.cpp and in
// rulegen/emit/step_text.cpp.
#pragma once

#include <optional>

#include "core/rules/recipe.h"

namespace pleat {
namespace step {

// These ask of an IR only an operator, an operand, a type, a constant, sameness and building.

struct IsOperator {
    TermRegister term;
    OperatorId id;
    std::optional<size_t> arity;  // For an operator that takes any number of operands.
    bool operator==(const IsOperator&) const = default;
};

// The term has at least these of its dialect's flags. Pleat's own terms have none.
struct HasFlags {
    TermRegister term;
    uint32_t flags;
    bool operator==(const HasFlags&) const = default;
};

// All uses of the term see one value, as they do of any of Pleat's own.
struct IsStable {
    TermRegister term;
    bool operator==(const IsStable&) const = default;
};

struct IsType {
    TermRegister term;
    Elem type;
    bool operator==(const IsType&) const = default;
};

// The term's type is one of the rule's, and is the one that the rule fires at.
struct BindRuleType {
    TermRegister term;
    ElemSet types;
    bool operator==(const BindRuleType&) const = default;
};

struct HasRuleType {
    TermRegister term;
    bool operator==(const HasRuleType&) const = default;
};

struct Operand {
    TermRegister term;
    size_t position;
    TermRegister operand;
    bool operator==(const Operand&) const = default;
};

// The two operands of a commutative operator, in both orders.
struct EitherWay {
    static constexpr bool is_choice = true;
    TermRegister term;
    TermRegister first;
    TermRegister second;
    bool operator==(const EitherWay&) const = default;
};

struct Same {
    TermRegister term;
    TermRegister earlier;
    bool operator==(const Same&) const = default;
};

struct IsConstant {
    TermRegister term;
    ConstantRegister value;
    bool operator==(const IsConstant&) const = default;
};

struct Equals {
    ConstantRegister constant;
    Recipe value;
    bool operator==(const Equals&) const = default;
};

// Fails if the value overflows.
struct Compute {
    Recipe value;
    ConstantRegister constant;
    bool operator==(const Compute&) const = default;
};

struct Guard {
    Recipe condition;
    bool operator==(const Guard&) const = default;
};

// The last step of every plan.
struct Replace {
    std::string rule;
    Recipe replacement;
    std::optional<ListRegister> left_over;  // Operands that stay beside the replacement.
    std::map<std::string, Register> bindings;
    bool operator==(const Replace&) const = default;
};

// These are for an IR that collects the operands of sums, `min`, `max`, `&&` and `||` in lists.

// A quick test: as a list of `list`, the term has `count` or more atoms with the operator `atom`.
struct HasAtoms {
    TermRegister term;
    Op list;
    Op atom;
    int count;
    bool operator==(const HasAtoms&) const = default;
};

// A quick test: the whole may have every variable of the part.
struct Covers {
    TermRegister whole;
    TermRegister part;
    bool operator==(const Covers&) const = default;
};

struct Open {
    TermRegister term;
    Op op;
    size_t least;  // The number of operands that it must have.
    ListRegister list;
    bool operator==(const Open&) const = default;
};

// Each operand in turn.
struct Pick {
    static constexpr bool is_choice = true;
    ListRegister list;
    TermRegister operand;
    ListRegister rest;
    bool operator==(const Pick&) const = default;
};

// Each summand in turn, but the constant.
struct PickSummand {
    static constexpr bool is_choice = true;
    ListRegister list;
    TermRegister atom;
    ConstantRegister coefficient;
    ListRegister rest;
    bool operator==(const PickSummand&) const = default;
};

struct TakeConstant {
    ListRegister list;
    ConstantRegister constant;
    ListRegister rest;
    bool operator==(const TakeConstant&) const = default;
};

// Removes all the operands of `part`, which in a sum are scaled.
struct Take {
    ListRegister list;
    TermRegister part;
    Recipe coefficient;
    ListRegister rest;
    bool operator==(const Take&) const = default;
};

// All that is left, as one term.
struct Rest {
    ListRegister list;
    TermRegister term;
    bool operator==(const Rest&) const = default;
};

struct Exhausted {
    ListRegister list;
    bool operator==(const Exhausted&) const = default;
};

// These are for Pleat's arrays and statements.

struct HasRank {
    TermRegister term;
    int rank;  // As in `Type`.
    bool operator==(const HasRank&) const = default;
};

// Each run of neighbours in turn.
struct Adjacent {
    static constexpr bool is_choice = true;
    TermRegister block;
    std::vector<TermRegister> statements;
    ListRegister rest;
    bool operator==(const Adjacent&) const = default;
};

// Neither a vector nor `undef`.
struct IsScalar {
    TermRegister term;
    bool operator==(const IsScalar&) const = default;
};

// A statement has no lanes, so the first vector in it gives those of the match.
struct HasLanes {
    TermRegister term;
    bool is_first;
    bool operator==(const HasLanes&) const = default;
};

// Each attribute of that kind in turn.
struct PickAttribute {
    static constexpr bool is_choice = true;
    TermRegister attributes;
    int64_t kind;
    TermRegister found;
    TermRegister others;
    bool operator==(const PickAttribute&) const = default;
};

struct Fresh {
    std::string hint;
    Type type;
    TermRegister name;
    bool operator==(const Fresh&) const = default;
};

// These are for a block with runs; see core/rewrite/runs.h.

struct Begin {
    TermRegister block;
    CursorRegister cursor;
    bool operator==(const Begin&) const = default;
};

// This place, and each later one in turn.
struct Skip {
    static constexpr bool is_choice = true;
    CursorRegister cursor;
    CursorRegister later;
    bool enters_lets;
    bool is_bounded;
    bool operator==(const Skip&) const = default;
};

struct Next {
    CursorRegister cursor;
    TermRegister statement;
    CursorRegister after;
    bool operator==(const Next&) const = default;
};

struct AtEnd {
    CursorRegister cursor;
    bool operator==(const AtEnd&) const = default;
};

struct Between {
    CursorRegister begin;
    std::optional<CursorRegister> end;  // Or that of the block.
    TermRegister run;
    bool operator==(const Between&) const = default;
};

// The term does not depend on a let that the run leaves open.
struct IsOutside {
    TermRegister term;
    TermRegister run;
    bool operator==(const IsOutside&) const = default;
};

struct WellScoped {
    Recipe replacement;
    TermRegister closed;
    bool operator==(const WellScoped&) const = default;
};

template <typename Kind>
concept Choice = Kind::is_choice;

}  // namespace step

using Step = std::variant<
    step::IsOperator, step::HasFlags, step::IsStable, step::IsType, step::BindRuleType,
    step::HasRuleType, step::Operand, step::EitherWay, step::Same, step::IsConstant, step::Equals,
    step::Compute, step::Guard, step::Replace, step::HasAtoms, step::Covers, step::Open, step::Pick,
    step::PickSummand, step::TakeConstant, step::Take, step::Rest, step::Exhausted, step::HasRank,
    step::Adjacent, step::IsScalar, step::HasLanes, step::PickAttribute, step::Fresh, step::Begin,
    step::Skip, step::Next, step::AtEnd, step::Between, step::IsOutside, step::WellScoped>;

}  // namespace pleat

#include "core/rules/recipe.h"

#include <algorithm>

#include "core/ir/statement.h"
#include "core/rules/pattern.h"
#include "core/term/traverse.h"

namespace pleat {

OperatorId OperatorId::of(Term term) {
    if (term.is(Op::Attribute)) return {term.op(), std::string(info(kind_of(term)).name)};
    return {term.op(), term.is(Op::Declared) || term.is(Op::Var) ? std::string(term.name()) : "",
            is_constructed(term)};
}

bool Matched::binds(Term term) const {
    return std::ranges::all_of(find_all(term, Op::Var),
                               [&](Term each) { return variables.contains(each.symbol()); });
}

Recipe Matched::recipe(Term term) const {
    const bool is_wide = !has_vectors || term.type().is_vector();
    if (const auto found = named.find(term); found != named.end())
        return {.head = found->second, .is_constant = false};
    if (term.is(Op::Fold) || without_lanes(term) != term ||
        (term.is(Op::Broadcast) && is_constant_pattern(term))) {
        Recipe inner = recipe(term.operand());
        inner.is_wide = is_wide;
        return inner;
    }
    if (term.is(Op::Guard)) {
        Recipe call = recipe(term.last());
        std::get<OperatorId>(call.head).op = Op::Guard;
        return call;
    }
    // A variable that is not bound stays an operator: the replacement makes it.
    Recipe result{.head = OperatorId::of(term),
                  .elem = term.elem() == rule_type ? Elem::None : term.elem(),
                  .is_constant = is_constant_pattern(term),
                  .is_wide = is_wide};
    // A list has no type, and no rule's type need be known to make one.
    if (term.elem() == Elem::None) result.elem = Elem::Statement;
    if (term.is(Op::Const)) result.head = Recipe::Literal{term.payload()};
    if (term.is(Op::Var) && binds(term))
        std::visit([&](auto source) { result.head = source; }, variables.at(term.symbol()));
    for (const Term operand : term.operands()) result.operands.push_back(recipe(operand));
    if (term.is(Op::Check))
        result.operands = {result.operands.front(), {.head = check.value(), .is_constant = false}};
    return result;
}

}  // namespace pleat

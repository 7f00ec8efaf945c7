#include "core/compile/accumulation.h"

#include <cmath>

#include "core/term/traverse.h"

namespace pleat {

bool takes_any_order(Op op, Elem elem, FloatModel model) {
    if (op == Op::Add || op == Op::Mul) return !floats.has(elem) || model == FloatModel::Reals;
    constexpr std::array others{Op::Min,    Op::Max,   Op::And,   Op::Or,
                                Op::BitAnd, Op::BitOr, Op::BitXor};
    return std::ranges::count(others, op) > 0;
}

std::optional<Accumulation> Accumulation::match(Term statement, FloatModel floats) {
    const std::optional<Store> store = Store::match(statement);
    if (!store || store->value.type().is_vector() || !store->predicate.is_constant(1) ||
        uses(store->position, store->array))
        return std::nullopt;
    const Op op = store->value.is(Op::Sub) ? Op::Add : store->value.op();
    if (!takes_any_order(op, store->value.elem(), floats)) return std::nullopt;

    const auto reads_array = [&](Term each) { return uses(each, store->array); };
    Term operand;
    const auto take = [&](Term link) { operand = operand ? make(op, {operand, link}) : link; };
    Term rest = store->value;
    while (rest.is(op) || (op == Op::Add && rest.is(Op::Sub))) {
        const Terms links = rest.operands();
        const auto old = std::ranges::find_if(links, reads_array);
        if (old == links.end() || (rest.is(Op::Sub) && old != links.begin())) return std::nullopt;
        for (const Term& link : links) {
            if (&link != &*old) take(rest.is(Op::Sub) ? -link : link);
        }
        rest = *old;
    }
    if (rest != load(store->array, store->position, store->predicate) || reads_array(operand))
        return std::nullopt;
    return Accumulation{*store, op, operand};
}

std::vector<Accumulation> Accumulation::match_all(Term statements, FloatModel floats) {
    std::vector<Accumulation> all;
    const Terms items = list_operands(Op::Block, statements);
    for (const Term item : items) {
        const std::optional<Accumulation> one = match(item, floats);
        const auto mentions_it = [&](Term other) { return uses(other, one->store.array); };
        if (!one || std::ranges::count_if(items, mentions_it) > 1) return {};
        all.push_back(*one);
    }
    return all;
}

Term Accumulation::identity() const {
    const Elem elem = operand.elem();
    Context& context = operand.context();
    if (op == Op::Min || op == Op::Max) {
        return context.constant(
            floats.has(elem) ? Scalar::rounded(elem, op == Op::Min ? HUGE_VAL : -HUGE_VAL)
                             : Scalar::wrapped(elem, op == Op::Min ? highest(elem) : lowest(elem)));
    }
    if (op == Op::BitAnd) return like(operand, -1);
    return like(operand, op == Op::Mul || op == Op::And ? 1 : 0);
}

}  // namespace pleat

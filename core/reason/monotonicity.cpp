#include "core/reason/monotonicity.h"

#include "core/term/traverse.h"

namespace pleat {
namespace {

Direction reversed(Direction direction) {
    if (direction == Direction::Rising) return Direction::Falling;
    return direction == Direction::Falling ? Direction::Rising : direction;
}

Direction together(Direction a, Direction b) {
    if (a == Direction::Constant) return b;
    return b == Direction::Constant || a == b ? a : Direction::Unknown;
}

Direction scaled(Direction direction, Term factor, Facts& facts) {
    if (direction == Direction::Constant || direction == Direction::Unknown) return direction;
    if (facts.known(0 <= factor)) return direction;
    return facts.known(factor <= 0) ? reversed(direction) : Direction::Unknown;
}

}  // namespace

Direction direction_by_structure(Term term, Term variable, Facts& facts) {
    TermMap<Direction> moving{{variable, Direction::Rising}};
    const auto of = [&](Term each) {
        return moving.contains(each) ? moving.at(each) : Direction::Constant;
    };
    const auto derive = [&](Term each) {
        const Terms operands = each.operands();
        if (std::all_of(operands.begin(), operands.end(),
                        [&](Term operand) { return of(operand) == Direction::Constant; })) {
            return Direction::Constant;
        }
        if (each.elem() != Elem::Index) return Direction::Unknown;
        switch (each.op()) {
        case Op::Add:
        case Op::Min:
        case Op::Max:
            return std::accumulate(
                operands.begin(), operands.end(), Direction::Constant,
                [&](Direction so_far, Term operand) { return together(so_far, of(operand)); });
        case Op::Sub: return together(of(each.left()), reversed(of(each.right())));
        case Op::Neg: return reversed(of(each.operand()));
        case Op::Mul:
            return together(scaled(of(each.left()), each.right(), facts),
                            scaled(of(each.right()), each.left(), facts));
        case Op::Div:
        case Op::TDiv:
            return of(each.right()) == Direction::Constant
                       ? scaled(of(each.left()), each.right(), facts)
                       : Direction::Unknown;
        case Op::Select:
            return of(Select::of(each).condition) == Direction::Constant
                       ? together(of(Select::of(each).then), of(Select::of(each).otherwise))
                       : Direction::Unknown;
        default: return Direction::Unknown;
        }
    };
    const auto may_move = [&](Term each) {
        return each != variable && (each.variable_bits() & variable.variable_bits()) != 0;
    };
    for (const Term each : post_order(term, may_move)) moving[each] = derive(each);
    return of(term);
}

}  // namespace pleat

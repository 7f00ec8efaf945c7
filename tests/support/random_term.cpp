#include "tests/support/random_term.h"

#include "core/logic/counterexample.h"
#include "core/term/build.h"

namespace pleat::test {
namespace {

Term variable_of(Context& context, Elem elem, int number) {
    return context.variable(std::string(1, "xyz"[number]) + "_" + std::string(name_of(elem)), elem);
}

}  // namespace

Scalar TermGenerator::value(Elem elem) {
    if (random_.one_in(2) || elem == Elem::Bool) return random_.pick(edge_values(elem));
    return *convert({Elem::Index, random_.between(-12, 20)}, elem);
}

Term TermGenerator::constant(Type type) {
    return context_.constant(value(type.elem), type.lanes);
}

Assignment TermGenerator::point() {
    Assignment values;
    for (const Elem elem : scalars.members()) {
        for (int i = 0; i < 3; i++) values[variable_of(context_, elem, i)] = value(elem);
    }
    return values;
}

Term TermGenerator::term(Type type, int depth) {
    if (!made_.empty() && random_.one_in(3)) {
        for (int attempt = 0; attempt < 4; attempt++) {
            const Term earlier = random_.pick(made_);
            if (earlier.type() == type && earlier.height() <= depth + 1) return earlier;
        }
    }
    return made_.emplace_back(fresh(type, depth));
}

Term TermGenerator::fresh(Type type, int depth) {
    if (depth == 0 || random_.one_in(8)) {
        if (random_.one_in(4)) return constant(type);
        if (!type.is_vector()) return variable_of(context_, type.elem, random_.between(0, 2));
        const Term base = term(type.elem, 1);
        return integers.has(type.elem) && random_.one_in(2)
                   ? ramp(base, term(type.elem, 0), type.lanes)
                   : broadcast(base, type.lanes);
    }
    const auto operand = [&](Elem elem) { return term(type.with(elem), depth - 1); };
    while (true) {
        // The operators of index arithmetic are drawn more often than the others.
        const Op op = random_.one_in(2)
                          ? random_.pick<Op>({Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Mod, Op::Min,
                                              Op::Max, Op::Lt, Op::Le, Op::Select})
                          : static_cast<Op>(random_.between(0, static_cast<int>(Op::Exp)));
        const Elem other = random_.pick(elems.members());
        if (op == Op::Cast) return cast(type.elem, operand(other));
        if (op == Op::Select)
            return make(op, {operand(Elem::Bool), operand(type.elem), operand(type.elem)});
        const bool compares = info(op).typing == Typing::Compare;
        const Elem elem = compares ? other : type.elem;
        if (!is_lanewise(op) || !info(op).operands.has(elem) ||
            (compares && type.elem != Elem::Bool))
            continue;
        const Term first = operand(elem);
        if (info(op).arity == 1) return make(op, {first});
        const bool likes_constants =
            op == Op::Mul || op == Op::Div || op == Op::Mod || op == Op::Shl || op == Op::Shr;
        return make(op, {first, likes_constants && !random_.one_in(4) ? constant(first.type())
                                                                      : operand(elem)});
    }
}

}  // namespace pleat::test

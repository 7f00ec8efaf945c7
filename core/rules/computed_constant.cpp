#include "core/rules/computed_constant.h"

#include <algorithm>

#include "core/term/build.h"

namespace pleat {
namespace {

// In an unsigned type, `c0 * -2` is a product with a very large number.
Term cofactor(Term product, Term factor) {
    const bool is_negative = factor.is(Op::Const) && sized_ints.has(factor.elem()) &&
                             ((factor.payload() >> (bit_width(factor.elem()) - 1)) & 1) != 0;
    return is_negative ? -product / -factor : product / factor;
}

// The operand that makes the node equal to `value`. Null if there may be many.
Term undone(Term node, bool is_left, Term value) {
    if (node.is(Op::Neg) || node.is(Op::BitNot) || node.is(Op::Not))
        return make(node.op(), {value});
    if (node.is(Op::Cast)) return cast(node.operand().elem(), value);
    if (node.is(Op::Broadcast)) return is_left ? value : Term();
    if (node.arity() != 2 || !integers.has(node.elem())) return {};
    const Term other = is_left ? node.right() : node.left();
    const auto gained = [&](Op zeros) { return make(zeros, {value}) - make(zeros, {other}); };
    switch (node.op()) {
    case Op::Add: return value - other;
    case Op::Sub: return is_left ? value + other : other - value;
    case Op::Mul: return cofactor(value, other);
    case Op::BitXor: return make(Op::BitXor, {value, other});
    case Op::Shl: return is_left ? make(Op::Shr, {value, other}) : gained(Op::Ctz);
    case Op::Shr: return is_left || signed_ints.has(node.elem()) ? Term() : gained(Op::Clz);
    default: return {};
    }
}

}  // namespace

std::optional<SolvedConstant> solve_for_constant(Term computation, ConstantRegister result,
                                                 Matched matched) {
    // It is named as a constant is, by a number that no rule would use.
    Term value = computation.context().variable("c4294967296", computation.type());
    matched.variables[value.symbol()] = result;
    const auto is_open = [&](Term each) { return !matched.binds(each); };
    Term part = computation;
    while (!part.is(Op::Var)) {
        if (std::ranges::count_if(part.operands(), is_open) != 1) return std::nullopt;
        value = undone(part, is_open(part.left()), value);
        if (!value) return std::nullopt;
        part = *std::ranges::find_if(part.operands(), is_open);
    }
    return SolvedConstant{part.symbol(), matched.recipe(value)};
}

}  // namespace pleat

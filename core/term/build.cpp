#include "core/term/build.h"

#include <algorithm>

namespace pleat {

std::optional<Type> result_type(Op op, Terms operands, int64_t payload) {
    switch (info(op).typing) {
    case Typing::Same:
    case Typing::Choice: return operands.back().type();
    case Typing::Test:
    case Typing::Compare: return operands.back().type().with(Elem::Bool);
    case Typing::Vector:
        return Type(operands.front().elem(), static_cast<int>(operands.back().payload()));
    case Typing::Element: return operands.front().type().element();
    case Typing::Loaded:
        return operands[position_of(Op::Load, "position")].type().with(operands.front().elem());
    case Typing::Part: return operands.front().context().parts(operands.front().type())[payload];
    case Typing::Truth: return Elem::Bool;
    case Typing::Statement: return Elem::Statement;
    case Typing::Nothing: return Elem::None;
    default: return std::nullopt;
    }
}

Term typed_node(Op op, Terms operands, int64_t payload) {
    const Type type = result_type(op, operands, payload).value();
    return operands.front().context().make(op, type, operands, payload);
}

Term with_operands(Term term, Terms operands) {
    const Terms old = term.operands();
    if (std::equal(old.begin(), old.end(), operands.begin(), operands.end())) return term;
    return term.context().make(term.op(), term.type(), operands, term.payload());
}

Term with_operand(Term term, size_t position, Term operand) {
    std::vector<Term> operands(term.operands().begin(), term.operands().end());
    operands[position] = operand;
    return with_operands(term, operands);
}

Term like(Term model, int64_t value) {
    return model.context().constant(*convert({Elem::Index, value}, model.elem()),
                                    model.type().lanes);
}

Term both(Term a, Term b) {
    if (a.is_constant(1) || a == b) return b;
    return b.is_constant(1) ? a : make(Op::And, {a, b});
}

Term either(Term a, Term b) {
    if (a.is_constant(0) || a == b) return b;
    return b.is_constant(0) ? a : make(Op::Or, {a, b});
}

Term cast(Elem to, Term value) {
    if (value.elem() == to) return value;
    return value.context().make(Op::Cast, value.type().with(to), {value});
}

Term ramp(Term base, Term stride, int lanes) {
    Context& context = base.context();
    return context.make(Op::Ramp, Type(base.elem(), lanes), {base, stride, context.index(lanes)});
}

Term broadcast(Term value, int lanes) {
    Context& context = value.context();
    if (lanes == 1) return value;
    if (value.is(Op::Const)) return context.constant(value.value(), lanes);
    return context.make(Op::Broadcast, Type(value.elem(), lanes), {value, context.index(lanes)});
}

Term tuple(Terms parts) {
    if (parts.size() == 1) return parts[0];
    std::vector<Elem> elems;
    for (const Term each : parts) elems.push_back(each.elem());
    Context& context = parts[0].context();
    return context.make(Op::Tuple, context.tuple_type(elems), parts);
}

Term part(Term value, size_t number) {
    if (value.elem() != Elem::Tuple) return value;
    if (value.is(Op::Tuple)) return value[number];
    Context& context = value.context();
    return context.make(Op::Part, context.parts(value.type())[number], {value},
                        static_cast<int64_t>(number));
}

std::vector<Term> conjuncts(Term condition) {
    std::vector<Term> found;
    for (std::vector<Term> open{condition}; !open.empty();) {
        const Term next = open.back();
        open.pop_back();
        // A saturated size may hide a DAG that is vast as a tree.
        if (next.is(Op::And) && found.size() < 65536) {
            open.insert(open.end(), next.operands().rbegin(), next.operands().rend());
        } else if (!next.is_constant(1)) {
            found.push_back(next);
        }
    }
    return found;
}

}  // namespace pleat

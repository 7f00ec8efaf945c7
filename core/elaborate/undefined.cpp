#include "core/elaborate/undefined.h"

#include <algorithm>

#include "core/term/traverse.h"

namespace pleat {
namespace {

// A value, and when there is one.
struct Partial {
    Term when;
    Term value;
};

Partial partial(Term root) {
    Context& context = root.context();
    TermMap<Partial> known;
    const auto of = [&](Term term) {
        return term.contains(Op::Undef) ? known.at(term) : Partial{context.truth(true), term};
    };
    for (const Term each : post_order(root, [](Term term) { return term.contains(Op::Undef); })) {
        Partial& own = known[each] = {context.truth(false), each};
        if (each.is(Op::Undef)) continue;
        const auto [condition, then, otherwise] = Select::of(each);
        const Partial a = of(then);
        const Partial b = of(otherwise);
        if (b.value.is(Op::Undef)) {
            own = a.value.is(Op::Undef) ? a : Partial{both(condition, a.when), a.value};
        } else if (a.value.is(Op::Undef)) {
            own = {both(negation(condition), b.when), b.value};
        } else {
            own = {select(condition, a.when, b.when), select(condition, a.value, b.value)};
        }
    }
    return of(root);
}

size_t parts_in(Term value) {
    return value.context().parts(value.type()).size();
}

}  // namespace

Term conditional_store(Provide provide) {
    if (!provide.value.contains(Op::Undef)) return provide.term();
    std::vector<Partial> parts;
    TermSet conditions;
    for (size_t i = 0; i < parts_in(provide.value); i++) {
        parts.push_back(partial(part(provide.value, i)));
        if (!parts.back().value.is(Op::Undef)) conditions.insert(parts.back().when);
    }
    const Term old = read(provide.array, provide.coordinates);
    std::vector<Term> values;
    for (const auto& [when, value] : parts) {
        const bool stays = conditions.size() == 1 || when.is_constant(1) || value.is(Op::Undef);
        values.push_back(stays ? value : select(when, value, part(old, values.size())));
    }
    provide.value = tuple(values);
    const bool is_guarded = conditions.size() == 1 && !conditions.begin()->is_constant(1);
    return is_guarded ? if_then(*conditions.begin(), provide.term()) : provide.term();
}

Term with_zero_for_undef(Term value) {
    return transform(value, Op::Undef, [](Term each) {
        return each.context().constant({each.elem(), 0});
    });
}

Term retyped(Term definition, Term from, Term to) {
    Context& context = to.context();
    const std::vector<Elem> elems = context.parts(to.type().element());
    const auto with_new_parts = [&](Term value) {
        std::vector<Term> parts(elems.size());
        for (size_t i = 0; i < parts.size(); i++) {
            parts[i] = part(value, i);
            if (parts[i].elem() != elems[i]) parts[i] = context.make(Op::Undef, elems[i], {});
        }
        return tuple(parts);
    };
    return transform(definition, nullptr, [&](Term each) {
        if (each == from) return to;
        if (const auto access = Read::match(each)) return access->term();
        if (each.is(Op::Provide) && array_of(each) == to)
            return with_operand(each, position_of(Op::Provide, "value"),
                                with_new_parts(Provide::of(each).value));
        if (!each.is(Op::Define) || Define::of(each).is_update()) return each;
        return with_operand(each, position_of(Op::Define, "value"),
                            with_zero_for_undef(with_new_parts(Define::of(each).value)));
    });
}

bool reads_retyped_part(Term term, Term from, Term to) {
    const std::vector<Elem> elems = to.context().parts(to.type().element());
    const auto is_stale = [&](Term each) { return each.is(Op::Read) && array_of(each) == from; };
    const auto takes_stale = [&](Term user) {
        const auto chosen = TuplePart::match(user);
        if (chosen && is_stale(chosen->tuple)) return user.elem() != elems[chosen->number];
        return std::ranges::any_of(user.operands(), is_stale);
    };
    return is_stale(term) || std::ranges::any_of(post_order(term), takes_stale);
}

}  // namespace pleat

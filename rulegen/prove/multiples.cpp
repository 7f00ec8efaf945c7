#include "rulegen/prove/multiples.h"

#include <algorithm>

#include "core/ir/statement.h"
#include "core/rules/pattern.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

// The laws grow as the square of this.
constexpr size_t most_multiples = 100;

struct Multiple {
    Term count;
    Term factor;

    Term value() const { return unknown("times'"); }
    Term unknown(std::string_view function) const {
        return read(count.context().variable(function, Type(Elem::Index).array(2)),
                    std::array{count, factor});
    }
    bool operator==(const Multiple&) const = default;
};

Term lies_before(const Multiple& a, const Multiple& b) {
    const Term next = a.value() + a.factor;
    return both(implies(eq(a.count + 1, b.count), eq(next, b.value())),
                implies(both(a.count < b.count, 0 <= a.factor), next <= b.value()));
}

class Abstraction {
public:
    explicit Abstraction(Context& context) : laws(context.truth(true)) {}

    Term abstracted(Term term) {
        const bool divides = term.is(Op::Div) || term.is(Op::Mod);
        if (term.elem() != Elem::Index || (!divides && !term.is(Op::Mul)) ||
            term.right().is(Op::Const))
            return term;
        if (divides) return divided(term);
        if (term.left().is(Op::Const)) return term;
        return is_constant_pattern(term.left()) ? noted({term.right(), term.left()})
                                                : noted({term.left(), term.right()});
    }

    std::vector<Multiple> multiples;
    Term laws;

private:
    Term noted(const Multiple& multiple) {
        if (std::ranges::count(multiples, multiple.factor, &Multiple::factor) == 0) {
            multiples.push_back({like(multiple.factor, 0), multiple.factor});
            laws = both(laws, eq(multiples.back().value(), 0));
        }
        if (std::ranges::count(multiples, multiple) == 0) multiples.push_back(multiple);
        return multiple.value();
    }

    Term divided(Term term) {
        const Multiple operands{term.left(), term.right()};
        const Term quotient = operands.unknown("quotient'");
        const Term remainder = operands.unknown("remainder'");
        const Term adds_up = eq(term.left(), noted({quotient, term.right()}) + remainder);
        laws =
            both(laws, implies(0 < term.right(), both(adds_up, is_below(remainder, term.right()))));
        return term.is(Op::Div) ? quotient : remainder;
    }
};

}  // namespace

std::optional<Query> with_multiples_in_order(Query query) {
    Abstraction abstraction(query.left.context());
    for (Term* part : {&query.hypothesis, &query.left, &query.right})
        *part = transform(*part, nullptr, [&](Term each) { return abstraction.abstracted(each); });
    const std::vector<Multiple>& multiples = abstraction.multiples;
    if (multiples.empty() || multiples.size() > most_multiples) return std::nullopt;
    std::vector<Term> laws{query.hypothesis, abstraction.laws};
    for (const Multiple& a : multiples) {
        for (const Multiple& b : multiples) {
            if (a.factor == b.factor && a.count != b.count) laws.push_back(lies_before(a, b));
        }
    }
    query.hypothesis = make(Op::And, laws);
    return query;
}

}  // namespace pleat

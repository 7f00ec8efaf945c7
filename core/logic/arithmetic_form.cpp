#include "core/logic/arithmetic_form.h"

#include <algorithm>
#include <array>

#include "core/logic/attempt.h"
#include "core/logic/folding.h"
#include "core/term/build.h"

namespace pleat {
namespace {

bool is_computed(Term term) {
    return is_lanewise(term.op());
}

Elem signed_type(Elem elem) {
    if (!unsigned_ints.has(elem)) return elem;
    const std::vector<Elem> candidates = signed_ints.members();
    return *std::ranges::find(candidates, bit_width(elem), bit_width);
}

// Whether the bits of the result depend only on the bits of the operands.
bool ignores_sign(Term term) {
    static constexpr std::array ops{Op::Add,    Op::Sub,   Op::Mul,    Op::Neg,
                                    Op::BitAnd, Op::BitOr, Op::BitXor, Op::BitNot,
                                    Op::Shl,    Op::Eq,    Op::Ne,     Op::Select};
    return std::ranges::count(ops, term.op()) > 0 ||
           (term.is(Op::Cast) && sized_ints.has(term.elem()) &&
            sized_ints.has(term.operand().elem()) &&
            bit_width(term.elem()) <= bit_width(term.operand().elem()));
}

// Gives each unsigned term a signed twin with the same bits.
class SignedTwins {
public:
    Term of(Term root) {
        for (const Term term : post_order(root, is_computed))
            twins_.try_emplace(term, computed(term));
        return twin(root);
    }

private:
    Term twin(Term term) const {
        const Elem elem = signed_type(term.elem());
        if (is_computed(term)) return twins_.at(term);
        if (elem == term.elem()) return term;
        if (term.is(Op::Const))
            return term.context().constant(Scalar::wrapped(elem, term.value().integer()));
        if (!term.is(Op::Var)) return cast(elem, term);
        return term.context().variable(std::string(term.name()) + "'signed", elem);
    }

    Term computed(Term term) const {
        const bool takes_twins = ignores_sign(term);
        std::vector<Term> operands(term.arity());
        std::ranges::transform(term.operands(), operands.begin(), [&](Term each) {
            return takes_twins ? twin(each) : folded(cast(each.elem(), twin(each)));
        });
        const Elem elem = signed_type(term.elem());
        if (!takes_twins) return cast(elem, with_operands(term, operands));
        return term.is(Op::Cast) ? cast(elem, operands.front()) : make(term.op(), operands);
    }

    TermMap<Term> twins_;
};

class Powers {
public:
    explicit Powers(Context& context) : laws_(context.truth(true)) {}

    Term without_shifts(Term root) {
        return transform(root, is_computed, [&](Term term) {
            if (!is_unknown_shift(term)) return term;
            const Term word = term.left();
            const Term amount = term.right();
            const Term power = two_to(amount);
            if (term.is(Op::Shl)) return word * power;
            if (unsigned_ints.has(term.elem())) return word / power;
            return select(0 < power, word / power, select(word < 0, like(word, -1), like(word, 0)));
        });
    }

    Term laws() const { return laws_; }

private:
    // Stands for `1 << amount`, which is 0 if all bits are shifted out.
    Term two_to(Term amount) {
        if (const auto known = powers_.find(amount); known != powers_.end()) return known->second;
        Context& context = amount.context();
        const Term power =
            context.variable("power'" + std::to_string(powers_.size()), amount.elem());
        const int width = bit_width(amount.elem());
        const auto bit = [&](int place) {
            return context.constant(Scalar::wrapped(amount.elem(), Wide{1} << place));
        };
        for (const Term law : {implies(either(amount < 0, width <= amount), eq(power, 0)),
                               implies(eq(amount, 0), eq(power, 1)),
                               implies(eq(amount, width - 1), eq(power, bit(width - 1))),
                               implies(both(0 < amount, amount < width - 1),
                                       both(2 <= power, power <= bit(width - 2)))})
            laws_ = both(laws_, law);
        return powers_[amount] = power;
    }

    TermMap<Term> powers_;
    Term laws_;
};

}  // namespace

Query in_arithmetic_form(const Query& query) {
    const bool is_signed = std::ranges::any_of(post_order(whole(query)), [](Term each) {
        return signed_ints.has(each.elem()) && (is_nonlinear_node(each) || is_unknown_shift(each));
    });
    SignedTwins twins;
    Powers powers(query.left.context());
    const auto restated = [&](Term part) {
        return powers.without_shifts(is_signed ? twins.of(part) : part);
    };
    const Query result{restated(query.hypothesis), restated(query.left), restated(query.right)};
    return {both(result.hypothesis, powers.laws()), result.left, result.right};
}

}  // namespace pleat

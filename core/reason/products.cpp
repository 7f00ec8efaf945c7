#include "core/reason/products.h"

#include <algorithm>

#include "core/term/canonical.h"

namespace pleat {
namespace {

constexpr int largest_factored = 200;

struct Product {
    std::vector<Term> factors;
    Wide coefficient = 1;

    explicit Product(Term term) { add(term); }

    // Removes the factors that both have.
    void cancel(Product& other) {
        std::erase_if(factors, [&](Term factor) {
            const auto same = std::ranges::find(other.factors, factor);
            if (same == other.factors.end()) return false;
            other.factors.erase(same);
            return true;
        });
    }

private:
    void add(Term term) {
        if (term.is(Op::Const) && coefficient == 1) {
            coefficient = term.payload();
        } else if (term.is(Op::Mul)) {
            for (const Term operand : term.operands()) add(operand);
        } else {
            factors.push_back(term);
        }
    }
};

bool is_factored(Term term) {
    return term.elem() == Elem::Index && term.size() <= largest_factored;
}

// Whether one sum is the other times a whole number.
bool is_proportional(Terms divisor, Terms dividend) {
    const int64_t unit = summand_of(divisor.front()).coefficient;
    if (divisor.size() != dividend.size() || unit == 0) return false;
    const Wide ratio = Wide{summand_of(dividend.front()).coefficient} / unit;
    return std::ranges::equal(divisor, dividend, [&](Term a, Term b) {
        return summand_of(a).atom == summand_of(b).atom &&
               summand_of(a).coefficient * ratio == summand_of(b).coefficient;
    });
}

void assume_nonzero(Term term, Facts& facts) {
    const Interval range = facts.interval(term);
    if (range.low > 0 || range.high < 0) return;
    facts.assume(range.low == 0 ? 0 < term : (range.high == 0 ? term < 0 : ne(term, 0)));
}

void assume_factors_of_nonzero(Term term, Facts& facts) {
    if (!term.is(Op::Mul) || !is_factored(term)) return;
    const std::vector<Term> factors = Product(term).factors;
    if (factors.size() < 2) return;
    for (const Term factor : factors) assume_nonzero(factor, facts);
}

}  // namespace

bool divides(Term divisor, Term dividend) {
    if (divisor.is(Op::Const) || !is_factored(divisor) || !is_factored(dividend)) return false;
    if (dividend.is(Op::Add)) {
        return (divisor.is(Op::Add) && is_proportional(divisor.operands(), dividend.operands())) ||
               std::ranges::all_of(dividend.operands(),
                                   [&](Term summand) { return divides(divisor, summand); });
    }
    Product below(divisor);
    Product above(dividend);
    below.cancel(above);
    return below.factors.empty() && below.coefficient != 0 &&
           above.coefficient % below.coefficient == 0;
}

void assume_factors_nonzero(Term comparison, Facts& facts) {
    if (comparison.is(Op::Ne) && comparison.right().is_constant(0))
        return assume_factors_of_nonzero(comparison.left(), facts);
    for (const Term side : comparison.operands()) {
        if (!side.contains(Op::Mul) || !(side.is(Op::Mul) || side.is(Op::Min))) continue;
        const Interval range = facts.interval(side);
        if (range.low > 0) assume_factors_of_positive(side, facts);
        if (range.high < 0) assume_factors_of_nonzero(side, facts);
    }
}

void assume_factors_of_positive(Term term, Facts& facts) {
    for (const Term each : list_operands(Op::Min, term)) assume_factors_of_nonzero(each, facts);
}

}  // namespace pleat

#include "core/rules/pattern.h"

#include <algorithm>

#include "core/elaborate/elaborate.h"
#include "core/term/build.h"
#include "core/term/declared.h"

namespace pleat {
namespace {

// Arithmetic on constant patterns that keeps `c0` and literals as plain as they were written.
Term combine(Op op, Term a, Term b) {
    if (op == Op::Mul && (a.is_constant(1) || b.is_constant(0))) return b;
    if (op == Op::Mul && (b.is_constant(1) || a.is_constant(0))) return a;
    if (op == Op::Add && (a.is_constant(0) || b.is_constant(0))) return a.is_constant(0) ? b : a;
    return Canonicaliser(a.context(), Collect::No).build({op, a.type()}, std::array{a, b});
}

bool constants_last(Term a, Term b) {
    return !is_constant_pattern(a) && is_constant_pattern(b);
}

// A linear form whose coefficients are constant patterns, such as `c0 + 1`.
class Collector {
public:
    void add(Term term, Term factor) {
        if (is_constant_pattern(term))
            return add_atom({}, combine(Op::Mul, canonical_pattern(term, Collect::No), factor));
        if (term.is(Op::Mul)) {
            return add_product(canonical_pattern(term.left(), Collect::Yes),
                               canonical_pattern(term.right(), Collect::Yes), factor);
        }
        if (is_linear(term)) {
            return for_each_summand(term, [&](Term operand, int64_t sign) {
                add(operand, combine(Op::Mul, factor, like(term, sign)));
            });
        }
        const Term atom = canonical_pattern(term, Collect::Yes);
        is_constant_pattern(atom) || is_sum_pattern(atom, Collect::Yes) ? add(atom, factor)
                                                                        : add_atom(atom, factor);
    }

    Term sum(Term model) {
        std::vector<Term> operands;
        for (const auto& [atom, coefficient] : summands_) {
            if (coefficient.is_constant(0)) continue;
            operands.push_back(!atom ? coefficient
                                     : (coefficient.is_constant(1) ? atom : atom * coefficient));
        }
        std::ranges::stable_sort(operands, constants_last);
        if (operands.size() < 2) return operands.empty() ? like(model, 0) : operands.front();
        return make(Op::Add, operands);
    }

private:
    void add_product(Term a, Term b, Term factor) {
        if (is_constant_pattern(a)) std::swap(a, b);
        if (is_constant_pattern(b)) return add(a, combine(Op::Mul, b, factor));
        for (Term* side : {&a, &b}) {
            if (!side->is(Op::Mul) || !is_constant_pattern(side->last())) continue;
            factor = combine(Op::Mul, factor, side->last());
            *side = side->left();
        }
        add_atom(a * b, factor);
    }

    void add_atom(Term atom, Term coefficient) {
        const auto found = std::ranges::find(summands_, atom, &PatternSummand::atom);
        if (found == summands_.end()) return summands_.push_back({atom, coefficient});
        found->coefficient = combine(Op::Add, found->coefficient, coefficient);
    }

    std::vector<PatternSummand> summands_;
};

// The order that the author wrote stays, since it says which variable takes the remainder.
Term collected_list(Term list, const std::vector<Term>& parts) {
    std::vector<Term> operands;
    Term constant;
    for (const Term& each : parts) {
        for (const Term operand :
             is_constant_pattern(each) ? Terms(&each, 1) : list_operands(list.op(), each)) {
            if (is_constant_pattern(operand)) {
                constant = constant ? combine(list.op(), constant, operand) : operand;
            } else if (std::ranges::count(operands, operand) == 0) {
                operands.push_back(operand);
            }
        }
    }
    if (constant && constant.is(Op::Const) && constant.elem() == Elem::Bool) {
        if (constant.is_constant(list.is(Op::Or) ? 1 : 0) || operands.empty()) return constant;
    } else if (constant) {
        operands.push_back(constant);
    }
    return operands.size() == 1 ? operands.front() : with_operands(list, operands);
}

}  // namespace

bool is_constant_pattern(Term term) {
    if (term.is(Op::Var)) return is_constant_name(term.name());
    const bool folds = is_lanewise(term.op()) || term.is(Op::Const) || term.is(Op::Broadcast) ||
                       (term.is(Op::Declared) && keeps_constants(term));
    return folds &&
           std::all_of(term.operands().begin(), term.operands().end(), is_constant_pattern);
}

Term without_lanes(Term constant) {
    return constant.is(Op::Cast) && constant.elem() == constant.operand().elem()
               ? constant.operand()
               : constant;
}

bool is_sum_pattern(Term pattern, Collect collect) {
    return collect == Collect::Yes && integers.has(pattern.elem()) &&
           !is_constant_pattern(pattern) &&
           (pattern.is(Op::Add) || (pattern.is(Op::Mul) && is_constant_pattern(pattern.right())));
}

Term canonical_pattern(Term term, Collect collect) {
    if (term.arity() == 0) return term;
    const bool collects =
        collect == Collect::Yes && !floats.has(term.elem()) && !is_constant_pattern(term);
    if (collects && (is_linear(term) || term.is(Op::Mul))) {
        Collector collector;
        collector.add(term, like(term, 1));
        return collector.sum(term);
    }
    std::vector<Term> operands;
    for (const Term operand : term.operands())
        operands.push_back(canonical_pattern(operand, collect));
    if (collects && associates(term.op(), term.elem())) return collected_list(term, operands);
    const Term rebuilt = with_operands(term, operands);
    if (rebuilt.contains(Op::Var)) return rebuilt;
    return Canonicaliser(term.context(), Collect::No).build(Head::of(rebuilt), operands);
}

Term PatternSummand::factor() const {
    return coefficient ? coefficient : like(atom, 1);
}

std::vector<PatternSummand> pattern_summands(Term sum) {
    std::vector<PatternSummand> summands;
    for (const Term operand :
         is_constant_pattern(sum) ? Terms(&sum, 1) : list_operands(Op::Add, sum)) {
        if (is_constant_pattern(operand)) {
            summands.push_back({{}, operand});
        } else if (operand.is(Op::Mul) && is_constant_pattern(operand.right())) {
            summands.push_back({operand.left(), operand.right()});
        } else {
            summands.push_back({operand, {}});
        }
    }
    return summands;
}

}  // namespace pleat

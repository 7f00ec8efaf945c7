// Proofs take an `index` for a mathematical integer, so none may overflow at run time. The size of
// each is bounded by a polynomial in the sizes and scalar inputs, and one check on entry covers
// them all. Arithmetic on data that its type does not bound is checked where it happens.
#include <algorithm>
#include <cmath>
#include <map>

#include "core/term/canonical.h"
#include "passes/analysis/entry.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// Half of the range, which leaves the simplifier room to regroup a sum.
constexpr double limit = 0x1p62;
// Beyond this a bound that rests on the range of a type is too coarse to refuse a program by.
constexpr double largest_coefficient = 0x1p48;
constexpr size_t most_monomials = 32;
constexpr size_t highest_degree = 6;

// A sum of products of the magnitudes of parameters, by their numbers. Empty for no bound.
using Size = std::optional<std::map<std::vector<size_t>, double>>;

Size monomial_size(const std::vector<size_t>& parameters, double coefficient) {
    Size size(std::in_place);
    size->emplace(parameters, coefficient);
    return size;
}

Size constant_size(Wide value) {
    return value >= Interval::unbounded
               ? Size()
               : monomial_size({}, std::max(static_cast<double>(value), 0.0));
}

template <typename Merge>
Size merged(Size a, const Size& b, Merge merge) {
    if (!a || !b) return {};
    for (const auto& [monomial, coefficient] : *b)
        (*a)[monomial] = merge((*a)[monomial], coefficient);
    return a;
}

Size plus(const Size& a, const Size& b) {
    return merged(a, b, std::plus());
}
Size larger(const Size& a, const Size& b) {
    return merged(a, b, [](double x, double y) { return std::max(x, y); });
}

Size times(const Size& a, const Size& b) {
    if (!a || !b) return {};
    Size product = constant_size(0);
    for (const auto& [left, x] : *a) {
        for (const auto& [right, y] : *b) {
            std::vector<size_t> monomial;
            std::ranges::merge(left, right, std::back_inserter(monomial));
            if (monomial.size() > highest_degree) return {};
            if (x * y > 0) (*product)[monomial] += x * y;
        }
    }
    return product->size() > most_monomials ? Size() : product;
}

// Either is a bound; this guesses which is the better.
Size smaller(const Size& a, const Size& b) {
    const auto guess = [](const Size& size) {
        double total = size ? 0 : HUGE_VAL;
        for (const auto& [monomial, coefficient] : size.value_or(Size::value_type()))
            total += coefficient * std::pow(1e6, monomial.size());
        return total;
    };
    return guess(a) <= guess(b) ? a : b;
}

// The value lies between `-below` and `above`.
struct Reach {
    Size below;
    Size above;

    Size size() const { return larger(below, above); }
};

class OverflowChecker {
public:
    explicit OverflowChecker(Compilation& compilation)
        : compilation_(compilation), context_(compilation.context()) {
        parameters_ = compilation.pipeline.sizes();
        for (const Parameter& input : compilation.pipeline.inputs) {
            if (!input.variable.type().is_array() && integers.has(input.variable.elem()))
                parameters_.push_back(input.variable);
        }
        for (size_t i = 0; i < parameters_.size(); i++)
            variables_[parameters_[i]] = {monomial_size({i}, 1), monomial_size({i}, 1)};
    }

    Term with_checks(Term statement) {
        std::vector<Term> checks;
        TermMap<Reach> reaches;
        for (const Term expression : own_expressions(statement)) {
            const Term expanded = expand_declared(expression);
            for (const Term each :
                 post_order(expanded, [&](Term term) { return !reaches.contains(term); })) {
                reaches[each] = integers.has(each.elem()) && !each.type().is_array()
                                    ? checked_reach(each, reaches, checks)
                                    : Reach();
            }
        }
        const auto of = [&](Term bound) { return reaches[expand_declared(bound)]; };
        const Terms variables = bound_variables(statement);
        if (statement.is(Op::For))
            variables_[statement[0]] = {of(statement[1]).below, of(statement[2]).above};
        if (statement.is(Op::Let)) variables_[statement[0]] = of(statement[1]);
        for (size_t i = 0; statement.is(Op::Produce) && i < variables.size(); i++)
            variables_[variables[i]] = of(statement[2][i]);
        if (statement.is(Op::Atomic) && statement[0].is(Op::Provide))
            return after_checks(checks, statement);
        return after_checks(checks, compilation_.map_children(
                                        statement, [&](Term child) { return with_checks(child); }));
    }

    std::vector<Term> entry_check() const {
        Term total = real(0);
        for (const auto& [monomial, coefficient] : *largest_) {
            Term product = real(coefficient);
            for (const size_t number : monomial)
                product = product * make(Op::Abs, {cast(Elem::F64, parameters_[number])});
            total = total + product;
        }
        if (!total.contains(Op::Var)) return {};
        return {check(total < real(limit),
                      "the sizes and scalar inputs are so large that a coordinate could overflow")};
    }

private:
    Term real(double value) const { return context_.constant(Scalar::rounded(Elem::F64, value)); }

    Reach checked_reach(Term term, const TermMap<Reach>& reaches, std::vector<Term>& checks) {
        Reach reach = reach_of(term, reaches);
        const bool may_overflow = term.is(Op::Add) || term.is(Op::Sub) || term.is(Op::Mul) ||
                                  term.is(Op::Neg) || term.is(Op::Abs) || term.is(Op::Div) ||
                                  term.is(Op::TDiv) ||
                                  (term.is(Op::Cast) && term[0].elem() == Elem::U64);
        if (term.elem() != Elem::Index || !may_overflow) return reach;
        const Size size = reach.size();
        if (size && std::ranges::all_of(*size, [](const auto& entry) {
                return entry.second <= largest_coefficient;
            })) {
            largest_ = larger(largest_, size);
            return reach;
        }
        Term estimate;
        for (const Term operand :
             term.is(Op::Div) || term.is(Op::TDiv) ? term.operands().first(1) : term.operands()) {
            const Term value = cast(Elem::F64, operand);
            estimate = estimate ? make(term.op(), {estimate, value}) : value;
        }
        checks.push_back(
            check(make(Op::Abs, {estimate}) < real(limit), "arithmetic on an index overflows"));
        return reach;
    }

    Reach reach_of(Term term, const TermMap<Reach>& reaches) {
        if (term.is(Op::Var) && variables_.contains(term)) return variables_.at(term);
        const auto of = [&](size_t i) -> const Reach& { return reaches.at(term[i]); };
        const bool is_exact = term.elem() == Elem::Index || term.is(Op::Min) || term.is(Op::Max) ||
                              term.is(Op::Select);
        switch (is_exact && term.arity() > 0 ? term.op() : Op::Const) {
        case Op::Neg: return {of(0).above, of(0).below};
        case Op::Sub: return {plus(of(0).below, of(1).above), plus(of(0).above, of(1).below)};
        case Op::Mul: return {times(of(0).size(), of(1).size()), times(of(0).size(), of(1).size())};
        case Op::Abs:
        case Op::Div:
        case Op::TDiv: return {of(0).size(), of(0).size()};
        case Op::Mod:
        case Op::TRem: return {of(1).size(), of(1).size()};
        case Op::Select:
            return {larger(of(1).below, of(2).below), larger(of(1).above, of(2).above)};
        case Op::Add:
        case Op::Min:
        case Op::Max: {
            Reach all = of(0);
            for (size_t i = 1; i < term.arity(); i++) {
                all = {(term.is(Op::Add) ? plus : (term.is(Op::Min) ? larger : smaller))(
                           all.below, of(i).below),
                       (term.is(Op::Add) ? plus : (term.is(Op::Min) ? smaller : larger))(
                           all.above, of(i).above)};
            }
            return all;
        }
        case Op::Cast:
            if (integers.has(term[0].elem())) return of(0);
            [[fallthrough]];
        default: {
            const Interval range = compilation_.facts().interval(term);
            return {constant_size(-range.low), constant_size(range.high)};
        }
        }
    }

    Compilation& compilation_;
    Context& context_;
    std::vector<Term> parameters_;
    TermMap<Reach> variables_;
    Size largest_ = constant_size(0);
};

}  // namespace

void check_overflow(Compilation& compilation) {
    OverflowChecker checker(compilation);
    const Term body = checker.with_checks(compilation.pipeline.body);
    // It goes before even the checks of sizes, whose own arithmetic it covers.
    compilation.pipeline.body = after_checks(checker.entry_check(), body);
}

}  // namespace pleat

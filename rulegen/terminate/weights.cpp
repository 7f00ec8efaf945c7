#include "rulegen/terminate/weights.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/elaborate/pattern_variables.h"
#include "core/ir/arrays.h"
#include "core/rules/pattern.h"
#include "core/term/traverse.h"
#include "rulegen/prove/lanes.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

// Unknowns from here on are the weights of a rule's variables.
constexpr int first_variable = 1 << 20;

}  // namespace

Polynomial Weights::parameter(const std::string& name, int width) {
    const auto [entry, is_new] = parameters_.try_emplace(name, static_cast<int>(bits.size()));
    if (is_new) bits.push_back(width);
    return Polynomial::unknown(entry->second);
}

Polynomial Weights::constant_weight() {
    return parameter("constant", 1);
}

// False if that value fails the guard, or makes the two sides equal.
bool Weights::can_fire_with(Term variable, int64_t value) const {
    const auto given = [&](Term term) {
        return canonicalised(substitute(plain(term), variable, like(variable, value)), collect_);
    };
    const RuleInstance& instance = *rewrite_->instance;
    return given(instance.pattern) != given(instance.replacement) &&
           !given(instance.guard).is_constant(0);
}

// A variable weighs 1, so any term that is not a constant weighs at least that.
Polynomial Weights::variable(Term term) {
    const auto [entry, is_new] = variables_.try_emplace(
        term.symbol(), Polynomial::unknown(first_variable + static_cast<int>(variables_.size())));
    if (!is_new) return entry->second;
    if (is_statement(term)) {
        if (is_run(term)) return entry->second;
        // Only an empty block weighs less, and no block holds one.
        for (const Term each : find_all(rewrite_->pattern, Op::Block)) {
            if (std::ranges::count(each.operands(), term) > 0)
                return entry->second = entry->second + constant_weight();
        }
    } else if (std::ranges::count(rewrite_->atoms, term.symbol()) > 0) {
        entry->second = entry->second + 1;
    } else if (collect_ == Collect::No || !integers.has(term.elem()) ||
               ((family_ == Family::Nonlinear || is_constant_pattern(term)) &&
                !can_fire_with(term, 0))) {
        entry->second = entry->second + constant_weight();
    }
    return entry->second;
}

// An integer zero is the empty sum, and weighs nothing. In doubt, a pattern is taken to be light
// and a replacement heavy.
Polynomial Weights::constant(Term term, bool is_summand) {
    if (collect_ == Collect::No || !integers.has(term.elem())) return constant_weight();
    if (term.is(Op::Const)) return term.payload() == 0 ? Polynomial() : constant_weight();
    if (side_ == Side::Replacement) {
        return term.is(Op::Var) && variables_.contains(term.symbol()) ? variables_.at(term.symbol())
                                                                      : constant_weight();
    }
    if (is_summand) return constant_weight();
    return term.is(Op::Var) ? variable(term) : Polynomial();
}

// `a + b + r`, `(a + 1) * (b + 1) - 1` and `(a + 2) * (b + 2) - 2` all associate.
Polynomial Weights::joined(Op op, const Polynomial& a, const Polynomial& b) {
    const std::string name(info(op).enumerator);
    const bool has_unit = op == Op::Add || op == Op::Block;
    const Polynomial offset =
        has_unit ? Polynomial() : parameter(name + " offset", family_ == Family::Steep ? 7 : 4);
    if (family_ != Family::Nonlinear) return a + b + offset;
    const Polynomial multiplies = parameter(name + " multiplies", 1);
    conditions.push_back(multiplies * offset * -1);
    const Polynomial doubles = has_unit ? Polynomial() : parameter(name + " doubles", 1);
    conditions.push_back(multiplies - doubles);
    return a + b + offset + multiplies * a * b + doubles * (a + b + 2);
}

Polynomial Weights::sum(Term term) {
    Polynomial total;
    for (const auto& [atom, coefficient] : pattern_summands(term)) {
        Polynomial summand = atom ? weight(atom) : constant(coefficient, true);
        if (family_ == Family::Scaled && atom && coefficient) {
            const bool is_surely_scaled =
                coefficient.is(Op::Const)
                    ? !atom.is(Op::Var) || std::ranges::count(rewrite_->atoms, atom.symbol()) > 0
                    : without_lanes(coefficient).is(Op::Var) &&
                          !can_fire_with(without_lanes(coefficient), 1);
            if (side_ == Side::Replacement || is_surely_scaled) summand = summand * 2;
        }
        total = joined(Op::Add, total, summand);
    }
    return total;
}

Polynomial Weights::application(Term term) {
    std::vector<Polynomial> operands;
    for (const Term each : term.operands()) {
        // No statement rule can undo what expression rules do, so there expressions are free.
        if (is_statement(each) || !is_statement(term) || term.is(Op::Declared) || term.is(Op::Bind))
            operands.push_back(weight(each));
    }
    const bool is_product =
        term.is(Op::Mul) && integers.has(term.elem()) && collect_ == Collect::Yes;
    if (is_product && family_ == Family::Scaled) {
        const int slack = side_ == Side::Replacement ? 1 : 0;
        return (operands.front() + slack) * (operands.back() + slack) * 2;
    }
    // Lowering may put an operator on `index` in terms of the same one on a sized type, or a
    // store of a vector in terms of scalar ones.
    const bool is_unlowered =
        (collect_ == Collect::No && term.elem() == Elem::Index) || is_vector_store(term);
    const std::string name = is_array_op(term.op())
                                 ? fmt::format("{} of {}", info(term.op()).enumerator, term.arity())
                                 : fmt::format("{} {} {} {}", info(term.op()).enumerator,
                                               term.is(Op::Declared) ? term.name() : "",
                                               floats.has(term.elem()), is_unlowered);
    const bool is_steep = family_ == Family::Steep;
    // Folding makes a constant of it, which must be no heavier.
    Polynomial total = constant_weight() + parameter(name + " offset", is_steep ? 7 : 4);
    for (size_t i = 0; i < operands.size(); i++) {
        total = total +
                operands[i] * (parameter(fmt::format("{} {}", name, commutes(term.op()) ? 0 : i),
                                         is_steep ? 4 : 2) +
                               1);
        for (size_t j = 0; j < i && family_ == Family::Nonlinear; j++) {
            total = total +
                    operands[i] * operands[j] * parameter(fmt::format("{} {} {}", name, i, j), 2);
        }
    }
    if (is_product && family_ == Family::Nonlinear) {
        total = total + operands.front() * operands.back() * (operands.front() + operands.back()) *
                            parameter("cubic", 2);
    }
    return total;
}

Polynomial Weights::weight(Term term) {
    // As in statements, scalars are free in a rule about arrays. A length is one of them.
    const bool has_array = term.type().is_array() ||
                           (term.is(Op::List) && std::ranges::any_of(term.operands(), rank_of));
    const bool is_scalar = term.is(Op::Length) || (!term.contains(Op::Map) && !has_array) ||
                           (term.is(Op::Lambda) && !body_of(term).contains(Op::Map));
    if (is_scalar && rewrite_->instance->is_about_arrays()) return {};
    if (term.is(Op::Lambda)) return weight(body_of(term));
    if (is_constant_pattern(term)) return constant(term, false);
    if (term.is(Op::Var)) return variable(term);
    if (term.is(Op::Substitute)) return weight(term.last());
    if (is_sum_pattern(term, collect_)) return sum(term);
    if (!term.is(Op::Block) && (collect_ == Collect::No || !associates(term.op(), term.elem())))
        return application(term);
    if (term.arity() == 0) return {};
    Polynomial total = weight(term.operands().front());
    for (const Term each : term.operands().subspan(1))
        total = joined(term.op(), total, weight(each));
    return total;
}

std::vector<Polynomial> Weights::margins(const Rewrite& rewrite) {
    rewrite_ = &rewrite;
    variables_.clear();
    side_ = Side::Pattern;
    const Polynomial before = weight(rewrite.pattern);
    side_ = Side::Replacement;
    const Polynomial loss = before - weight(rewrite.replacement);

    std::map<Monomial, Polynomial> by_variables{{{}, {}}};
    for (const auto& [monomial, coefficient] : loss.terms()) {
        const auto split = std::ranges::lower_bound(monomial, first_variable);
        by_variables[{split, monomial.end()}].add({monomial.begin(), split}, coefficient);
    }
    std::vector<Polynomial> margins;
    margins.reserve(by_variables.size());
    for (const auto& entry : by_variables) margins.push_back(entry.second);
    return margins;
}

}  // namespace pleat

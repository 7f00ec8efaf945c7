#include "rulegen/terminate/examples.h"

#include <algorithm>
#include <random>

#include "core/ir/statement.h"
#include "core/logic/counterexample.h"
#include "core/rules/pattern.h"
#include "core/term/build.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

constexpr int attempts = 1500;

Term conditions_on_constants(const RuleInstance& instance) {
    Term all = instance.pattern.context().truth(true);
    for (const Term each : conjuncts(plain(instance.guard))) {
        if (is_constant_pattern(each) && !each.type().is_vector()) all = both(all, each);
    }
    // The variables of a vector pattern have some number of lanes already.
    for (const Term each : post_order(instance.pattern)) {
        if ((each.is(Op::Ramp) || each.is(Op::Broadcast)) && is_constant_pattern(each.last()))
            all = both(all, eq(each.last(), each.type().lanes));
    }
    return all;
}

// Chance seldom meets an equation such as `c0 * c1 + c2 == 0`, so each that fails is solved for its
// last constant, in which it is mostly linear. `c0 % c1 == 0` is met by a product.
void solve_equations(Term conditions, Assignment& values) {
    for (const Term each : conjuncts(conditions)) {
        if (!each.is(Op::Eq) || each.left().elem() != Elem::Index || !each.contains(Op::Var) ||
            evaluate(each, values) != Scalar::truth(false))
            continue;
        const Term left = each.left();
        const bool is_multiple = left.is(Op::Mod) && left.left().is(Op::Var);
        const Term unknown =
            left.is(Op::Var) ? left : (is_multiple ? left.left() : find_all(each, Op::Var).back());
        const auto gap_at = [&](int64_t value) {
            return substitute(left - each.right(), unknown, like(unknown, value));
        };
        const Term solution =
            is_multiple ? unknown * left.right() : gap_at(0) / (gap_at(0) - gap_at(1));
        if (const std::optional<Scalar> value = evaluate(solution, values);
            value && value->elem == unknown.elem())
            values[unknown] = *value;
    }
}

}  // namespace

std::vector<TermMap<Term>> example_constants(const RuleInstance& instance, size_t most) {
    Context& context = instance.pattern.context();
    std::vector<Term> constants = free_variables(instance.pattern);
    std::erase_if(constants, [](Term each) { return !is_constant_pattern(each); });
    const Term wanted = conditions_on_constants(instance);
    std::vector<TermMap<Term>> examples;
    const auto add = [&](const Assignment& values) {
        TermMap<Term> example;
        for (const auto& [constant, value] : values) example[constant] = context.constant(value);
        if (std::ranges::count(examples, example) == 0) examples.push_back(example);
    };
    std::vector<std::vector<Scalar>> edges(constants.size());
    std::ranges::transform(constants, edges.begin(),
                           [](Term each) { return edge_values(each.elem()); });
    std::minstd_rand random(1);
    Assignment values;
    for (int attempt = 0; attempt < (constants.empty() ? 1 : attempts) && examples.size() < most;
         attempt++) {
        const bool is_ordinary = attempt < attempts / 5 && examples.size() < most / 2;
        for (size_t i = 0; i < constants.size(); i++) {
            const Elem elem = constants[i].elem();
            values[constants[i]] =
                integers.has(elem) && (is_ordinary || random() % 2 == 0)
                    ? Scalar::wrapped(elem, 2 + random() % (attempt < 20 ? 6 : 15))
                    : edges[i][random() % edges[i].size()];
        }
        if (is_ordinary && attempt >= attempts / 10) solve_equations(wanted, values);
        if (evaluate(wanted, values) == Scalar::truth(true)) add(values);
    }
    if (!examples.empty()) return examples;
    const Answer answer =
        Solver().decide({wanted, context.truth(false), context.truth(true)}, Effort::Compiling);
    for (const auto& [constant, value] : answer.counterexample) values[constant] = value;
    if (answer.verdict == Verdict::No) add(values);
    return examples;
}

Term with_opaque_parts(Term example, Term guard) {
    Context& context = example.context();
    std::vector<Term> binders;
    for (const Term each : post_order(example))
        std::ranges::copy(bound_variables(each), std::back_inserter(binders));
    // A guard may name a variable at another type than the pattern does.
    const auto mentions = [](Term term, Term variable) {
        return std::ranges::count(find_all(term, Op::Var), variable.symbol(), &Term::symbol) > 0;
    };
    return transform(example, Op::Var, [&](Term variable) {
        if (is_statement(variable)) {
            std::vector<Term> used = binders;
            for (const Term test : find_all(guard, Op::Uses)) {
                if (mentions(test, variable) && std::ranges::count(conjuncts(guard), test) == 0)
                    std::erase_if(used, [&](Term binder) { return mentions(test, binder); });
            }
            return context.make(Op::Extern, Elem::Statement, used, variable.payload());
        }
        if (is_statement(example) || variable.type() != variable.elem() ||
            !scalars.has(variable.elem()) || mentions(guard, variable))
            return variable;
        return load(context.variable(variable.name(), variable.type().array(1)), context.index(0),
                    context.truth(true));
    });
}

}  // namespace pleat

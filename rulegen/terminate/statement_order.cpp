#include "rulegen/terminate/statement_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/elaborate/pattern_variables.h"
#include "core/ir/statement.h"
#include "core/rules/pattern.h"
#include "core/term/traverse.h"
#include "rulegen/prove/variables.h"

namespace pleat {
namespace {

Term as_run(Term statement) {
    return statement.is(Op::Var) ? statement.context().variable(statement.symbol(), run_type)
                                 : statement;
}

// The orders count all the operands of a declared operator, though it is a statement.
Term counted(std::string_view name, Term operand) {
    Context& context = operand.context();
    return context.make(Op::Declared, Elem::Statement, {operand},
                        static_cast<int64_t>(context.intern(name)));
}

Term as_statement(Term operand) {
    Context& context = operand.context();
    if (is_statement(operand)) return operand;
    if (operand.is(Op::Attribute))
        return counted(fmt::format("attribute {}", info(kind_of(operand)).name), nothing(context));
    if (operand.elem() != Elem::None) return counted("an operand", operand);
    std::vector<Term> items(operand.arity());
    std::ranges::transform(operand.operands(), items.begin(), as_statement);
    return operand.is(Op::Var) ? as_run(operand) : block(context, items);
}

Term with_operands_counted(Term side) {
    return transform(side, is_statement, [](Term statement) {
        std::vector<Term> operands(statement.operands().begin(), statement.operands().end());
        for (size_t i = binds(statement.op()) ? 1 : 0; i < operands.size(); i++)
            operands[i] = as_statement(operands[i]);
        return with_children(statement, operands);
    });
}

// By variable, how many more copies of it the replacement has. Under no name, how many more reads.
void count_reads(Term term, int sign, const PatternVariables& variables,
                 std::map<std::string_view, int>& gains) {
    if (term.is(Op::Load) || term.is(Op::Read)) gains[""] += sign;
    if (term.is(Op::Var) && !term.type().is_array() && !variables.is_pure(term))
        gains[term.name()] += sign;
    for (const Term each : term.operands()) count_reads(each, sign, variables, gains);
}

// Empty if the rewrite may add a read.
std::optional<int> reads_saved(const Rewrite& rewrite) {
    std::map<std::string_view, int> gains;
    const PatternVariables variables(*rewrite.instance);
    count_reads(rewrite.pattern, -1, variables, gains);
    count_reads(rewrite.replacement, 1, variables, gains);
    if (std::ranges::any_of(gains, [](const auto& each) { return each.second > 0; }))
        return std::nullopt;
    return -gains[""];
}

}  // namespace

std::vector<Rewrite> with_lets_in_line(std::vector<Rewrite> statements) {
    const auto has_run = [](const Rewrite& each) {
        return std::ranges::any_of(post_order(each.pattern), is_run);
    };
    if (std::ranges::none_of(statements, has_run)) return statements;
    for (Rewrite& rewrite : statements) {
        for (Term* side : {&rewrite.pattern, &rewrite.replacement}) {
            *side = transform(*side, is_statement, [](Term each) {
                if (!each.is(Op::Let)) return with_children(each, each.operands());
                return block({with_body(each, nothing(each.context())), as_run(body_of(each))});
            });
        }
    }
    return statements;
}

std::vector<Rewrite> remove_by_operands(const std::vector<Rewrite>& statements,
                                        std::vector<Rewrite> expressions, Collect collect,
                                        const ProofCache& cache) {
    // A substitution makes any number of copies.
    const auto substitutes = [](const Rewrite& each) {
        return each.replacement.contains(Op::Substitute);
    };
    if (statements.empty() || std::ranges::any_of(statements, substitutes)) return statements;
    std::vector<Rewrite> all = std::move(expressions);
    all.insert(all.end(), statements.begin(), statements.end());
    if (std::ranges::all_of(all, [](const Rewrite& each) { return reads_saved(each).has_value(); }))
        std::erase_if(all, [](const Rewrite& each) { return reads_saved(each) > 0; });
    for (Rewrite& each : all) {
        each.pattern = with_operands_counted(each.pattern);
        each.replacement = with_operands_counted(each.replacement);
    }
    const std::vector<Rewrite> unordered = remove_lighter(std::move(all), collect, cache);
    std::vector<Rewrite> left = statements;
    std::erase_if(left, [&](const Rewrite& each) {
        return std::ranges::count(unordered, each.instance, &Rewrite::instance) == 0;
    });
    return left;
}

}  // namespace pleat

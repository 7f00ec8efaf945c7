#include "core/elaborate/program.h"
#include "core/compile/warnings.h"

#include <fmt/format.h>

#include <boost/scope_exit.hpp>

#include "core/api/access.h"
#include "core/compile/simplify.h"
#include "core/elaborate/verify.h"
#include "core/ir/arrays.h"
#include "core/reason/walk.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

Pipeline read_with(const Rules& rules, const Ruleset& simplifier, Context& context,
                   const SourcePtr& source) {
    declare_operators(context, simplifier);
    for (const auto& [name, expand] : Access::state(rules).higher_order)
        context.define_higher_order(context.intern(name), expand);
    return parse_pipeline(context, source);
}

// Hands `change` each value in a statement, under the facts that hold where it stands.
Term with_values_changed(Term statement, Facts& facts, const std::function<Term(Term)>& change) {
    const auto is_free_to_change = [](Term each) {
        return !each.is(Op::Attribute) && !binds(each.op());
    };
    const auto change_if_value = [&](Term each) {
        return scalars.has(each.elem()) && !each.type().is_array() ? change(each) : each;
    };
    if (is_array_op(statement.op()))
        return with_scalars_changed(
            statement, [&](Term value) { return transform(value, nullptr, change_if_value); });
    return map_operands(
        facts, statement, [&](size_t position) { return position > 0 || !binds(statement.op()); },
        [&](Term operand) {
            return is_statement(operand) ? with_values_changed(operand, facts, change)
                                         : transform(operand, is_free_to_change, change_if_value);
        });
}

}  // namespace

Term with_expressions_changed(Compilation& compilation, Term statement,
                              const std::function<Expr(Expr)>& change) {
    if (!change) throw Error("rewrite was given no function");
    return with_values_changed(statement, compilation.facts(), [&](Term before) {
        const FactScope scope(compilation.facts());
        const Term after =
            checked(change(Access::expr(before)), before.context(), scalars, "rewrite");
        if (after.type() == before.type()) return after;
        throw Error(fmt::format("type clash: {}, of type {}, was rewritten to a {}",
                                to_string(before), name_of(before.type()), name_of(after.type())));
    });
}

Program::State::State(const SourcePtr& source, const Rules& rules)
    : simplifier(with_additions(statement_simplifier_rules(), rules)),
      compilation(read_with(rules, simplifier, context, source), simplifier),
      reasoner(Access::borrowing(context, compilation.oracle, rules)) {
    auto& own = Access::state(*reasoner);
    simplifier = own.with_guards(simplifier);
    own.compilation = &compilation;
    for (const Ruleset& each : Access::state(rules).rulesets)
        compilation.additions.push_back(own.with_guards(each));
}

const std::shared_ptr<Program::State>& Access::state(const Program& program) {
    if (!program.state_) throw Error("the Program has been moved from");
    return program.state_;
}

std::shared_ptr<Program::State> Access::state_to_change(Program& program) {
    if (state(program)->is_visited)
        throw Error("a program cannot be rewritten or lowered from inside its own rewrite");
    return program.state_;
}

Program::Program(std::string_view text, const Rules& rules, std::string_view file)
    : state_(std::make_shared<State>(make_source(std::string(file), std::string(text)), rules)) {}

std::string Program::str() const {
    return to_string(Access::state(*this)->compilation.pipeline);
}

Reasoner& Program::reasoner() {
    return *Access::state(*this)->reasoner;
}

void Program::rewrite(const std::function<Expr(Expr)>& change) {
    const auto state = Access::state_to_change(*this);
    state->is_visited = true;
    BOOST_SCOPE_EXIT_ALL(&) {
        state->is_visited = false;
    };
    Pipeline changed = state->compilation.pipeline;
    changed.body = with_expressions_changed(state->compilation, changed.body, change);
    verify(changed);
    state->compilation.pipeline = std::move(changed);
}

void Program::rewrite(std::string_view ruleset) {
    const auto state = Access::state_to_change(*this);
    ruleset_pass(ruleset == state->simplifier.name()
                     ? state->simplifier
                     : Access::state(reasoner()).ruleset_named(ruleset),
                 Origin::Own)
        .run(state->compilation);
}

void Program::remark(std::string_view message) {
    Compilation& compilation = Access::state(*this)->compilation;
    compilation.remarks.push_back(
        {compilation.current_pass, compilation.pipeline.where, std::string(message)});
}

std::vector<Program::Remark> Program::remarks() const {
    std::vector<Remark> all;
    for (const auto& [pass, where, message, is_warning] : Access::state(*this)->compilation.remarks)
        all.push_back({pass, to_string(where), message});
    return all;
}

std::vector<Program::Remark> Program::warnings() const {
    std::vector<Remark> all;
    for (const auto& each : distinct_warnings(Access::state(*this)->compilation.remarks))
        all.push_back({each.pass, to_string(each.where), each.message});
    return all;
}

}  // namespace pleat

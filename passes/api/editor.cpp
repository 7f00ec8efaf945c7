#include "passes/api/editor.h"

#include <fmt/format.h>

#include <boost/scope_exit.hpp>

#include "core/elaborate/verify.h"
#include "passes/analysis/nest.h"

namespace pleat::ir {
namespace {

// `top_down` may make a statement so many times as deep, and so many levels more.
constexpr int most_deepening = 4;
constexpr int most_added_levels = 32;

// Whatever the user's function assumes ends with it.
template <typename Result, typename Argument>
Result isolated(Compilation& compilation, const std::function<Result(Argument)>& change,
                Argument argument) {
    if (!change) throw Error("a rewrite was given no function");
    const FactScope scope(compilation.facts());
    return change(argument);
}

Location location_of(const Pipeline& pipeline, std::optional<Array> array) {
    return array ? pipeline.location_of(Bridge::term(*array, pipeline.context())) : pipeline.where;
}

Term fresh_variable(Context& context, std::string_view hint, Type type) {
    const Term variable = context.fresh(hint, type);
    require_name(context, variable.name());
    return variable;
}

}  // namespace

Term EditorBridge::run(const decltype(Pass::run)& function, Compilation& compilation,
                       Reasoner* reasoner) {
    Editor::State state{compilation, reasoner};
    Editor editor(state);
    const FactScope scope(compilation.facts());
    return Bridge::term(function(editor, Bridge::statement(compilation.pipeline.body)),
                        compilation.context());
}

void Pass::operator()(Program& program) const {
    const auto state = Access::state_to_change(program);
    Compilation& compilation = state->compilation;
    const std::string subject = compilation.current_pass.empty()
                                    ? "the pass"
                                    : fmt::format("the pass {}", compilation.current_pass);
    if (!run) throw Error(subject + " was given no function");
    if (takes != public_level(compilation.pipeline.level))
        throw Error({},
                    fmt::format("{} does not take IR at the {} level", subject,
                                name_of(compilation.pipeline.level)),
                    "the loops level lasts from after build_loops up to flatten");
    state->is_visited = true;
    BOOST_SCOPE_EXIT_ALL(&) {
        state->is_visited = false;
    };
    Pipeline changed = compilation.pipeline;
    changed.body = EditorBridge::run(run, compilation, state->reasoner.get());
    try {
        verify(changed);
    } catch (const Error& error) {
        const Diagnostic& fault = error.diagnostics().front();
        throw Error(fault.where, fmt::format("{} made ill-formed IR: {}", subject, fault.message));
    }
    compilation.pipeline = std::move(changed);
}

Level Editor::level() const {
    return public_level(state_.compilation.pipeline.level);
}

Reasoner& Editor::reasoner() {
    if (state_.reasoner != nullptr) return *state_.reasoner;
    state_.own_reasoner =
        Access::borrowing(state_.compilation.context(), state_.compilation.oracle, {});
    return *(state_.reasoner = state_.own_reasoner.get());
}

Expr Editor::constant(int64_t index) {
    return Access::expr(state_.compilation.context().index(index));
}

Expr Editor::fresh(std::string_view hint, Expr::Type type) {
    return Access::expr(fresh_variable(state_.compilation.context(), hint, private_type(type)));
}

Array Editor::fresh_array(std::string_view hint, Expr::Type element, size_t rank) {
    if (element.lanes != 1 || rank > max_rank)
        throw Error(fmt::format("an array holds scalars, in at most {} dimensions", max_rank));
    return Bridge::array(
        fresh_variable(state_.compilation.context(), hint, private_type(element).array(rank)));
}

Stmt Editor::map_children(Stmt statement, const Change& change) {
    Compilation& compilation = state_.compilation;
    Context& context = compilation.context();
    if (statement.kind() == Kind::Other) return statement;
    const size_t outer = state_.entered.size();
    if (statement.kind() == Kind::Realize || statement.kind() == Kind::Allocate)
        state_.entered.push_back(Bridge::term(statement, context));
    BOOST_SCOPE_EXIT_ALL(&) {
        state_.entered.resize(outer);
    };
    return Bridge::statement(
        compilation.map_children(Bridge::term(statement, context), [&](Term child) {
            return Bridge::term(isolated(compilation, change, Bridge::statement(child)), context);
        }));
}

Stmt Editor::bottom_up(Stmt statement, const Change& change, std::optional<Kind> only) {
    if (only && !statement.contains(*only)) return statement;
    statement = map_children(statement, [&](Stmt child) { return bottom_up(child, change, only); });
    if (only && statement.kind() != *only) return statement;
    return isolated(state_.compilation, change, statement);
}

Stmt Editor::top_down(Stmt statement, const Change& change, std::optional<Kind> only) {
    const std::function<Stmt(Stmt, int)> visit = [&](Stmt each, int levels_left) {
        if (only && !each.contains(*only)) return each;
        if (levels_left < 0) {
            throw Error({}, "top_down did not stop",
                        "it goes on into what it is given back, so wrap statements with bottom_up");
        }
        if (!only || each.kind() == *only) each = isolated(state_.compilation, change, each);
        return map_children(each, [&](Stmt child) { return visit(child, levels_left - 1); });
    };
    const int levels = Bridge::term(statement, state_.compilation.context()).height();
    return visit(statement, levels * most_deepening + most_added_levels);
}

Stmt Editor::map_expressions(Stmt statement, const std::function<Expr(Expr)>& change) {
    Compilation& compilation = state_.compilation;
    return Bridge::statement(with_expressions_changed(
        compilation, Bridge::term(statement, compilation.context()), change));
}

Stmt Editor::simplify(Stmt statement) {
    Compilation& compilation = state_.compilation;
    return Bridge::statement(compilation.simplify(Bridge::term(statement, compilation.context())));
}

bool Editor::known(Expr claim) {
    return state_.compilation.known(
        checked(claim, state_.compilation.context(), only_bool, "known"));
}

std::optional<int64_t> Editor::upper_bound(Expr integer, Effort effort) {
    return state_.compilation.oracle.upper_bound(
        checked(integer, state_.compilation.context(), integers, "upper_bound"),
        effort == Effort::Facts ? Tier::Facts : Tier::Solver);
}

std::optional<Expr> Editor::largest_over(Expr index, Stmt statement) {
    Context& context = state_.compilation.context();
    const Term most =
        pleat::largest_over(state_.compilation, checked_index(index, context, "largest_over"),
                            Bridge::term(statement, context));
    return most ? std::optional(Access::expr(most)) : std::nullopt;
}

void Editor::remark(std::string_view message, std::optional<Array> about) {
    Compilation& compilation = state_.compilation;
    compilation.remarks.push_back(
        {compilation.current_pass, location_of(compilation.pipeline, about), std::string(message)});
}

void Editor::fail(std::string_view message, std::optional<Array> about, std::string_view hint) {
    throw Error(location_of(state_.compilation.pipeline, about), std::string(message),
                std::string(hint));
}

}  // namespace pleat::ir

// What stands behind the classes of <pleat/...>. That layer checks what the rest takes on trust.
#pragma once

#include "core/compile/pass.h"
#include "pleat/program.h"

namespace pleat {

struct Rules::State {
    std::vector<Ruleset> rulesets;
    std::string operators;
    Guards guards;
    Constructors constructors = {};
    std::map<std::string, std::function<Term(Term use)>> higher_order = {};
};

struct Reasoner::State {
    // Where a Reasoner that stands alone keeps what the others borrow.
    struct Own {
        Context context;
        Oracle oracle;
    };

    State(Context& context, Oracle& oracle, Rules rules);

    // The ruleset, with the user's guards and constructors ready to answer in this context.
    Ruleset with_guards(Ruleset ruleset);
    // One of the user's. Raises `Error` if there is none of that name.
    Ruleset ruleset_named(std::string_view name);

    std::unique_ptr<Own> own;
    Context& context;
    Oracle& oracle;
    Rules rules;
    // It has only the shipped rules, so a guard cannot reach itself.
    std::unique_ptr<Reasoner> for_guards;
    Ruleset simplifier;
    Rewriter simplify;
    std::function<void(const pleat::Firing&)> observer;
    Compilation* compilation = nullptr;  // If it is a Program's.
};

struct Program::State {
    State(const SourcePtr& source, const Rules& rules);

    Context context;
    Ruleset simplifier;
    Compilation compilation;
    std::unique_ptr<Reasoner> reasoner;
    bool is_visited = false;  // By the function of a `rewrite`.
};

struct Access {
    using ProgramState = Program::State;

    static Expr expr(Term term) { return Expr(std::bit_cast<const Node*>(term)); }
    static Term term(Expr expression) { return Term(expression.node_); }
    static Reasoner::State& state(Reasoner& reasoner) { return *reasoner.state_; }
    // Raises `Error` if the program was moved from.
    static const std::shared_ptr<Program::State>& state(const Program& program);
    // Also if a `rewrite` is under way, which would undo the change.
    static std::shared_ptr<Program::State> state_to_change(Program& program);
    static const Rules::State& state(const Rules& rules);
    static Rules rules(Rules::State state) {
        Rules made;
        made.state_ = std::make_shared<Rules::State>(std::move(state));
        return made;
    }

    // A Reasoner over terms and facts that belong to another.
    static std::unique_ptr<Reasoner> borrowing(Context& context, Oracle& oracle,
                                               const Rules& rules);
};

// The user's operators and additions, which go first, and then the shipped rules.
Ruleset with_additions(const Ruleset& shipped, const Rules& rules);

// Each raises `Error`, naming the use, unless the term is of this context and of a fitting type.
Term checked(Expr expression, const Context& context, ElemSet allowed, std::string_view use);
Term checked_index(Expr expression, const Context& context, std::string_view use);
// Raises `Error` unless a variable can have it.
Type private_type(Expr::Type type);
std::vector<Expr> expressions_of(Terms terms);

// Hands `change` each value in a statement, operands first, under the facts that hold there.
Term with_expressions_changed(Compilation& compilation, Term statement,
                              const std::function<Expr(Expr)>& change);

}  // namespace pleat

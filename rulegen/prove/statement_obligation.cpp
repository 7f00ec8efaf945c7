#include "rulegen/prove/statement_obligation.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/statement.h"
#include "core/rules/pattern.h"

namespace pleat {
namespace {

// The value of each bound name, by symbol: one name may be written at several types in a rule.
using Environment = std::map<Symbol, Term>;

constexpr size_t most_loops = 24;

class Semantics {
public:
    explicit Semantics(const RuleInstance& instance)
        : instance_(instance), context_(instance.pattern.context()), axioms_(context_.truth(true)) {
        for (const Term side : {instance.pattern, instance.replacement}) {
            for (const Term each : post_order(side)) {
                if (each.is(Op::Acquire) || each.is(Op::Release))
                    outer_.try_emplace(each[0].symbol(),
                                       context_.variable(each[0].symbol(), Elem::Index));
                for (const Term variable : bound_variables(each)) {
                    outer_.try_emplace(variable.symbol(),
                                       context_.variable(variable.symbol(),
                                                         variable.type().is_array() ||
                                                                 variable.type() == semaphore_type
                                                             ? Elem::Index
                                                             : variable.elem()));
                }
            }
        }
        for (const Term each : conjuncts(instance.guard)) {
            if (each.is(Op::Pure)) pure_.insert(each[0].symbol());
            if (each.is(Op::Not) && each[0].is(Op::Uses))
                unused_.emplace(each[0][0].symbol(), each[0][1].symbol());
        }
    }

    Query query() {
        const Term state = unknown("state");
        const Term left = run(instance_.pattern, state, outer_);
        const Term right = run(instance_.replacement, state, outer_);
        for (size_t i = 0; i < std::min(loops_.size(), most_loops); i++) describe_loop(i);
        for (size_t i = 0; i < std::min(forks_.size(), most_loops); i++) describe_fork(i);
        Term hypothesis = axioms_;
        for (const Term each : conjuncts(instance_.guard)) {
            if (find_all(each, Op::Uses).empty() && find_all(each, Op::Pure).empty())
                hypothesis = both(hypothesis, value(plain(each), state, outer_));
        }
        return {hypothesis, left, right};
    }

private:
    struct LoopRun {
        Term loop;
        Environment environment;
        Range range;
        Term before;
        Term after;
    };

    struct ForkRun {
        Term fork;
        Environment environment;
        Term before;
        Term after;
    };

    Term unknown(std::string_view name) {
        return context_.variable(std::string(name) + "'" + std::to_string(unknowns_++));
    }

    Term call(std::string_view name, Elem result, const std::vector<Term>& arguments) {
        return read(
            context_.variable(std::string(name) + "'", Type(result).array(arguments.size())),
            arguments);
    }

    Term applied(Term variable, Elem result, Term state, const Environment& environment) {
        std::vector<Term> arguments;
        if (is_statement(variable) || !pure_.contains(variable.symbol()))
            arguments.push_back(state);
        for (const auto& [name, bound] : environment) {
            if (!unused_.contains({variable.symbol(), name})) arguments.push_back(bound);
        }
        return call(variable.name(), result, arguments);
    }

    Term value(Term expression, Term state, const Environment& environment) {
        return transform(plain(expression), Op::Var, [&](Term variable) {
            if (environment.contains(variable.symbol())) return environment.at(variable.symbol());
            return is_constant_pattern(variable)
                       ? variable
                       : applied(variable, variable.elem(), state, environment);
        });
    }

    static Environment with(Environment environment, Term variable, Term value) {
        environment[variable.symbol()] = value;
        return environment;
    }

    Term run(Term statement, Term state, const Environment& environment) {
        const auto of = [&](size_t operand) {
            return value(statement[operand], state, environment);
        };
        switch (statement.op()) {
        case Op::Var: return applied(statement, Elem::Index, state, environment);
        case Op::Block:
            for (const Term each : statement.operands()) state = run(each, state, environment);
            return state;
        case Op::If:
            return select(of(0), run(statement[1], state, environment),
                          run(statement[2], state, environment));
        case Op::Check: return select(of(0), state, call("failed", Elem::Index, {state}));
        case Op::Let: return run(statement[2], state, with(environment, statement[0], of(1)));
        case Op::Substitute:
            // The value is computed anew at each use, which is the same only if it reads no memory.
            return run(statement[2], state,
                       with(environment, statement[0],
                            is_pure(statement[1]) ? of(1)
                                                  : cast(statement[1].elem(), unknown("varying"))));
        case Op::For:
            loops_.push_back({statement, environment, {of(1), of(2)}, state, unknown("after")});
            return loops_.back().after;
        case Op::Allocate:
        case Op::Realize: {
            const Term shape = applied(statement[1], Elem::Index, state, environment);
            return run(
                statement.last(), state,
                with(environment, statement[0], call("storage", Elem::Index, {state, shape})));
        }
        case Op::Atomic: {
            const Term after = run(statement[0], state, environment);
            return select(eq(after, state), state, call("atomically", Elem::Index, {state, after}));
        }
        case Op::Fork:
            forks_.push_back({statement, environment, state, unknown("after")});
            return forks_.back().after;
        case Op::Semaphore:
            return run(
                statement.last(), state,
                with(environment, statement[0], call("semaphore", Elem::Index, {state, of(1)})));
        case Op::Acquire:
        case Op::Release: {
            const Term semaphore =
                value(context_.variable(statement[0].symbol(), Elem::Index), state, environment);
            const Term after =
                select(of(1) <= 0, state,
                       call(info(statement.op()).spelling, Elem::Index, {state, semaphore, of(1)}));
            return statement.is(Op::Acquire) ? run(statement.last(), after, environment) : after;
        }
        default: return unknown("effect");
        }
    }

    bool is_pure(Term expression) const {
        return std::ranges::all_of(find_all(expression, Op::Var), [&](Term each) {
            return is_constant_pattern(each) || pure_.contains(each.symbol()) ||
                   outer_.contains(each.symbol());
        });
    }

    Term iteration(const LoopRun& loop, Term counter, Term state) {
        return run(loop.loop.last(), state, with(loop.environment, loop.loop[0], counter));
    }

    // What induction gives: a loop that changes the state has an iteration that changes it, and two
    // loops over one range that part ways have an iteration at which they do.
    void describe_loop(size_t number) {
        const LoopRun loop = loops_[number];
        const auto [begin, end] = loop.range;
        const auto differs_somewhere = [&, range = loop.range](const LoopRun* other) {
            const Term counter = unknown("counter");
            const Term state = unknown("state");
            const Term expected = other == nullptr ? state : iteration(*other, counter, state);
            return both(range.holds(counter), ne(iteration(loop, counter, state), expected));
        };
        axioms_ = both(axioms_, implies(eq(end, begin + 1),
                                        eq(loop.after, iteration(loop, begin, loop.before))));
        axioms_ = both(axioms_, either(eq(loop.after, loop.before), differs_somewhere(nullptr)));
        for (size_t i = 0; i < number; i++) {
            const LoopRun other = loops_[i];
            const Term alike = both(eq(loop.before, other.before),
                                    both(eq(begin, other.range.begin), eq(end, other.range.end)));
            axioms_ = both(axioms_, implies(alike, either(eq(loop.after, other.after),
                                                          differs_somewhere(&other))));
        }
    }

    // A state holds the whole history of acquires and releases, so sides that agree on every state
    // cannot be told apart by a task beside them. A side that changes none might as well not be
    // there.
    void describe_fork(size_t number) {
        const ForkRun fork = forks_[number];
        const auto side = [&](const ForkRun& of, size_t which, Term state) {
            return run(of.fork[which], state, of.environment);
        };
        for (const size_t which : {0, 1}) {
            const Term state = unknown("state");
            axioms_ = both(axioms_, either(ne(side(fork, which, state), state),
                                           eq(fork.after, side(fork, 1 - which, fork.before))));
        }
        for (size_t i = 0; i < number; i++) {
            const ForkRun other = forks_[i];
            Term agree = implies(eq(fork.before, other.before), eq(fork.after, other.after));
            for (const size_t which : {0, 1}) {
                const Term state = unknown("state");
                agree = either(agree, ne(side(fork, which, state), side(other, which, state)));
            }
            axioms_ = both(axioms_, agree);
        }
    }

    const RuleInstance& instance_;
    Context& context_;
    Environment outer_;
    std::set<Symbol> pure_;
    std::set<std::pair<Symbol, Symbol>> unused_;
    std::vector<LoopRun> loops_;
    std::vector<ForkRun> forks_;
    Term axioms_;
    int unknowns_ = 0;
};

}  // namespace

Query statement_obligation(const RuleInstance& instance) {
    return Semantics(instance).query();
}

}  // namespace pleat

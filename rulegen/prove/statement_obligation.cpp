// The axioms of loops, forks and atomic statements. Each has the form "if the parts do this in
// every state, the whole does that", and is stated as "the whole does that, or here is a state in
// which a part does not". So the query has no quantifier.
#include "rulegen/prove/statement_obligation.h"

#include <algorithm>
#include <numeric>

#include "core/rules/pattern.h"
#include "rulegen/prove/lanes.h"
#include "rulegen/prove/readings.h"
#include "rulegen/prove/statement_semantics.h"

namespace pleat {
namespace {

// With fewer axioms less is proved, and nothing false.
constexpr int most_runs = 1500;
constexpr size_t most_permuted_tasks = 4;

enum class Side : bool { Pattern, Replacement };

Term refines(Term replacement, Term pattern) {
    return either(eq(pattern, 0), eq(pattern, replacement));
}

// The tasks of a fork and of the forks that are its sides, or the body of an atomic statement.
std::vector<Term> parts_of(Term statement) {
    if (statement.is(Op::Atomic)) return {body_of(statement)};
    std::vector<Term> tasks;
    for (const Term side : statement.operands()) {
        const std::vector<Term> inner = side.is(Op::Fork) ? parts_of(side) : std::vector{side};
        tasks.insert(tasks.end(), inner.begin(), inner.end());
    }
    return tasks;
}

// Whether the sides have the same loops, so that only their bodies need comparing.
bool keeps_loops(const RuleInstance& instance) {
    const auto headers = [](Term side) {
        TermSet all;
        for (const Term each : find_all(side, Op::For))
            all.insert(with_body(each, nothing(side.context())));
        return all;
    };
    return headers(instance.pattern) == headers(instance.replacement);
}

// A statement variable may do anything, so nothing can be shown of what follows one. Axioms that
// would need that only slow the solver.
bool begins_unknown(Term statement) {
    if (statement.is(Op::Block))
        return statement.arity() > 0 && begins_unknown(statement.operands().front());
    return statement.is(Op::Var) || (statement.is(Op::For) && begins_unknown(body_of(statement)));
}

// Collection can cancel a read, and matching then takes terms that do not make it.
Term as_it_is_matched(Term pattern) {
    const auto leaves = [](Term side) {
        return std::ranges::count_if(post_order(side), [](Term each) {
            return each.is(Op::Var) || each.is(Op::Load) || each.is(Op::Read);
        });
    };
    return transform(pattern, is_statement, [&](Term statement) {
        std::vector<Term> operands(statement.operands().begin(), statement.operands().end());
        for (Term& each : operands) {
            if (is_statement(each)) continue;
            const Term collected = canonical_pattern(each, Collect::Yes);
            if (leaves(collected) < leaves(each)) each = collected;
        }
        return with_operands(statement, operands);
    });
}

class Obligation {
public:
    Obligation(const RuleInstance& instance, PatternVariables variables)
        : instance_(instance),
          context_(instance.pattern.context()),
          variables_(std::move(variables)),
          states_(context_),
          semantics_(variables_, states_, context_) {}

    Query query() {
        const Term start = states_.any_state();
        for (const Term each : variables_.conditions()) {
            State unused(start);
            states_.assume(
                states_.in_every_lane(semantics_.value(each, unused, semantics_.outermost())));
        }
        const auto run_all = [&](const std::vector<Term>& statements, Side side) {
            std::vector<Run> runs;
            runs.reserve(statements.size());
            for (const Term each : statements) {
                runs.push_back(run(StatementSemantics::with_binders_numbered(each), start,
                                   semantics_.outermost(), side));
            }
            return runs;
        };
        const auto readings = run_all(readings_of_pattern(instance_, variables_), Side::Pattern);
        const auto forms = run_all(forms_of_replacement(instance_, variables_), Side::Replacement);
        Term holds = context_.truth(false);
        for (const Run& reading : readings) {
            for (const Run& form : forms) holds = either(holds, compared(reading, form));
        }
        // The pattern may stand in an atomic statement, where no task can.
        if (instance_.replacement.contains(task_ops) && !instance_.pattern.contains(task_ops))
            holds = both(holds, states_.unknown("outside atomic", Elem::Bool));
        return {states_.axioms(), holds, context_.truth(true)};
    }

private:
    struct Run {
        Term after;
        std::vector<Compound> compounds;
    };

    Run run(Term statement, Term before, const Scope& scope, Side side) {
        runs_++;
        Run result;
        result.after =
            states_.number(semantics_.run(statement, State(before), scope, result.compounds));
        for (const Compound& each : std::vector(result.compounds)) {
            if (runs_ > most_runs) break;
            each.statement.is(Op::For) ? describe_loop(each, side, result)
                                       : describe_tasks(each, side, result);
        }
        return result;
    }

    // The compounds of a part that runs in a state of the whole count as the whole's own.
    static Term taken_into(Run& whole, const Run& part) {
        whole.compounds.insert(whole.compounds.end(), part.compounds.begin(), part.compounds.end());
        return part.after;
    }

    // A pattern may also be undefined.
    static Term ends_as(Term after, Term expected, Side side) {
        return side == Side::Pattern ? refines(expected, after) : eq(after, expected);
    }

    Run iteration(const Compound& loop, Term counter, Term before, Side side) {
        Scope scope = loop.scope;
        scope.values[Loop::of(loop.statement).variable.symbol()] = counter;
        scope.counters.push_back(counter);
        scope.is_atomic &= loop.is_parallel.is_constant(0);
        return run(body_of(loop.statement), before, scope, side);
    }

    Run part(const Compound& compound, Term statement, Term before, Side side) {
        Scope scope = compound.scope;
        scope.is_atomic = compound.statement.is(Op::Atomic);
        return run(statement, before, scope, side);
    }

    // A task of a fork may read less than its parent could, and an atomic statement more.
    Term start_of_part(const Compound& compound) {
        const Term start = states_.any_state();
        compound.statement.is(Op::Atomic) ? states_.carry_reads(compound.before, start)
                                          : states_.carry_reads(start, compound.before);
        return start;
    }

    bool may_be_idle(Term statement) const {
        const auto may = [&](Term each) { return !is_statement(each) || may_be_idle(each); };
        if (statement.is(Op::If))
            return may(If::of(statement).then) || may(If::of(statement).otherwise);
        if (statement.is(Op::For) && !keeps_loops_) return true;
        return !statement.is(Op::Var) && std::ranges::all_of(statement.operands(), may);
    }

    void describe_loop(const Compound& loop, Side side, Run& whole) {
        const Term extent = loop.range.extent();
        semantics_.keep_what_is_spared(loop, loop.after);
        states_.assume(implies(extent <= 0, eq(loop.after, loop.before)));
        if (!keeps_loops_ || !begins_unknown(loop.statement)) {
            const Run first = iteration(loop, loop.range.begin, loop.before, side);
            const Term once = keeps_loops_ ? first.after : taken_into(whole, first);
            states_.assume(implies(eq(extent, 1), eq(loop.after, once)));
            states_.assume(implies(both(0 < extent, eq(once, 0)), eq(loop.after, 0)));
        }
        if (!may_be_idle(body_of(loop.statement))) return;
        const Term counter = states_.unknown("counter");
        const Term state = states_.any_state();
        const Term is_idle =
            implies(loop.range.holds(counter),
                    ends_as(iteration(loop, counter, state, side).after, state, side));
        states_.assume(implies(is_idle, ends_as(loop.after, loop.before, side)));
    }

    void describe_tasks(const Compound& compound, Side side, Run& whole) {
        const std::vector<Term> parts = parts_of(compound.statement);
        const auto if_always = [&](Term statement, const auto& ends_at) {
            const Term start = start_of_part(compound);
            return both(0 < compound.before,
                        ends_at(start, part(compound, statement, start, side).after));
        };
        std::vector<Term> idle;
        idle.reserve(parts.size());
        for (const Term each : parts) {
            const auto stays = [&](Term start, Term end) { return ends_as(end, start, side); };
            idle.push_back(may_be_idle(each) ? if_always(each, stays) : context_.truth(false));
            if (side == Side::Replacement || begins_unknown(each)) continue;
            states_.assume(implies(if_always(each, [](Term, Term end) { return eq(end, 0); }),
                                   eq(compound.after, 0)));
        }
        if (compound.statement.is(Op::Atomic)) {
            const auto fails = [&](Term start, Term end) { return ends_as(end, -start, side); };
            states_.assume(implies(idle.front(), ends_as(compound.after, compound.before, side)));
            return states_.assume(implies(if_always(parts.front(), fails),
                                          ends_as(compound.after, -compound.before, side)));
        }
        for (size_t alone = 0; alone < parts.size(); alone++) {
            std::vector<Term> others = idle;
            others[alone] = context_.truth(true);
            if (std::ranges::count(others, context_.truth(false)) > 0) continue;
            const Term others_idle = make(Op::And, others);
            const Term after =
                taken_into(whole, part(compound, parts[alone], compound.before, side));
            states_.assume(implies(others_idle, ends_as(compound.after, after, side)));
        }
    }

    // Whether the replacement's run refines the pattern's. Compounds whose parts do, do too.
    Term compared(const Run& pattern, const Run& replacement) {
        for (const Compound& a : pattern.compounds) {
            for (const Compound& b : replacement.compounds) {
                if (a.statement.op() != b.statement.op() || runs_ > most_runs) continue;
                const Term parts_refine =
                    a.statement.is(Op::For) ? compared_loops(a, b) : compared_tasks(a, b);
                states_.assume(
                    implies(both(eq(a.before, b.before), parts_refine), refines(b.after, a.after)));
            }
        }
        return refines(replacement.after, pattern.after);
    }

    // Iterations are paired by their counters, or by their distance from the first. Outside its
    // range a loop does nothing.
    Term compared_loops(const Compound& pattern, const Compound& replacement) {
        const auto step = [&](const Compound& loop, Term counter, Term state, Side side) {
            Run result = iteration(loop, counter, state, side);
            result.after = select(loop.range.holds(counter), result.after, state);
            return result;
        };
        const auto paired = [&](Term offset) {
            const Term counter = states_.unknown("counter");
            const Term state = states_.any_state();
            semantics_.keep_what_is_spared(pattern, state);
            const Run first = step(pattern, counter, state, Side::Pattern);
            return compared(first, step(replacement, offset ? counter + offset : counter, state,
                                        Side::Replacement));
        };
        Term either_way = paired({});
        if (replacement.range.begin != pattern.range.begin)
            either_way = either(either_way, paired(replacement.range.begin - pattern.range.begin));
        return both(eq(pattern.is_parallel, replacement.is_parallel), either_way);
    }

    // Tasks are paired in any order.
    Term compared_tasks(const Compound& pattern, const Compound& replacement) {
        const std::vector<Term> ours = parts_of(pattern.statement);
        const std::vector<Term> theirs = parts_of(replacement.statement);
        Term any_order = context_.truth(false);
        if (ours.size() != theirs.size()) return any_order;
        std::map<std::pair<size_t, size_t>, Term> pairs;
        const auto paired = [&](size_t a, size_t b) {
            if (pairs.contains({a, b})) return pairs.at({a, b});
            const Term start = start_of_part(pattern);
            const Run first = part(pattern, ours[a], start, Side::Pattern);
            return pairs[{a, b}] =
                       compared(first, part(replacement, theirs[b], start, Side::Replacement));
        };
        std::vector<size_t> order(ours.size());
        std::iota(order.begin(), order.end(), 0);
        do {
            Term all = context_.truth(true);
            for (size_t i = 0; i < order.size(); i++) all = both(all, paired(i, order[i]));
            any_order = either(any_order, all);
        } while (order.size() <= most_permuted_tasks && std::ranges::next_permutation(order).found);
        return any_order;
    }

    const RuleInstance& instance_;
    Context& context_;
    PatternVariables variables_;
    StateTheory states_;
    StatementSemantics semantics_;
    bool keeps_loops_ = keeps_loops(instance_);
    int runs_ = 0;
};

}  // namespace

RuleInstance as_statement_rule(RuleInstance instance) {
    if (is_statement(instance.pattern)) return instance;
    Context& context = instance.pattern.context();
    const Type type = instance.pattern.type();
    const Term result = context.variable("result'", Type(type.elem).array(1));
    const Term first = context.index(0);
    const Term position = type.is_vector() ? ramp(first, context.index(1), type.lanes) : first;
    for (Term* side : {&instance.pattern, &instance.replacement})
        *side = store(result, position, *side, context.truth(true, type.lanes));
    return instance;
}

Query statement_obligation(const RuleInstance& instance) {
    RuleInstance restated = with_lanes_counted(as_statement_rule(instance));
    restated.pattern = as_it_is_matched(restated.pattern);
    // No variable can mention a name that only the restatement binds.
    RuleInstance written = instance;
    written.guard = restated.guard;
    return Obligation(restated, PatternVariables(written)).query();
}

bool is_only_sketched(const RuleInstance& instance) {
    constexpr OpMask sketched = bit(Op::For) | bit(Op::Fork) | bit(Op::Semaphore);
    // Too few trials meet the races, the overlaps and the passes that could tell against these.
    const auto is_untried = [](Term each) {
        return each.type().is_vector() || each.is(Op::Attribute) || each.is(Op::Disjoint) ||
               each.contains(bit(Op::Load) | bit(Op::Store) | bit(Op::Read) | bit(Op::Provide)) ||
               each.is(Op::Checked) || each.is(Op::Produce);
    };
    if (as_it_is_matched(instance.pattern) != instance.pattern) return false;
    for (const Term part : {instance.pattern, instance.replacement, instance.guard}) {
        if (std::ranges::any_of(post_order(part), is_untried)) return false;
    }
    return instance.pattern.contains(sketched) || instance.replacement.contains(sketched);
}

}  // namespace pleat

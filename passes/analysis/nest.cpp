#include "passes/analysis/nest.h"

#include <algorithm>

#include "passes/analysis/entry.h"

namespace pleat {

std::vector<Turn> path_to_uses(Term statement, Term array) {
    Mentions mentions(array);
    std::vector<Turn> path;
    while (true) {
        std::vector<size_t> using_it;
        for (size_t i = 0; i < statement.arity(); i++) {
            if (mentions.in(statement[i])) using_it.push_back(i);
        }
        if (using_it.size() != 1 || !is_statement(statement[using_it.front()])) return path;
        path.push_back({statement, using_it.front()});
        statement = statement[using_it.front()];
    }
}

Term replace_end(std::span<const Turn> path, Term end) {
    for (auto turn = path.rbegin(); turn != path.rend(); ++turn) {
        end = with_operand(turn->statement, turn->operand, end);
        if (end.is(Op::Block)) end = block(end.context(), end.operands());
    }
    return end;
}

void enter_path(Facts& facts, std::span<const Turn> path) {
    for (const auto& [statement, operand] : path) enter(facts, statement, operand);
}

Term largest_over(Compilation& compilation, Term term, Term statement) {
    if (statement.is(Op::Produce)) {
        for (const auto& [variable, value] : Produce::of(statement).bindings()) {
            if (term)
                term = largest_over(compilation, term, let(variable, value, body_of(statement)));
        }
        return term;
    }
    if (!statement.is(Op::For) && !statement.is(Op::Let)) return term;
    const Term variable = bound_variables(statement).front();
    if (!uses(term, variable) && !term.reads_memory()) return term;
    Oracle& oracle = compilation.oracle;
    Bounds range;
    if (const auto loop = Loop::match(statement)) {
        range = {bounds_of(loop->range.begin, oracle).low,
                 bounds_of(loop->range.end - 1, oracle).high};
    } else if (integers.has(variable.elem())) {
        range = bounds_of(Let::of(statement).value, oracle);
    }
    const Term most = bounds_over(compilation.simplify(term), variable, range, oracle).high;
    const FactScope scope(compilation.facts());
    enter_body(compilation.facts(), statement);
    const std::optional<int64_t> constant = oracle.upper_bound(term, Tier::Facts);
    if (!constant) return most;
    return most ? min(most, *constant) : like(term, *constant);
}

Term self_contained_production(Compilation& compilation, Term uses, Term array) {
    if (!uses.is(Op::Block)) return {};
    Mentions mentions(array);
    const Terms items = uses.operands();
    const auto first = std::ranges::find_if(items, [&](Term each) { return mentions.in(each); });
    if (first == items.end()) return {};
    const std::vector<Turn> path = path_to_uses(*first, array);
    const Term production = end_of(*first, path);
    const auto always_runs = [](const Turn& turn) {
        return turn.statement.is(Op::Block) || turn.statement.is(Op::Consume) ||
               turn.statement.is(Op::Realize);
    };
    if (!production.is(Op::Produce) || array_of(production) != array ||
        !std::ranges::all_of(path, always_runs))
        return {};
    const Term readers = block(uses.context(), Terms(first + 1, items.end()));
    if (!footprint(compilation, readers, array, Accesses::Writes).empty()) return {};
    const Region region = Produce::of(production).region;
    const std::vector<Touch> reads = footprint(compilation, readers, array, Accesses::Reads);
    for (size_t d = 0; d < region.size(); d++) {
        if (!stays_within(compilation, reads, d, region[d], Tier::Solver)) return {};
    }
    return production;
}

Nest::Nest(std::span<const Turn> path) {
    for (size_t depth = 0; depth < path.size(); depth++) {
        const auto [statement, operand] = path[depth];
        is_whole = statement.is(Op::Realize) ||
                   std::ranges::none_of(own_expressions(statement), &Term::reads_memory);
        if (!is_whole) return;
        if (const auto choice = If::match(statement)) {
            const bool holds = operand == position_of(Op::If, "then");
            conditions.push_back(resolved(holds ? choice->condition : negation(choice->condition)));
        }
        if (const auto let = Let::match(statement)) values_[let->variable] = resolved(let->value);
        if (statement.is(Op::Produce)) {
            for (const auto& [variable, value] : Produce::of(statement).bindings())
                values_[variable] = resolved(value);
        }
        if (!statement.is(Op::For)) continue;
        loops.push_back(Loop::of(statement));
        loops.back().range = resolved(loops.back().range);
        depths.push_back(depth + 1);
    }
}

Iteration Nest::before(size_t loop, InnerLoops inner) const {
    const Term counter = loops[loop].variable;
    const Term always = counter.context().truth(true);
    Iteration earlier{{{counter, counter - 1}}, always, always};
    for (size_t i = loop + 1; i < loops.size(); i++) {
        const Range range = earlier.at(loops[i].range);
        const Term value = inner == InnerLoops::Last ? range.end - 1 : loops[i].variable;
        earlier.is_in_range = both(earlier.is_in_range, range.holds(value));
        earlier.counters[loops[i].variable] = value;
    }
    for (const Term each : conditions) earlier.has_run = both(earlier.has_run, earlier.at(each));
    return earlier;
}

std::string objection(const Proof& proof) {
    return proof.verdict == Verdict::No ? "that fails at " + to_string(proof.counterexample)
                                        : "that could not be proved";
}

}  // namespace pleat

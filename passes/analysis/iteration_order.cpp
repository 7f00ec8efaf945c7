#include "passes/analysis/iteration_order.h"

#include "core/compile/simplify.h"

namespace pleat {

IterationOrder::IterationOrder(Context& context)
    : simplify_(context, statement_simplifier_rules(), oracle_) {}

Stretch IterationOrder::stretch_to(const Nest& nest, size_t last, Term subject) {
    TermSet mentioned;
    const auto mention = [&](Term term) {
        for (const Term each : find_all(term, Op::Var)) mentioned.insert(each);
    };
    const auto mention_range = [&](size_t loop) {
        mention(nest.loops[loop].range.begin);
        mention(nest.loops[loop].range.end);
    };
    mention(subject);
    for (const Term each : nest.conditions) mention(each);
    for (size_t inner = last + 1; inner < nest.loops.size(); inner++) mention_range(inner);
    size_t first = last;
    while (first > 0 && nest.loops[first - 1].is_serial() &&
           !mentioned.contains(nest.loops[first - 1].variable))
        mention_range(first--);

    Stretch stretch = Stretch::of_one(nest, first);
    while (stretch.last < last) {
        const size_t next = stretch.last + 1;
        const Term origin =
            continued(nest.loops[stretch.last], stretch.origin, nest.loops[next].range);
        stretch = origin ? Stretch{stretch.first, next, origin} : Stretch::of_one(nest, next);
    }
    return stretch;
}

// Works outwards with bounds on the term over one iteration. Each iteration must lie above the one
// before. It may be empty, so its lower bound must rise too.
bool IterationOrder::never_falls(const Nest& nest, size_t outermost, Term term) {
    Facts& facts = oracle_.facts();
    const FactScope scope(facts);
    std::vector<size_t> marks;
    marks.reserve(nest.loops.size());
    for (const Loop& loop : nest.loops) {
        marks.push_back(facts.mark());
        facts.assume(loop.range.holds(loop.variable));
    }
    Bounds all{term, term};
    for (size_t i = nest.loops.size(); i-- > outermost;) {
        if (!all.is_bounded()) return false;
        all = {simplify_(all.low), simplify_(all.high)};
        const Term counter = nest.loops[i].variable;
        facts.assume(nest.loops[i].range.begin < counter);
        for (const Term end : {all.high, all.low}) {
            if (!facts.known(simplify_(substitute(end, counter, counter - 1) <= all.low)))
                return false;
        }
        facts.restore(marks[i]);
        const Bounds range = Bounds::of(nest.loops[i].range);
        all = {bounds_over(all.low, counter, range, oracle_).low,
               bounds_over(all.high, counter, range, oracle_).high};
    }
    return true;
}

// The inner loop's origin, if each run of it begins where the one before ended. Null otherwise.
Term IterationOrder::continued(const Loop& outer, Term origin, Range inner) {
    const Term counter = outer.variable;
    const auto [entry, is_new] = continued_.try_emplace(list(
        counter.context(),
        std::array{counter, origin, outer.range.begin, outer.range.end, inner.begin, inner.end}));
    if (!is_new || !uses(inner.begin, counter)) return entry->second;
    const auto follows_on = [&] {
        Facts& facts = oracle_.facts();
        const FactScope scope(facts);
        facts.assume(both(origin <= counter, outer.range.holds(counter)));
        if (!facts.known(simplify_(inner.begin <= inner.end))) return false;
        facts.assume(origin < counter);
        return facts.known(simplify_(eq(inner.begin, substitute(inner.end, counter, counter - 1))));
    };
    if (follows_on()) entry->second = simplify_(substitute(inner.begin, counter, origin));
    return entry->second;
}

}  // namespace pleat

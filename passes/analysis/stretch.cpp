#include "passes/analysis/stretch.h"

#include "core/compile/simplify.h"

namespace pleat {

StretchFinder::StretchFinder(Context& context)
    : simplify_(context, statement_simplifier_rules(), oracle_) {}

Stretch StretchFinder::ending_at(const Nest& nest, size_t last, Term subject) {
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

// The inner loop's origin, if each run of it begins where the one before ended. Null otherwise.
Term StretchFinder::continued(const Loop& outer, Term origin, Range inner) {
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

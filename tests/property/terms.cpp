#include <doctest/doctest.h>

#include "core/compile/simplify.h"
#include "core/elaborate/elaborate.h"
#include "core/interpret/evaluator.h"
#include "core/reason/bounds.h"
#include "core/rules/rule.h"
#include "core/syntax/print.h"
#include "core/term/evaluate.h"
#include "tests/support/random_term.h"

namespace pleat::test {
namespace {

struct NoMemory final : Memory {
    Scalar read(Term, const Point&, size_t) override { throw std::logic_error("a read"); }
    Scalar load(Term, int64_t) override { throw std::logic_error("a load"); }
};

Scalar exact_value(Term term, const Assignment& point, int lane) {
    NoMemory memory;
    Evaluator evaluator(memory, widest_index);
    for (const auto& [variable, value] : point)
        evaluator.variable(variable).assign(variable.type().lanes, value);
    return evaluator.value(term, lane);
}

struct Case {
    explicit Case(uint64_t seed) : random(seed), generator(context, random) {
        type = Type(random.one_in(2) ? random.pick<Elem>({Elem::Index, Elem::Bool})
                                     : random.pick(scalars.members()),
                    random.one_in(6) ? 4 : 1);
        if (!random.one_in(4))
            generator.elems = ElemSet{
                type.elem == Elem::Bool ? random.pick(numbers.members()) : type.elem, Elem::Index};
    }

    Term term() { return generator.term(type, random.between(1, 5)); }

    // At points where the fact holds and `a` does not overflow. Compiled code computes `b` exactly.
    void check_same_value(Term a, Term b, Term fact = {}) {
        for (int i = 0; i < 12; i++) {
            const Assignment point = generator.point();
            const int lane = i % a.type().lanes;
            const std::optional<Scalar> expected = evaluate(a, point, lane);
            if (!expected || (fact && evaluate(fact, point) != Scalar::truth(true))) continue;
            const std::optional<Scalar> narrow = evaluate(b, point, lane);
            const Scalar actual = narrow ? *narrow : exact_value(b, point, lane);
            REQUIRE_MESSAGE(to_string(*expected) == to_string(actual), to_string(a), "\n",
                            to_string(b), "\n", to_string(point));
        }
    }

    Context context;
    Random random;
    TermGenerator generator;
    Oracle oracle;
    Type type;
};

Ruleset interpreted_simplifier() {
    Context context;
    Ruleset rules;
    for (const RulesetText& ruleset :
         read_rules(context, read_rule_files({PLEAT_SOURCE_DIR "/rules/simplify"})).rulesets) {
        for (const Rule& rule : ruleset.rules) rules.add(rule);
    }
    return rules;
}

}  // namespace

TEST_CASE("simplifying keeps the value, and a second run changes nothing") {
    size_t changed = 0;
    const std::vector<uint64_t> all = seeds(6000);
    for (const uint64_t seed : all) {
        Case test(seed);
        const Term term = test.term();
        const Term fact =
            test.random.one_in(3) ? test.generator.term(Elem::Bool, 2) : test.context.truth(true);
        INFO("seed ", seed, " assuming ", to_string(fact));
        // Whatever the first run remembers must not leak out of the fact's scope, or into it.
        Rewriter simplify(test.context, simplifier_rules(), test.oracle);
        {
            const FactScope scope(test.oracle.facts());
            test.oracle.facts().assume(fact);
            test.check_same_value(term, simplify(term), fact);
        }
        const Term once = simplify(term);
        test.check_same_value(term, once);
        changed += once.size() < term.size();
        const Term twice = Rewriter(test.context, simplifier_rules(), test.oracle)(once);
        CHECK_MESSAGE(to_string(once) == to_string(twice), to_string(term));
    }
    CHECK(changed > all.size() / 3);
}

TEST_CASE("generated matchers fire exactly as the rule interpreter does, watched or not") {
    const Ruleset interpreted = interpreted_simplifier();
    size_t firings = 0;
    for (const uint64_t seed : seeds(3000)) {
        std::array<std::string, 2> traces;
        for (const int side : {0, 1}) {
            Case test(seed);
            Rewriter simplify(test.context, side == 0 ? simplifier_rules() : interpreted,
                              test.oracle);
            simplify.observe([&](const Firing& step) {
                traces[side] += std::string(step.rule) + ": " + to_string(step.after) + "\n";
                for (const auto& [name, value] : step.bindings)
                    traces[side] += std::string(name) + " = " + to_string(value) + "\n";
                firings++;
            });
            const Term term = test.term();
            CHECK(simplify(term) == Rewriter(test.context, simplifier_rules(), test.oracle)(term));
        }
        CHECK_MESSAGE(traces[0] == traces[1], "seed ", seed);
    }
    CHECK(firings > 3000);
}

TEST_CASE("printed terms parse back, to the same type and value") {
    for (const uint64_t seed : seeds(3000)) {
        Case test(seed);
        const Term raw = test.term();
        for (const Term term :
             {raw, Rewriter(test.context, simplifier_rules(), test.oracle)(raw)}) {
            const SourcePtr text = make_source("printed", to_string(term));
            INFO("seed ", seed, ": ", text->text);
            const Term parsed = parse_term(test.context, text);
            REQUIRE(name_of(parsed.type()) == name_of(term.type()));
            test.check_same_value(term, parsed);
        }
    }
}

TEST_CASE("what the facts know, Z3 cannot refute") {
    size_t confirmed = 0;
    Solver solver;
    for (const uint64_t seed : seeds(2500)) {
        Case test(seed);
        const Elem elem =
            test.random.pick<Elem>({Elem::Index, Elem::Index, Elem::I8, Elem::U8, Elem::U64});
        test.generator.elems = {elem};
        const Term fact = test.generator.term(Elem::Bool, 2);
        const Term claim = test.generator.term(Elem::Bool, 3);
        test.oracle.facts().assume(fact);
        for (const Term each : {claim, negation(claim)}) {
            if (!test.oracle.facts().known(each)) continue;
            const Answer answer =
                solver.decide({fact, each, test.context.truth(true)}, Effort::Compiling);
            CHECK_MESSAGE(answer.verdict != Verdict::No, "seed ", seed, ": ", to_string(each),
                          " given ", to_string(fact));
            confirmed += answer.verdict == Verdict::Yes;
        }
    }
    CHECK(confirmed > 300);
}

TEST_CASE("intervals, congruences, bounds and directions hold at every point") {
    size_t points = 0;
    for (const uint64_t seed : seeds(4000)) {
        Case test(seed);
        const Term term = cast(
            Elem::Index,
            test.generator.term(
                test.random.one_in(2) ? Elem::Index : test.random.pick(integers.members()), 4));
        const Term fact =
            test.random.one_in(2) ? test.generator.term(Elem::Bool, 2) : test.context.truth(true);
        const Term counter = test.context.variable("x_index");
        const Range range{test.context.index(test.random.between(-9, 3)),
                          test.context.index(test.random.between(5, 12))};
        INFO("seed ", seed, ": ", to_string(term), " given ", to_string(fact));
        const Bounds bounds =
            bounds_over(term, counter, Bounds::of(range), test.oracle, Ends::Unchecked);
        const Bounds checked = bounds_over(term, counter, Bounds::of(range), test.oracle);
        const Direction direction = test.oracle.direction(term, counter, range, Tier::Facts);
        test.oracle.facts().assume(fact);
        const Interval interval = test.oracle.facts().interval(term);
        const Congruence congruence = test.oracle.facts().congruence(term);
        for (int i = 0; i < 8; i++) {
            Assignment point = test.generator.point();
            point[counter].bits = test.random.between(static_cast<int>(range.begin.payload()),
                                                      static_cast<int>(range.end.payload()) - 2);
            const auto holds = [&](Term claim) {
                return evaluate(claim, point) != Scalar::truth(false);
            };
            const std::optional<Scalar> value = evaluate(term, point);
            if (!value) continue;
            points++;
            const Term next = substitute(term, counter, counter + 1);
            REQUIRE((!bounds.low || holds(bounds.low <= term)));
            REQUIRE((!bounds.high || holds(term <= bounds.high)));
            const Term low = checked.low ? checked.low : term;
            REQUIRE(holds(both(low <= term, term <= (checked.high ? checked.high : term))));
            REQUIRE((direction == Direction::Unknown || direction == Direction::Falling ||
                     holds(term <= next)));
            REQUIRE((direction == Direction::Unknown || direction == Direction::Rising ||
                     holds(next <= term)));
            if (evaluate(fact, point) != Scalar::truth(true)) continue;
            REQUIRE(Interval::point(value->bits).within(interval));
            const Wide offset = Wide{value->bits} - congruence.residue;
            REQUIRE((congruence.modulus == 0 ? offset == 0 : offset % congruence.modulus == 0));
        }
    }
    CHECK(points > 10000);
}

}  // namespace pleat::test

// The size of what the simplifier makes, and its analyses against Z3.
#include <doctest/doctest.h>

#include "core/compile/simplify.h"
#include "core/reason/oracle.h"
#include "core/rewrite/sharing.h"
#include "core/syntax/print.h"
#include "core/syntax/spelling.h"
#include "core/term/evaluate.h"
#include "tests/support/random_term.h"

namespace pleat::test {
namespace {

std::vector<Term> variables(Context& context, int count, Elem elem) {
    std::vector<Term> all;
    all.reserve(count);
    for (int i = 0; i < count; i++) all.push_back(context.variable("x" + std::to_string(i), elem));
    return all;
}

// Simplifies the outputs together. Gives the size of their graph before and after.
std::pair<size_t, size_t> sizes(const std::vector<Term>& outputs, Random& random) {
    Context& context = outputs.front().context();
    Oracle oracle;
    const Term before = list(context, outputs);
    const Term after = Rewriter(context, simplifier_rules(), oracle)(before);
    Assignment point;
    for (const Term variable : free_variables(before))
        point[variable] = Scalar::wrapped(variable.elem(), random.between(-9, 9));
    for (size_t i = 0; i < outputs.size(); i++) {
        const std::optional<Scalar> expected = evaluate(outputs[i], point);
        const std::optional<Scalar> actual = evaluate(after.operands()[i], point);
        if (expected && actual) REQUIRE(expected->bits == actual->bits);
    }
    // The list itself counts as one.
    return {graph_size(before) - 1, graph_size(after) - 1};
}

// Whether Z3 confirms the claim. It must not refute it.
bool is_confirmed(Solver& solver, Term fact, Term claim) {
    const Answer answer =
        solver.decide({fact, claim, claim.context().truth(true)}, Effort::Compiling);
    CHECK_MESSAGE(answer.verdict != Verdict::No, to_string(claim), " given ", to_string(fact));
    return answer.verdict == Verdict::Yes;
}

}  // namespace

TEST_CASE("a prefix sum and a butterfly keep their sharing") {
    Random random(1);
    for (const Elem elem : {Elem::Index, Elem::I32}) {
        Context context;
        for (const Op op : {Op::Add, Op::Max}) {
            std::vector<Term> prefixes = variables(context, 256, elem);
            for (size_t i = 1; i < prefixes.size(); i++)
                prefixes[i] = make(op, {prefixes[i - 1], prefixes[i]});
            CHECK(sizes(prefixes, random).second == 255);
        }
        std::vector<Term> points = variables(context, 8, elem);
        for (const size_t span : {1, 2, 4}) {
            for (size_t i = 0; i < points.size(); i++) {
                if ((i & span) != 0) continue;
                std::tie(points[i], points[i + span]) =
                    std::pair(points[i] + points[i + span], points[i] - points[i + span]);
            }
        }
        CHECK(sizes(points, random).second == 24);
    }
}

TEST_CASE("simplifying makes a shared graph at most twice as large") {
    for (const uint64_t seed : seeds(100)) {
        Context context;
        Random random(seed);
        std::vector<Term> nodes =
            variables(context, random.between(4, 40), random.pick<Elem>({Elem::Index, Elem::U16}));
        for (int count = random.between(5, 120); count > 0; count--) {
            const Term recent = nodes[nodes.size() - random.between(1, 3)];
            const Op op =
                random.pick<Op>({Op::Add, Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Div});
            const bool by_constant = op == Op::Mul || op == Op::Div;
            nodes.push_back(make(op, {recent, by_constant ? like(recent, random.between(2, 4))
                                                          : random.pick(nodes)}));
        }
        const auto [before, after] = sizes(nodes, random);
        CHECK_MESSAGE(after <= 2 * before + 8, "seed ", seed);
    }
}

TEST_CASE("the shortest spelling has the same value") {
    size_t respelled = 0;
    for (const uint64_t seed : seeds(600)) {
        Context context;
        Random random(seed);
        TermGenerator generator(context, random);
        generator.elems = {Elem::Index};
        const Term term =
            canonicalised(generator.term(random.pick<Elem>({Elem::Index, Elem::Bool}), 3));
        const Term spelled = shortest_spelling(term);
        respelled += spelled != term;
        for (int i = 0; i < 8; i++) {
            const Assignment point = generator.point();
            const std::optional<Scalar> expected = evaluate(term, point);
            const std::optional<Scalar> actual = evaluate(spelled, point);
            if (expected && actual)
                REQUIRE_MESSAGE(expected->bits == actual->bits, to_string(term));
        }
    }
    CHECK(respelled > 10);
}

TEST_CASE("the bits and congruences that the facts know, Z3 cannot refute") {
    size_t confirmed = 0;
    Solver solver;
    for (const uint64_t seed : seeds(400)) {
        Context context;
        Random random(seed);
        TermGenerator generator(context, random);
        const Elem elem = random.pick<Elem>({Elem::I8, Elem::U8, Elem::U8, Elem::I16, Elem::U64});
        generator.elems = {elem, Elem::I8, Elem::U8};
        const Term part = generator.term(elem, 1);
        const Term mask = like(part, random.between(0, 127));
        const Term fact = random.one_in(2)
                              ? context.truth(true)
                              : eq(make(Op::BitAnd, {part, mask}), random.between(0, 3));
        const Op op = random.pick<Op>(
            {Op::BitAnd, Op::BitOr, Op::BitXor, Op::Add, Op::Mul, Op::Shl, Op::Shr, Op::Min});
        const Term term = make(
            op, {generator.term(elem, 2),
                 random.one_in(2) ? generator.term(elem, 1) : like(part, random.between(1, 8))});
        Facts facts;
        facts.assume(fact);
        Term claims = context.truth(true);
        const auto add_if_known = [&](Term claim) {
            claims = facts.known(claim) ? both(claims, claim) : claims;
        };
        for (const int place : {0, 1, 2, 3, 6, bit_width(elem) - 1}) {
            const Term one = context.constant(Scalar::wrapped(elem, Wide{1} << place));
            add_if_known(eq(make(Op::BitAnd, {term, one}), 0));
            add_if_known(eq(make(Op::BitAnd, {term, one}), one));
        }
        for (const int divisor : {2, 3, 4}) add_if_known(eq(term % divisor, random.between(0, 1)));
        if (!claims.is(Op::Const)) confirmed += is_confirmed(solver, fact, claims);
    }
    CHECK(confirmed > 100);
}

TEST_CASE("what the facts know of products and small ranges holds at every point") {
    size_t known = 0;
    for (const uint64_t seed : seeds(1500)) {
        Context context;
        Random random(seed);
        const std::vector<Term> names = variables(context, 3, Elem::Index);
        const std::function<Term(int)> term = [&](int depth) {
            if (depth == 0)
                return random.one_in(4) ? context.index(random.between(-3, 6)) : random.pick(names);
            const Op op =
                random.pick<Op>({Op::Add, Op::Mul, Op::Mul, Op::Div, Op::Mod, Op::TDiv, Op::TRem});
            const Term left = term(depth - 1);
            return canonicalised(make(op, {left, term(random.between(0, depth - 1))}));
        };
        const auto comparison = [&](int depth) {
            const Op op = random.pick<Op>({Op::Lt, Op::Le, Op::Le, Op::Eq, Op::Ne});
            const Term left = term(random.between(0, depth));
            return make(op, {left, term(random.between(0, depth))});
        };
        Term fact = comparison(1);
        for (const Term name : names) {
            if (!random.one_in(4)) fact = both(random.between(-1, 1) <= name, fact);
            if (random.one_in(2)) fact = both(fact, name <= random.between(1, 3));
        }
        Facts facts;
        facts.assume(fact);
        const Term claim = comparison(2);
        if (!facts.known(claim)) continue;
        known++;
        for (int i = 0; i < 30; i++) {
            Assignment point;
            for (const Term name : names) point[name] = {Elem::Index, random.between(-2, 4)};
            REQUIRE_MESSAGE(evaluate(implies(fact, claim), point) == Scalar::truth(true),
                            to_string(claim), " given ", to_string(fact));
        }
    }
    CHECK(known > 200);
}

TEST_CASE("the ranges of floats hold at every point, and Z3 cannot refute them") {
    size_t known = 0;
    size_t confirmed = 0;
    Solver solver;
    for (const uint64_t seed : seeds(1000)) {
        Context context;
        Random random(seed);
        TermGenerator generator(context, random);
        generator.elems = {Elem::F32, Elem::U8, Elem::I16};
        const auto number = [&] {
            return context.constant(Scalar::rounded(
                Elem::F32, random.between(-300, 300) / random.pick<double>({1, 100})));
        };
        const Term variable = context.variable("x_f32", Elem::F32);
        const Term fact = random.one_in(2) ? context.truth(true)
                                           : both(number() <= variable, variable < number());
        Term term = generator.term(Elem::F32, random.between(1, 3));
        if (const Term limit = number(); random.one_in(3))
            term = select(random.one_in(2) ? term < limit : limit <= term, term, limit);
        const Term comparison = random.one_in(2) ? term < number() : number() <= term;
        Facts facts;
        facts.assume(fact);
        for (const Term claim :
             {comparison, negation(comparison), cast(Elem::I16, term) < random.between(-5, 300)}) {
            if (!term.contains(Op::Var) || !facts.known(claim)) continue;
            known++;
            for (int i = 0; i < 12; i++)
                REQUIRE_MESSAGE(
                    evaluate(implies(fact, claim), generator.point()) != Scalar::truth(false),
                    to_string(claim));
            if (known % 20 == 0) confirmed += is_confirmed(solver, fact, claim);
        }
    }
    CHECK(known > 100);
    CHECK(confirmed > 2);
}

}  // namespace pleat::test

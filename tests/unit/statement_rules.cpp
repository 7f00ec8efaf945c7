// The rules of statements.rules, generated and interpreted: where they fire and where they may not.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "core/elaborate/program.h"
#include "core/elaborate/verify.h"
#include "core/interpret/interpreter.h"
#include "core/reason/oracle.h"
#include "core/rewrite/rewriter.h"
#include "core/rules/rule.h"
#include "rulegen/prove/one_line.h"
#include "statement_rules.h"

namespace pleat {
namespace {

// Without the types of constants, which only get in the way here.
std::string in_one_line(Term statement) {
    return std::regex_replace(on_one_line(statement), std::regex(R"((?:i32|boolx4)\((\d+|true)\))"),
                              "$1");
}

// The result must be well formed and give the same outputs. Empty if no rule fired.
std::string rewritten(std::string_view name, const std::string& body, const char* level = "flat") {
    const std::string text = fmt::format(
        "pipeline p(n: index, m: index) -> (out: i32[8], aux: i32[8]) at {} {{\n"
        "for z in 0..8 {{ {} }}\n{}\n}}",
        level,
        level == std::string_view("flat") ? "store(out, z, 1, true); store(aux, z, i32(z), true)"
                                          : "out[z] = 1; aux[z] = i32(z)",
        body);
    const Arrays inputs{{"n", Array(Scalar{Elem::Index, 3})}, {"m", Array(Scalar{Elem::Index, 3})}};
    std::array<std::string, 2> results;
    for (const bool is_generated : {false, true}) {
        Context context;
        const RuleBook book =
            read_rules(context, read_rule_files({PLEAT_SOURCE_DIR "/tests/unit/statements.rules"}));
        Ruleset rules;
        for (const Rule& rule : std::ranges::find(book.rulesets, name, &RulesetText::name)->rules)
            rules.add(rule);
        for (const CompiledRuleset* each : statement_rules::all_rulesets()) {
            if (is_generated && each->name == name) rules = Ruleset(*each);
        }
        Pipeline pipeline = parse_pipeline(context, make_source("test", text));
        const Arrays expected = interpret(pipeline, inputs);
        Oracle oracle;
        Rewriter rewrite(context, rules, oracle);
        bool has_fired = false;
        rewrite.observe([&](const Firing& firing) { has_fired |= firing.rule != by_facts; });
        pipeline.body = rewrite(pipeline.body);
        verify(pipeline);
        CHECK(interpret(pipeline, inputs) == expected);
        const Term rest = block(context, list_operands(Op::Block, pipeline.body).subspan(1));
        results[is_generated] = has_fired ? in_one_line(rest) : "";
    }
    CHECK(results[0] == results[1]);
    return results[0];
}

}  // namespace

TEST_CASE("a run takes no statements, or several, and the lets among them") {
    CHECK(rewritten("unswitch", "for x in 0..8 { if n < 4 { store(out, x, 2, true) } }") ==
          "{ if n < 4 { for x in 0..8 { store(out, x, 2, true) } } else { for x in 0..8 { } } }");
    CHECK(
        rewritten("unswitch", R"(for x in 0..8 parallel {
        store(aux, x, 5, true)
        let t = load(aux, x, true)
        if n < 4 { store(out, x, t, true) } else { store(out, x, 0, true) }
        store(aux, x, t + 1, true) })") ==
        "{ if n < 4 { for x in 0..8 parallel { store(aux, x, 5, true); let t = load(aux, x, true); "
        "store(out, x, t, true); store(aux, x, t + 1, true) } } else { for x in 0..8 parallel { "
        "store(aux, x, 5, true); let t = load(aux, x, true); store(out, x, 0, true); "
        "store(aux, x, t + 1, true) } } }");
}

TEST_CASE("what a let in a run names is not pure") {
    CHECK(rewritten("unswitch", R"(for x in 0..8 {
        let t = load(aux, x, true)
        if t < 4 { store(out, x, t, true) } })") == "");
    CHECK(rewritten("unswitch",
                    "for x in 0..8 { let t = x * 2; if t < 4 { store(out, x, 2, true) } }") == "");
}

TEST_CASE("a store is dead only if nothing between touches its element") {
    const auto is_dead = [](std::string_view between, std::string_view value = "3") {
        return !rewritten("stores",
                          fmt::format("store(out, n, 2, true); {}\nstore(out, n, {}, true)",
                                      between, value))
                    .empty();
    };
    CHECK(is_dead(""));
    CHECK(is_dead("store(aux, n, load(aux, 0, true), true)"));
    CHECK(is_dead("let t = load(out, n + 1, true)", "t"));
    CHECK(is_dead("for y in 0..n { store(out, y, 7, true) }"));
    CHECK(is_dead("store(out, ramp(n + 1, 1, 4), broadcast(i32(7), 4), true)"));
    CHECK(!is_dead("store(aux, 0, load(out, m, true), true)"));
    CHECK(!is_dead("for y in 0..n + 1 { store(aux, y, load(out, y, true), true) }"));
    CHECK(!is_dead("store(aux, ramp(0, 1, 4), load(out, ramp(n - 3, 1, 4), true), true)"));
    CHECK(!is_dead("", "load(out, m, true) + 1"));
    CHECK(!is_dead("check n < 5, \"small\""));
    CHECK(rewritten("stores", R"(allocate b: i32[8] alias(out) {
        store(b, 0, 1, true)
        store(out, n, 2, true); store(aux, 0, load(b, 0, true), true); store(out, n, 3, true) })") ==
          "");
}

TEST_CASE("a pattern with no ramp or broadcast is about scalar accesses") {
    CHECK(rewritten("stores", "store(out, 0, load(aux, n, false), true)") ==
          "{ store(out, 0, 0, true) }");
    CHECK(rewritten("stores", R"(store(out, ramp(0, 1, 2), broadcast(i32(2), 2), true)
        store(out, ramp(0, 1, 2), broadcast(i32(3), 2), true))") == "");
    CHECK(
        rewritten("stores", "store(out, ramp(0, 1, 4), load(aux, broadcast(n, 4), true), true)") ==
        "{ store(out, ramp(0, 1, 4), broadcast(load(aux, n, true), 4), true) }");
    CHECK(rewritten("lanes", "store(out, ramp(n, 1, 4), broadcast(i32(m), 4), true)")
              .starts_with("{ for lane"));
}

TEST_CASE("an attribute's name means that attribute, and a new binder is fresh") {
    CHECK(rewritten("attributes", "for x in 0..8 parallel { store(out, x, 2, true) }") ==
          "{ for x in 0..8 { store(out, x, 2, true) } }");
    CHECK(rewritten("attributes", "for x in 0..8 parallel tail { store(out, x, 2, true) }") == "");
    CHECK(rewritten("attributes", "for x in 0..8 unrolled(8) { store(out, x, 2, true) }") != "");
    CHECK(rewritten("attributes", "for x in 0..8 tail { store(out, x, 2, true) }") == "");
    const std::string tiled = rewritten("tiles",
                                        "for tile in 0..2 unrolled(2) { for x in 0..7 tail "
                                        "unrolled(7) { store(out, x + tile, i32(x), true) } }");
    CHECK(std::ranges::count(tiled, '{') == 5);
    CHECK(tiled.find("tail") != std::string::npos);
    CHECK(tiled.find("unrolled") == std::string::npos);
}

TEST_CASE("statements in loops are disjoint only if they are in any two iterations") {
    const auto fuses = [](std::string_view second) {
        return !rewritten("fusion",
                          fmt::format(
                              "for x in 0..4 {{ store(out, x, 7, true) }}\nfor y in 0..4 {{ {} }}",
                              second))
                    .empty();
    };
    CHECK(fuses("store(aux, y, 2, true)"));
    CHECK(!fuses("store(aux, y, load(out, y + 1, true), true)"));
    CHECK(rewritten("fusion", R"(for x in 0..4 { store(out, x, 7, true) }
        for x in 0..4 { store(aux, x, load(out, x + 1, true), true) })") == "");
}

TEST_CASE("a fresh name for a vector has the lanes of the match") {
    const std::string arm = "{ store(out, ramp(0, 1, 4), i32(ramp(n, 1, 4)), true) }";
    CHECK(rewritten("named_lanes", "if n < 4 " + arm + " else " + arm).starts_with("{ let t"));
}

TEST_CASE("a rule does not take a name out of its scope") {
    CHECK(rewritten("scopes", "for x in 0..8 tail { if n < 4 { store(out, x, 2, true) } }") != "");
    CHECK(rewritten("scopes", "for x in 0..8 tail { if x < 4 { store(out, x, 2, true) } }") == "");
}

TEST_CASE("a constant is found inside a computation") {
    CHECK(rewritten("constants", "store(out, n * 2 - n / 4 * 8, 5, true)") ==
          "{ store(out, n % 4 * 2, 5, true) }");
    CHECK(rewritten("constants", "store(out, n * 2 - n / 4 * 7, 5, true)") == "");
}

TEST_CASE("elements of any rank are matched, but undef is no value") {
    CHECK(rewritten("elements",
                    "realize f: i32[0..2, 0..2] { f[1, 0] = 4; f[1, 0] = 5; consume f { out[0] = "
                    "f[1, 0] } }",
                    "loops") == "{ realize f: i32[0..2, 0..2] { f[1, 0] = 5; out[0] = f[1, 0] } }");
    CHECK(rewritten("elements", "out[0] = 4; out[0] = undef", "loops") == "");
    CHECK(rewritten("elements", "out[0] = select(n < m, aux[1], aux[n])", "loops") ==
          "{ out[0] = aux[select(n < m, 1, n)] }");
}

}  // namespace pleat

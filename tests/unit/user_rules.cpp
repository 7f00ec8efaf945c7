// Rules that are loaded while running, joined to shipped rulesets, and watched.
#include <doctest/doctest.h>
#include <pleat/compiler.h>
#include <pleat/prover.h>

#include <set>

namespace {

using doctest::Contains;
using pleat::Expr;
using pleat::Reasoner;

std::set<std::string> rules_fired(const pleat::Rules& rules, const std::string& text) {
    pleat::Program program(text, rules);
    std::set<std::string> fired;
    program.reasoner().watch([&](const Reasoner::Firing& firing) { fired.emplace(firing.rule); });
    pleat::Compiler().lower(program);
    return fired;
}

}  // namespace

TEST_CASE("a rule file is proved as it is loaded, and its firings show their bindings") {
    const auto is_even = [](Reasoner&, const std::vector<Expr>& all) {
        return all.front().name() == "e";
    };
    Reasoner reasoner(pleat::prove_rules(R"(
        op twice(a: index) -> index = a + a
        guard is_even(x):  x % 2 == 0
        ruleset halves
        rule undone for index:  twice(x / 2)  =>  x  if is_even(x))",
                                         {{"is_even", is_even}}));
    std::vector<Reasoner::Firing> firings;
    reasoner.watch([&](const Reasoner::Firing& firing) { firings.push_back(firing); });
    CHECK(reasoner.rewrite(reasoner.parse("twice(e / 2) * twice(o / 2)"), "halves").str() ==
          "e * twice(o / 2)");
    REQUIRE(firings.size() == 1);
    CHECK(firings.front().rule == "undone");
    CHECK(firings.front().before.str() == "twice(e / 2)");
    CHECK(firings.front().bindings.at("x").same_as(firings.front().after));
}

TEST_CASE("rules that would stop a build are refused") {
    using pleat::prove_rules;
    CHECK_THROWS_WITH(
        prove_rules("ruleset r\nrule bad for index: x / 2 * 2 => x", {}, {}, "my.rules"),
        Contains("my.rules:2:6: error: rule 'bad' is wrong"));
    CHECK_THROWS_WITH(
        prove_rules(
            "ruleset r\nrule a for u8: x & y => ~(~x | ~y)\nrule b for u8: ~(~x | ~y) => x & y"),
        Contains("terminate"));
    CHECK_THROWS_WITH(prove_rules("ruleset pleat.lower_vector"),
                      Contains("did you mean 'pleat.lower_vectors'"));
    CHECK_THROWS_WITH(prove_rules("ruleset pleat.lower_arithmetic"), Contains("options"));
    CHECK_THROWS_WITH(prove_rules("ruleset pleat.vectorize.masks"), Contains("no additions"));
    CHECK_THROWS_WITH(prove_rules("guard g(x): x == 0"), Contains("'g' was given no function"));
    CHECK_THROWS_WITH(pleat::load_rules("/nonexistent.rules"), Contains("/nonexistent.rules"));
}

TEST_CASE("only a ruleset that asks to joins a shipped one") {
    const std::string rule = "\nrule whole_byte for u8:  x / 255  =>  u8(x == 255)";
    const std::string program = "pipeline p(src: u8[n]) -> (out: u8[n]) { out[i] = src[i] / 255 }";
    const auto fires_in = [&](const std::string& heading) {
        return rules_fired(pleat::prove_rules(heading + rule), program).contains("whole_byte");
    };
    CHECK(fires_in("ruleset pleat.lower_arithmetic: uncollected"));
    CHECK_FALSE(fires_in("ruleset lower_arithmetic: uncollected"));
}

#include "core/compile/simplify.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "core/elaborate/elaborate.h"
#include "core/reason/oracle.h"
#include "core/rules/rule.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

std::string simplified(const std::string& text, const std::string& fact = "true") {
    Context context;
    Oracle oracle;
    oracle.facts().assume(parse_term(context, fact));
    return to_string(Rewriter(context, simplifier_rules(), oracle)(parse_term(context, text)));
}

// With only the given rules. The trace lists what each firing was applied to.
std::string rewritten(const std::string& rules, const std::string& text,
                      std::string* trace = nullptr) {
    Context context;
    Oracle oracle;
    const RulesetText written = read_rules(context, {make_source("test", rules)}).rulesets.at(0);
    Ruleset ruleset(written.name, written.options);
    for (const Rule& rule : written.rules) ruleset.add(rule);
    Rewriter rewriter(context, ruleset, oracle);
    if (trace != nullptr)
        rewriter.observe([&](const Firing& step) { *trace += to_string(step.before) + "; "; });
    return to_string(rewriter(parse_term(context, text)));
}

std::string chain_of_lets(int count, const std::string& step) {
    std::string text = "let a0 = x in ";
    for (int i = 0; i < count; i++)
        text += fmt::format("let a{} = {} in ", i + 1,
                            fmt::format(fmt::runtime(step), fmt::format("a{}", i), i));
    return text + fmt::format("a{}", count);
}

}  // namespace

TEST_CASE("results") {
    for (const auto& [text, result] : std::vector<std::pair<std::string, std::string>>{
             {"(x + y) * 3 - x - x", "x + y * 3"},
             {"(x * 8 + 5) / 4", "x * 2 + 1"},
             {"x - x / 4 * 4", "x % 4"},
             {"-7 / 2 + -7 % 2 * 10 + tdiv(-7, 2) * 100 + 5 / 0", "-294"},
             {"min(x + 3, min(y, x))", "min(x, y)"},
             {"select(x > 0, max(x, 0), y)", "select(0 < x, x, y)"},
             {"x < 3 && x < 5", "x < 3"},
             {"(x * 32 + 72) / 7 != 0", "true"},
             {"x:u8 + 200 + 100", "x:u8 + 44"},
             {"x:u8 + 1 > x", "x:u8 < x + 1"},
             {"u16(x:u8) + 1 > u16(x)", "true"},
             {"i8(-128) / -1", "i8(-128)"},
             {"x:f32 * 1.0 + 0.0", "x:f32 + 0.0"},
             {"u8(300.5) + u8(nan)", "u8(255)"},
             {"ramp(x, 1, 4) + broadcast(y, 4)", "ramp(x + y, 1, 4)"},
             {"ramp(x * 4, 1, 4) / 4 <= broadcast(x, 4)", "boolx4(true)"},
         }) {
        CHECK(simplified(text) == result);
    }
}

TEST_CASE("facts") {
    CHECK(simplified("min(x, n - 1)", "x < n") == "x");
    CHECK(simplified("x / 8 + x % 8", "8 <= x && x < 16") == "x - 7");
    CHECK(simplified("n / 4 * 4", "n % 8 == 0") == "n");
    CHECK(simplified("x + 1", "x == 3") == "4");
}

TEST_CASE("what is not known to be zero is not known to be anything else") {
    CHECK(simplified("x / x") == "x / x");
    CHECK(simplified("x / x", "x != 0") == "1");
}

TEST_CASE("a scalar rule that fires on vectors gives a vector") {
    CHECK(simplified("x:u8x4 ^ x") == "u8x4(0)");
    CHECK(simplified("x:i32x8 <= x") == "boolx8(true)");
}

TEST_CASE("nothing fires or folds if an index would overflow") {
    CHECK(simplified("x / 4611686018427387904 / 4") == "x / 4611686018427387904 / 4");
    CHECK(simplified("9223372036854775807 + 1") == "9223372036854775807 + 1");
    CHECK(simplified("x * 4611686018427387904 * 4") == "x * 4611686018427387904 * 4");
}

TEST_CASE("matching") {
    const std::string pull =
        "ruleset r\nrule pull for index: (x * c0 + y) / c1 => x * fold(c0 / c1) + y / c1 if c1 > 0 "
        "&& c0 % c1 == 0";
    CHECK(rewritten(pull, "(a + 8 * b + 3) / 4") == "b * 2 + (a + 3) / 4");
    CHECK(rewritten(pull, "b * 8 / 4") == "b * 2");
    CHECK(rewritten(pull, "b / 1") == "b");
    CHECK(rewritten("ruleset r\nrule part for index: min(x, y) + max(x, y) => x + y",
                    "max(b, a) + q + min(a, b) + 1") == "a + b + q + 1");
    CHECK(rewritten("ruleset r\nrule idle for index: (x + c0) % c1 => (x + fold(c0 % c1)) % c1",
                    "(a + 9) % 4") == "(a + 1) % 4");
    CHECK(rewritten("ruleset r\nrule narrow for u8: x >> 8 => 0", "x:u16 >> 8") == "x:u16 >> 8");
    CHECK(rewritten("ruleset r\nrule sign for float: x + -0.0 => x", "x:f32 + 0.0") ==
          "x:f32 + 0.0");
    CHECK(rewritten("ruleset r\nrule one for index: abs(x) => x\nrule two for index: abs(x) => -x",
                    "abs(a)") == "a");
}

TEST_CASE("proved goes on to Z3 where known stops") {
    const std::string rule = "ruleset r\nrule natural for index: abs(x) => x if {}(0 <= x)";
    const std::string text = "abs(a * a - a)";
    CHECK(rewritten(fmt::format(fmt::runtime(rule), "known"), text).starts_with("abs"));
    CHECK(!rewritten(fmt::format(fmt::runtime(rule), "proved"), text).starts_with("abs"));
}

TEST_CASE("declared operators fold, match and keep their types") {
    const std::string rules =
        "ruleset r\nop gap(a: T, b: T) -> T for uint = select(a < b, b - a, a - b)\nrule same for "
        "uint: gap(x, x) => 0";
    CHECK(rewritten(rules, "gap(u8(3), 10)") == "u8(7)");
    CHECK(rewritten(rules, "gap(x:u16x4, x)") == "u16x4(0)");
    CHECK_THROWS_WITH(rewritten(rules, "gap(x:i8, x)"), doctest::Contains("type clash"));
}

TEST_CASE("options of a ruleset") {
    const std::string rule = "\nrule drop for index: abs(x) => x";
    std::array<std::string, 2> traces;
    rewritten("ruleset r" + rule, "abs(abs(a) / 2)", &traces[0]);
    rewritten("ruleset r: top_down" + rule, "abs(abs(a) / 2)", &traces[1]);
    CHECK(traces[0] == "abs(a); abs(a / 2); ");
    CHECK(traces[1] == "abs(abs(a) / 2); abs(a); ");
    CHECK(rewritten("ruleset r: uncollected\nrule twice for index: x * 2 => x + x", "2 * a") ==
          "a + a");
}

TEST_CASE("a firing reports its bindings, and a claim that the facts decide is one") {
    Context context;
    Oracle oracle;
    Rewriter rewriter(context, simplifier_rules(), oracle);
    std::string trace;
    rewriter.observe([&](const Firing& step) {
        trace += step.rule == by_facts ? to_string(step.before) + " is known" : "";
        for (const auto& [name, value] : step.bindings)
            trace += fmt::format("{} = {}; ", name, to_string(value));
    });
    rewriter(parse_term(context, "a / 2 / 3"));
    CHECK(std::exchange(trace, "") == "c0 = 2; c1 = 3; x = a; y = 0; ");
    rewriter(parse_term(context, "min(a, b) <= a"));
    CHECK(trace == "min(a, b) <= a is known");
}

TEST_CASE("after a match that the filter refuses, the next one is tried") {
    Context context;
    Oracle oracle;
    const RuleBook book = read_rules(
        context, {make_source("test", "ruleset r\nrule first for index: min(x, y) => x")});
    Ruleset ruleset;
    ruleset.add(book.rulesets.at(0).rules.at(0));
    for (const std::string refused : {"a", "b"}) {
        Rewriter rewriter(context, ruleset, oracle);
        rewriter.filter([&](Term, Term after) { return to_string(after) != refused; });
        CHECK(to_string(rewriter(parse_term(context, "min(a, b)"))) ==
              (refused == "a" ? "b" : "a"));
    }
}

TEST_CASE("large terms stay off the stack, and print in linear size") {
    std::string sum = "0";
    std::string reversed;
    for (int i = 0; i < 100'000; i++) {
        sum += fmt::format(" + v{}", i);
        reversed += fmt::format(" - v{}", 99'999 - i);
    }
    CHECK(simplified(sum + reversed) == "0");
    CHECK(simplified(chain_of_lets(100'000, "{0} + 1")) == "x + 100000");
    CHECK(simplified(std::string(100'000, '!') + "b") == "b:bool");
    for (const auto& [count, step] : {std::pair{500, "{0} * {0}"},
                                      {20'000, "min({0} / 2, y{1})"},
                                      {20'000, "{0} + abs({0})"},
                                      {2'000, "select({0} < y{1}, {0} * 2, {0} + 1)"}}) {
        const std::string text = simplified(chain_of_lets(count, step));
        CHECK(text.size() < size_t{2500} * count);
        Context context;
        CHECK(parse_term(context, text).height() >= count);
    }
}

}  // namespace pleat

#include "passes/passes.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "core/rules/rule.h"
#include "core/syntax/print.h"

namespace pleat {

TEST_CASE("100 slid stages with min in their coordinates all fold, and their bounds stay small") {
    std::string body = "s0[y] = i32(y * y)\n";
    std::string schedule;
    for (int i = 0; i < 100; i++) {
        body += fmt::format("s{0}[y] = s{1}[y] * 3 + s{1}[min(y + 1, n)]\n", i + 1, i);
        schedule += fmt::format("s{}: store_root compute_at(s100.y)\n", i);
    }
    Context context;
    const Pipeline source = parse_pipeline(
        context,
        make_source(
            "chain",
            fmt::format("pipeline chain(n: index) -> (s100: i32[n]) {{\n{}}}\nschedule {{\n{}}}",
                        body, schedule)));
    Compilation compilation(source);
    run_passes(compilation, standard_passes(), {true, nullptr});
    CHECK(std::ranges::count_if(compilation.remarks, [](const Remark& each) {
              return each.message.find("is folded by 2") != std::string::npos;
          }) == 100);
    CHECK(compilation.oracle.counts().by_solver == 0);
    CHECK(post_order(compilation.pipeline.body).size() < 100 * 100);
    const Arrays inputs{{"n", Array(Scalar{Elem::Index, 130})}};
    CHECK(interpret(compilation.pipeline, inputs) == interpret(source, inputs));
}

TEST_CASE("a ruleset is a pass with no further code") {
    Context context;
    Ruleset rules("halve");
    const RuleBook book = read_rules(
        context, {make_source("rules", "ruleset halve\nrule shift for u8: x / 2 => x >> 1")});
    rules.add(book.rulesets[0].rules[0]);
    Compilation compilation(parse_pipeline(
        context, make_source("program", "pipeline p(a: u8) -> (out: u8) { out = a / 2 }")));
    run_passes(compilation, {ruleset_pass(rules)}, {true, nullptr});
    CHECK(to_string(compilation.pipeline.body) == "out[] = a >> 1\n");
}

TEST_CASE("the verifier names a pass that breaks the IR") {
    Context context;
    Compilation compilation(parse_pipeline(
        context, make_source("program", "pipeline p(n: index) -> (out: index) { out = n }")));
    const Pass careless{"careless", "", {}, {}, [](Compilation& each) {
                            each.pipeline.body =
                                substitute(each.pipeline.body, each.context().variable("n"),
                                           each.context().variable("lost"));
                        }};
    CHECK_THROWS_WITH(run_passes(compilation, {careless}, {true, nullptr}),
                      "the pass careless made ill-formed IR: 'lost' is used outside its scope");
}

}  // namespace pleat

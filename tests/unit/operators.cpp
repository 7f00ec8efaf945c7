#include <doctest/doctest.h>
#include <pleat/operators.h>

#include "core/api/access.h"
#include "core/interpret/interpreter.h"
#include "core/ir/arrays.h"
#include "passes/passes.h"

namespace pleat::test {
namespace {

// Symbolic, for sums and products: the function is called on a value, which is then looked for.
Expr slope(Expr term, Expr x) {
    if (term.same_as(x) || term.operands().empty())
        return constant_like(x, term.same_as(x) ? 1 : 0);
    const std::vector<Expr> parts = term.operands();
    if (term.op() == "+") return slope(parts[0], x) + slope(parts[1], x);
    return slope(parts[0], x) * parts[1] + parts[0] * slope(parts[1], x);
}

Rules with_calculus() {
    const Rules rules =
        with_operator({}, "derivative", [](const FunctionArgument& f, const std::vector<Expr>& at) {
            return slope(f({at[0]}), at[0]);
        });
    return with_operator(rules, "difference",
                         [](const FunctionArgument& f, const std::vector<Expr>& given) {
                             return f({given.at(0) + given.at(1)}) - f({given.at(0)});
                         });
}

Array floats_of(const std::vector<double>& values) {
    Array array(Elem::F32, {std::ssize(values)});
    for (size_t i = 0; i < values.size(); i++) array.set(i, Scalar::rounded(Elem::F32, values[i]));
    return array;
}

}  // namespace

TEST_CASE(
    "fusion goes into the function of a user's operator, and on into what the operator makes of "
    "it") {
    const Program program(R"(pipeline p(xs: f32[n]) -> (slopes: f32[n], step: f32) {
        slopes = map(|x| derivative(|t| t * t * t + t, x), xs)
        step = difference(|t| reduce(|a, b| a + b, 0, map(|y| y * y, map(|x| x * t, xs))), f32(1), f32(2))
    })",
                          with_calculus());
    Compilation& compilation = Access::state(program)->compilation;
    const Arrays inputs{{"xs", floats_of({1, 2, 3})}};
    const auto check_results = [&] {
        const Arrays outputs = interpret(compilation.pipeline, inputs);
        CHECK(to_string(outputs.at("slopes")) == "[4.0, 13.0, 28.0]");
        CHECK(to_string(outputs.at("step")) == "112.0");
    };
    check_results();
    run_passes(compilation, {pass_named("combine"), pass_named("fuse")}, {true, nullptr});
    CHECK(count_soacs(compilation.pipeline.body) == 1);
    CHECK(compilation.remarks.at(0).message.find("is fused into") != std::string::npos);
    check_results();
    run_passes(compilation, {pass_named("build_loops")}, {true, nullptr});
    check_results();
}

TEST_CASE("an operator that breaks its promises gets an error") {
    const auto fuse_with = [](const HigherOrder& meaning) {
        const Program program(
            "pipeline p(xs: i32[n]) -> (out: i32) { out = twice(|ys| ys[0], xs) }",
            with_operator({}, "twice", meaning));
        run_passes(Access::state(program)->compilation, {pass_named("fuse")});
    };
    using Arguments = const std::vector<Expr>&;
    CHECK_NOTHROW(fuse_with([](const FunctionArgument& f, Arguments at) { return f(at) + f(at); }));
    CHECK_THROWS_WITH(fuse_with([](const FunctionArgument& f, Arguments) { return f({}); }),
                      doctest::Contains("of 1 parameters with 0"));
    CHECK_THROWS_WITH(fuse_with([](const FunctionArgument& f, Arguments at) { return f(at) < 1; }),
                      doctest::Contains("gives a bool"));
    CHECK_THROWS_WITH(
        fuse_with([](const FunctionArgument&, Arguments at) { return at[0] + at[0]; }),
        doctest::Contains("type clash"));
    CHECK_THROWS_WITH(fuse_with([](const FunctionArgument&, Arguments at) { return at.at(1); }),
                      doctest::Contains("1:52: error: 'twice' needs more than the one argument"));
    CHECK_THROWS_WITH(with_operator({}, "min", nullptr), doctest::Contains("needs a new name"));
}

TEST_CASE("a pass that rewrites expressions sees the scalars of array code, and no binder") {
    Program program("pipeline p(xs: i32[n]) -> (out: i32[n]) { out = map(|x| x * 2, xs[0..n]) }");
    program.rewrite([](Expr each) { return each.name() == "x" ? each + 1 : each; });
    CHECK(program.str().find("map(|x| (x + 1) * 2, xs)") != std::string::npos);
}

}  // namespace pleat::test

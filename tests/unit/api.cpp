// The public interface, through its own headers alone.
#include <doctest/doctest.h>
#include <pleat/builder.h>
#include <pleat/compiler.h>
#include <pleat/kernel.h>

#include <algorithm>
#include <array>
#include <thread>

#include "api_rules.h"

namespace {

using doctest::Contains;
using pleat::Builder;
using pleat::call;
using pleat::Compiler;
using pleat::Expr;
using pleat::Kernel;
using pleat::Program;
using pleat::Reasoner;
using Indices = std::vector<int64_t>;

constexpr auto squares = "pipeline squares(n: index) -> (out: index[n]) { out[i] = i * i }";

pleat::Rules with_aligned_base() {
    return api_rules({{"is_aligned", [](Reasoner&, const std::vector<Expr>& arguments) {
                           return arguments[0].name() == "base" && 64 % *arguments[1].value() == 0;
                       }}});
}

Indices result_of(Program& program, int n, const Compiler& compiler = {}) {
    compiler.lower(program);
    Kernel kernel(program);
    kernel.set("n", n);
    kernel.run();
    const auto out = kernel.output<int64_t>("out");
    return {out.begin(), out.end()};
}

bool has_remark(const Program& program, const std::string& pass, const std::string& text) {
    return std::ranges::any_of(program.remarks(), [&](const Program::Remark& each) {
        return each.pass == pass &&
               (each.place + " " + each.message).find(text) != std::string::npos;
    });
}

}  // namespace

TEST_CASE("terms are built with ordinary operators, and taken apart") {
    Reasoner reasoner;
    const Expr x = reasoner.variable("x", "u8");
    const Expr t = reasoner.variable("t", "f32");
    CHECK(((~x & 15) << 1 | (x ^ 3) >> 2)
              .same_as(reasoner.parse("(~x:u8 & 15) << 1 | (x ^ 3) >> 2")));
    CHECK(call("sqrt", {t * 0.5}).same_as(reasoner.parse("sqrt(t:f32 * 0.5)")));
    CHECK_THROWS_WITH(x * 0.5, Contains("does not fit"));
    CHECK_THROWS_WITH(call("sqrt", {x}), Contains("type clash"));
    CHECK_THROWS_WITH(call("sqr", {t}), Contains("did you mean 'sqrt'"));

    const Expr sum = call("i32", {x}) + -7;
    CHECK(sum.op() == "+");
    CHECK(sum.type() == "i32");
    CHECK(sum.operands()[0].op() == "cast");
    CHECK(sum.operands()[0].operands()[0].name() == "x");
    CHECK(sum.operands()[1].value() == -7);
    CHECK(!reasoner.parse("u64(18446744073709551615)").value());
}

TEST_CASE("a term is put together again from its operator and operands") {
    Reasoner reasoner;
    for (const char* text : {"a + b", "a - b", "-a", "a < b", "!p", "min(a, b)", "ramp(a, 2, 4)",
                             "broadcast(a, 8)", "select(p, a, b)"}) {
        const Expr term = reasoner.parse(text);
        CHECK(call(term.op(), term.operands()).same_as(term));
    }
    const Expr sum = reasoner.simplify(reasoner.parse("a + b + c"));
    CHECK(call("+", sum.operands()).str() == "a + b + c");
    CHECK_THROWS_WITH(reasoner.variable("a b"), Contains("not a name"));
    CHECK_THROWS_WITH(reasoner.variable("a", "u8x1"), Contains("2 to 256 lanes"));
}

TEST_CASE("an unsigned 64-bit number keeps its value") {
    Reasoner reasoner;
    const Expr wide = reasoner.variable("w", "u64");
    CHECK((wide == UINT64_MAX).str() == "w:u64 == 18446744073709551615");
    CHECK(constant_like(wide, 1e19).str() == "u64(10000000000000000000)");
    CHECK((reasoner.variable("f", "f64") * UINT64_MAX).str() == "f:f64 * 1.8446744073709552e+19");
    CHECK((reasoner.variable("x") + size_t{3}).str() == "x + 3");
    CHECK_THROWS_WITH((reasoner.variable("x") < SIZE_MAX).str(), Contains("does not fit in index"));
}

TEST_CASE("a user's operator is bounded, and checked for overflow, by its definition") {
    Program halves(
        "pipeline p(n: index) -> (out: index[n]) { f[i] = i * i; out[i] = f[half_up(i)] }\n"
        "schedule { f: compute_root }",
        with_aligned_base());
    CHECK(result_of(halves, 5) == Indices{0, 1, 1, 4, 4});
    Program cubes("pipeline p(n: index) -> (out: index[1]) { out[i] = cube(n) }",
                  with_aligned_base());
    CHECK(result_of(cubes, 10) == Indices{1000});
    CHECK_THROWS_WITH(result_of(cubes, 1 << 22), Contains("overflow"));
}

TEST_CASE("a user's operators, additions, guards and rulesets") {
    Reasoner reasoner(with_aligned_base());
    const auto simplified = [&](const char* text) {
        return reasoner.simplify(reasoner.parse(text)).str();
    };
    CHECK(simplified("distance(a + b, b + a) + distance(3, 10)") == "7");
    CHECK(simplified("(base + i * 16) % 16") == "0");
    CHECK(simplified("base % 128") == "base % 128");
    CHECK(simplified("other % 16") == "other % 16");
    CHECK(reasoner.prove(reasoner.parse("0 <= distance(a, b)")).truth == Reasoner::Truth::Yes);
    CHECK(reasoner.rewrite(reasoner.variable("x", "u8") * 2, "doubling").str() == "x:u8 << 1");
    CHECK_THROWS_WITH(reasoner.rewrite(reasoner.constant(1), "dubling"), Contains("'doubling'?"));
    CHECK_THROWS_WITH(Reasoner().parse("distance(a, b)"), Contains("unknown operator"));
    CHECK_THROWS_WITH(api_rules(), Contains("'is_aligned' was given no function"));
    CHECK_THROWS_WITH(api_rules({{"aligned", nullptr}}), Contains("no guard 'aligned'"));
}

TEST_CASE("a guard may reason under the facts in scope, but cannot reach itself") {
    Reasoner* outer = nullptr;
    const auto is_aligned = [&](Reasoner& own, const std::vector<Expr>& arguments) {
        const Expr claim = arguments[0] % arguments[1] == 0;
        const bool holds =
            (outer != nullptr ? *outer : own).prove(claim).truth == Reasoner::Truth::Yes;
        own.assume(claim);
        return holds;
    };
    Reasoner reasoner(api_rules({{"is_aligned", is_aligned}}));
    const Expr x = reasoner.variable("x");
    CHECK(reasoner.simplify(x % 4).str() == "x % 4");
    CHECK(reasoner.prove(x / 4 * 4 == x).truth == Reasoner::Truth::No);
    reasoner.assume(x * x <= 0);
    CHECK(reasoner.simplify(x % 4).value() == 0);
    outer = &reasoner;
    CHECK_THROWS_WITH(reasoner.simplify(x % 3), Contains("a guard called the simplifier"));
    outer = nullptr;
    CHECK(reasoner.simplify(x % 2).value() == 0);
}

TEST_CASE("stages are built, scheduled, folded and run") {
    Reasoner terms(with_aligned_base());
    const Expr i = terms.variable("i");
    const Expr n = terms.variable("n");
    const Expr scale = terms.variable("scale", "u8");
    Builder builder(terms, "steps");
    const auto xs = builder.input("xs", "u8", {n});
    const auto out = builder.output("out", "u8", {n - 1});
    const auto total = builder.output("total", "i32", {});
    builder.input(scale);
    builder.check(scale != 0, "the \"scale\" is zero");
    const auto scaled = builder.stage("scaled", {i}, xs(i) * scale);
    builder.assign(out(i), call("distance", {scaled(i), scaled(i + 1)}));
    builder.assign(total(), terms.parse("i32(0)"));
    builder.loop(i, {terms.constant(0), n},
                 [&] { builder.assign(total(), total() + call("i32", {xs(i)})); });
    builder.schedule(scaled, "store_root compute_at(out.i)");

    Kernel kernel = [&] {
        Program program(builder.str(), with_aligned_base(), "steps.pleat");
        Compiler().lower(program);
        CHECK(has_remark(program, "fold_storage", "steps.pleat:3:5 'scaled' is folded by 2"));
        return Kernel(program);
    }();
    CHECK_THROWS_WITH(kernel.run(), Contains("'xs' has no value"));
    std::ranges::copy(std::array{1, 5, 2, 2}, kernel.input<uint8_t>("xs", {4}).begin());
    kernel.set("scale", 3);
    kernel.run();
    CHECK(std::ranges::equal(kernel.output<uint8_t>("out"), std::array{12, 9, 0}));
    CHECK(kernel.output_shape("out") == Indices{3});
    CHECK(kernel.output<int32_t>("total")[0] == 10);

    CHECK_THROWS_WITH(kernel.output<float>("out"), Contains("'out' holds u8, not f32"));
    CHECK_THROWS_WITH(kernel.input<int8_t>("xs", {4}), Contains("'xs' holds u8, not i8"));
    CHECK_THROWS_WITH(kernel.input<uint8_t>("xs", {-1}), Contains("negative"));
    CHECK_THROWS_WITH(kernel.set("scale", 256), Contains("not a value of type u8"));
    CHECK_THROWS_WITH(kernel.set("scale", 1.5), Contains("not a value of type u8"));
    CHECK_THROWS_WITH(kernel.set("scael", 1), Contains("did you mean 'scale'"));
    kernel.set("scale", 0);
    CHECK_THROWS_WITH(kernel.run(), Contains("the \"scale\" is zero"));
    CHECK_THROWS_WITH(kernel.output<uint8_t>("out"), Contains("no outputs"));

    CHECK_THROWS_WITH(xs(i, i), Contains("has 1 dimensions"));
    CHECK_THROWS_WITH(xs(scale), Contains("type clash"));
    CHECK_THROWS_WITH(builder.assign(out(i), i), Contains("type clash"));
    CHECK_THROWS_WITH(builder.assign(i, i), Contains("not an element"));
    CHECK_THROWS_WITH(builder.check(terms.variable("scale") > 0, ""), Contains("another type"));
    CHECK_THROWS_WITH(builder.output("a) {", "u8", {}), Contains("error"));
}

TEST_CASE("loops that another compiler builds are slid and folded") {
    Reasoner terms;
    const Expr i = terms.variable("i");
    const Expr y = terms.variable("y");
    const Expr n = terms.variable("n");
    const Expr zero = terms.constant(0);
    Builder builder(terms, "pairs", Builder::Level::Loops);
    builder.input(n);
    const auto out = builder.output("out", "index", {n});
    builder.realize("f", "index", {{zero, n + 1}}, [&](Builder::Array f) {
        builder.loop(y, {zero, n}, [&] {
            builder.produce(f, {{y, y + 2}}, [&](const Builder::Region& asked) {
                builder.loop(i, asked[0], [&] { builder.assign(f(i), i * i); });
            });
            builder.branch(
                y % 2 == 0, [&] { builder.assign(out(y), f(y) + f(y + 1)); },
                [&] { builder.assign(out(y), -f(y)); });
        });
    });
    Program program(builder.str());
    CHECK(result_of(program, 4) == Indices{1, -1, 13, -9});
    CHECK(has_remark(program, "fold_storage", "'f' is folded by 2"));

    Compiler compiler;
    std::erase(compiler.order(), "fold_storage");
    Program unfolded(builder.str());
    CHECK(result_of(unfolded, 4, compiler) == Indices{1, -1, 13, -9});
    CHECK(!has_remark(unfolded, "fold_storage", ""));
}

TEST_CASE("a user's pass sees each expression under its facts, at every level") {
    const auto cubes = [](Program& program) {
        program.rewrite([&](Expr each) {
            if (each.op() != "*" || !each.operands()[0].same_as(each.operands()[1])) return each;
            const Expr root = each.operands()[0];
            if (program.reasoner().prove(root >= 0).truth == Reasoner::Truth::Yes)
                program.remark("natural");
            return each * root;
        });
    };
    for (const std::string before : {"build_loops", "flatten", "lower_arithmetic"}) {
        Compiler compiler;
        compiler.add_pass("cubes", before, cubes);
        Program program(squares);
        CHECK(result_of(program, 4, compiler) == Indices{0, 1, 8, 27});
        CHECK(has_remark(program, "cubes", "natural") == (before != "build_loops"));
    }
}

TEST_CASE("a user's pass may replace the program, and may go last") {
    Compiler compiler;
    compiler.add_pass("negate", "flatten", [](Program& program) {
        program.remark("kept");
        std::string text = program.str();
        program = Program(text.insert(text.find("] = ") + 4, "-"));
    });
    compiler.add_pass("idle", "flatten",
                      [](Program& program) { program.rewrite([](Expr each) { return each; }); });
    compiler.order().emplace_back("idle");
    Program program(squares);
    CHECK(result_of(program, 3, compiler) == Indices{0, -1, -4});
    CHECK(has_remark(program, "negate", "kept"));
    CHECK_NOTHROW(Kernel{Program(program.str())});
    CHECK_THROWS_WITH(
        Kernel{Program(
            "pipeline p(n: index) -> (out: index[]) at flat { store(out, 0, n / 3, true) }")},
        Contains("not lowered"));
}

TEST_CASE("a body that raises leaves nothing in the builder") {
    Reasoner terms;
    const Expr n = terms.variable("n");
    Builder builder(terms, "p", Builder::Level::Loops);
    const auto out = builder.output("out", "u8", {});
    const std::string before = builder.str();
    CHECK_THROWS_WITH(builder.branch(
                          n > 0, [] {}, [&] { builder.assign(out(), n); }),
                      Contains("'out' is not defined on index, but on u8"));
    CHECK(builder.str() == before);
}

TEST_CASE("what was moved from, or is in the middle of a rewrite, is refused") {
    Program program(squares);
    const auto lower_inside = [&](Expr each) {
        Compiler().lower(program);
        return each;
    };
    CHECK_THROWS_WITH(program.rewrite(lower_inside), Contains("inside its own rewrite"));
    Compiler().lower(program);
    Kernel kernel(program);
    const Program other_program = std::move(program);
    const Kernel other_kernel = std::move(kernel);
    // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): that is the mistake under
    // test.
    CHECK_THROWS_WITH(program.str(), Contains("moved from"));
    CHECK_THROWS_WITH(kernel.run(), Contains("moved from"));
    // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
}

TEST_CASE("the passes simplify with a user's additions") {
    Program program("pipeline p(base: index) -> (out: index) { out = base % 16 + 1 }",
                    with_aligned_base());
    Compiler().lower(program);
    CHECK(program.str().find("store(out, 0, 1, true)") != std::string::npos);
}

TEST_CASE("a pass or an order that would break the program is refused") {
    Program program(squares);
    const std::string before = program.str();
    CHECK_THROWS_WITH(program.rewrite([](Expr each) { return each < 0; }), Contains("type clash"));
    CHECK_THROWS_WITH(program.rewrite([&](Expr) { return program.reasoner().variable("stray"); }),
                      Contains("stray"));
    Reasoner other;
    CHECK_THROWS_WITH(program.rewrite([&](Expr) { return other.constant(0); }),
                      Contains("another Reasoner"));
    CHECK_THROWS_WITH(Kernel{program}, Contains("not lowered"));

    Compiler compiler;
    CHECK_THROWS_WITH(compiler.add_pass("mine", "nowhere", nullptr), Contains("no pass is called"));
    CHECK_THROWS_WITH(compiler.add_pass("slide", "flatten", nullptr), Contains("already"));
    std::erase(compiler.order(), "check_bounds");
    CHECK_THROWS_WITH(compiler.lower(program), Contains("needs check_bounds before it"));
    CHECK(program.str() == before);

    Compiler early;
    early.order().erase(std::ranges::find(early.order(), "flatten"), early.order().end());
    early.lower(program);
    CHECK_THROWS_WITH(Kernel{program}, Contains("not lowered"));
    CHECK(result_of(program, 3) == Indices{0, 1, 4});
}

TEST_CASE("two programs are compiled and run on two threads, with one set of rules") {
    const pleat::Rules rules = with_aligned_base();
    std::array<Indices, 2> results;
    const auto work = [&](Indices& result) {
        Program program(
            "pipeline p(n: index) -> (out: index[n]) { out[i] = distance(i, 2) + i % 2 }\n"
            "schedule { out: parallel(i) }",
            rules);
        result = result_of(program, 4);
    };
    std::thread second(work, std::ref(results[1]));
    work(results[0]);
    second.join();
    CHECK(results[0] == Indices{2, 2, 0, 2});
    CHECK(results[1] == results[0]);
}
